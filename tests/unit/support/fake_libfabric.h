/*
 * A strict libfabric, in place of libfabric_load(). It takes every liberty that the API allows a
 * provider: it moves nothing until the target polls, completes a write before it lands, lets later
 * messages overtake, and puts posts off.
 */
#ifndef TESTS_UNIT_SUPPORT_FAKE_LIBFABRIC_H
#define TESTS_UNIT_SUPPORT_FAKE_LIBFABRIC_H

#include "core/model/endpoint.h"
#include "perf/probe/libfabric/library.h"

/* What a provider demands, as its source has it. */
struct fake_provider {
    const char *name;
    enum fabric fabric;
    const char *device;
    const char *domain;
    const char *other_domain; /* which it offers first: another NIC's, with a longer name */
    uint64_t mode;
    int mr_mode;
    size_t key_bytes;
    size_t inject_bytes;
    bool by_ip;
    bool waits;
};

extern const struct fake_provider fake_rxm, fake_tcp, fake_efa_provider, fake_cxi;

struct fake_libfabric {
    const struct fake_provider *provider; /* NULL where no library is installed */
    uint32_t version;
    int domain_error;
    int enable_error;
    size_t refused_bytes; /* longer writes complete with status 2; 0 for none */
    size_t dropped_bytes; /* longer messages never arrive; 0 for none */
    size_t flipped_bytes; /* the last byte of messages of this size is changed */

    uint32_t asked_version;
    int objects;           /* that are open */
    const char *violation; /* the first */
};

extern struct fake_libfabric fake_libfabric;

/* Host 1 or 2. */
struct endpoint fake_libfabric_endpoint(int host);

#endif
