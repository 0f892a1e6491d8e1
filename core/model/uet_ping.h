/*
 * A UET ping: a request that every running endpoint refuses, and of which it keeps nothing. It is
 * never a SYN, which would take a context, nor a control packet, which crashes one delivery layer.
 */
#ifndef CORE_MODEL_UET_PING_H
#define CORE_MODEL_UET_PING_H

#include "core/model/uet_wire.h"

/* Above any that a stack hands out, so that one on the pinging host ignores the answer. */
#define UET_PING_CONTEXT 0xfffe

/* Where in the IP payload a ping has that context. An answer has it there or in the next field. */
#define UET_PING_CONTEXT_OFFSET 12

#define UET_PATH_MTU_FIX \
    "raise the MTU of the switch ports and tunnels on the way to the netdevs' own"

struct uet_ping {
    struct ip_address from;
    struct ip_address to;
    uint16_t entropy;
};

/* Fills the payload of an IP packet of this length, uet_overhead_bytes() or more. Gives its length.
 */
size_t uet_ping_write(const struct uet_ping *ping, uint32_t psn, uint32_t ip_bytes,
                      uint8_t *ip_payload);

/* Whether this is a whole and unharmed answer to such a ping, and then to which. */
bool uet_ping_read_answer(const struct uet_ping *ping, const uint8_t *ip_payload, size_t bytes,
                          uint32_t *psn);

/* The longest packet within this length that the reference stack does not drop for its length. */
uint32_t uet_ping_fit(enum ip_family family, uint32_t ip_bytes);

#endif
