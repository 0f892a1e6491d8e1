/* Writes UET traffic as a pcap file, the way that a capture at one point would hold it. */
#ifndef TESTS_UNIT_SUPPORT_MADE_UP_CAPTURE_H
#define TESTS_UNIT_SUPPORT_MADE_UP_CAPTURE_H

#include "core/model/uet_wire.h"

#include <stdio.h>

#define MADE_UP_JOB 42

/* Host N is 10.0.0.N, or fd00::N. The owner sets the file, and any of the rest. */
struct recording {
    FILE *file;
    bool ipv6, udp;
    unsigned int vlan_tags;
    unsigned int snap_bytes;  /* 0 for whole frames */
    unsigned int more_copies; /* of each frame, 20 us apart */
    unsigned int drops_one_in;
    unsigned int seed;
    uint64_t time_ns;
    uint64_t bytes; /* written so far */
};

struct made_up_packet {
    uint32_t from, to;
    struct uet_header header;
    unsigned int payload_bytes;
    uint8_t traffic_class;
    bool has_bad_crc;
};

/* One end's context, and the size of its requests. */
struct sender {
    uint32_t from, to;
    uint16_t context;
    uint32_t psn;     /* the next */
    uint32_t cleared; /* the first that it has no ACK for */
    unsigned int payload_bytes;
};

struct sender sender_at(uint32_t from, uint32_t to, uint32_t psn);
struct made_up_packet request_of(const struct sender *sender, uint32_t psn, uint8_t flags);
struct made_up_packet ack_of(const struct sender *sender, uint32_t psn, uint8_t ses_code);
struct made_up_packet nack_of(const struct sender *sender, uint32_t psn, uint8_t code);

/* Each of these takes 10 us. */
void record(struct recording *recording, struct made_up_packet packet);
void record_icmp(struct recording *recording, uint32_t sender, uint8_t type, uint8_t code,
                 struct made_up_packet quoted);

/* So many requests, and then their ACKs. */
void record_exchange(struct recording *recording, struct sender *sender, unsigned int window);

#endif
