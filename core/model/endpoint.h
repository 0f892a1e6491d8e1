/* One end of a measurement: host + device + port, and how it is addressed. */
#ifndef CORE_MODEL_ENDPOINT_H
#define CORE_MODEL_ENDPOINT_H

#include "core/base/codec.h"

enum fabric {
    FABRIC_NONE, /* no RDMA device: TCP tests only */
    FABRIC_INFINIBAND,
    FABRIC_ROCE,
    FABRIC_IWARP,
    FABRIC_EFA,
    FABRIC_UET,
    FABRIC_SLINGSHOT, /* its devices are libfabric's, and none of verbs */
    FABRIC_SOCKETS,   /* one of libfabric's TCP providers, whatever the port could do */
    FABRIC_COUNT
};

struct endpoint {
    const char *host;
    const char *device; /* NULL with FABRIC_NONE */
    uint8_t port;
    uint32_t gid_index;
    enum fabric fabric;
    const char *address; /* IPv4 or IPv6 data address; NULL on InfiniBand without IPoIB */
    const char *netdev;
    uint16_t pkey_index;
    double link_gbps;        /* data rate; 0 where the device reports a made-up one */
    const char *chosen_by;   /* why this port, for the report */
    uint8_t rail;            /* from 1, where several NICs of a host are measured; else 0 */
    const char *rail_subnet; /* NULL where no subnet stands for the rail */
};

extern const char *const fabric_names[FABRIC_COUNT];
extern const struct codec fabric_codec, endpoint_codec, endpoint_pointer_codec;

/* The same host, device and port. */
bool endpoint_same(const struct endpoint *a, const struct endpoint *b);

/* "mlx5_0/1", as the checks name a port; empty with no device. */
const char *endpoint_port_label(struct arena *arena, const struct endpoint *endpoint);

/* "n1 mlx5_0/1", or "n1" with no device. */
const char *endpoint_label(struct arena *arena, const struct endpoint *endpoint);

#endif
