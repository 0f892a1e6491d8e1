/* Finds the UET packet in a frame: under VLAN tags and a mirror's tunnel, or in an ICMP error. */
#ifndef CORE_MODEL_CAPTURE_FRAME_H
#define CORE_MODEL_CAPTURE_FRAME_H

#include "core/model/capture/capture.h"

enum link_layer {
    LINK_ETHERNET,
    LINK_COOKED,   /* tcpdump -i any */
    LINK_COOKED_2, /* the same, since libpcap 1.10 */
    LINK_LOOPBACK, /* four bytes before IP */
    LINK_NONE
};

struct uet_packet {
    struct ip_address source, destination;
    uint8_t traffic_class; /* DSCP and ECN */
    bool over_udp;
    bool is_fragment;
    bool was_shortened;      /* its UDP header tells of more than its IP header does */
    uint32_t ip_bytes;       /* by its IP header */
    const uint8_t *payload;  /* of IP */
    uint32_t payload_bytes;  /* by its IP header */
    uint32_t captured_bytes; /* of those */
    struct icmp_report icmp; /* where the frame only quotes the packet; without `frame` */
};

/* False for any other frame. */
bool frame_find_uet(enum link_layer link, const uint8_t *frame, size_t bytes,
                    struct uet_packet *packet);

#endif
