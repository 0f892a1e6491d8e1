/*
 * What the UET packets that passed one point came to: in a file, or on a host's netdev during a
 * test. Only counts and frame numbers are kept. Frames count from 1, as in tcpdump -# and
 * Wireshark.
 */
#ifndef CORE_MODEL_CAPTURE_CAPTURE_H
#define CORE_MODEL_CAPTURE_CAPTURE_H

#include "core/model/address.h"

#define MOST_FRAMES_KEPT 8

struct frame_list LIST_OF(uint64_t);

/* How often something was seen, and the first frames that show it. */
struct sighting {
    uint64_t count;
    struct frame_list frames;
};

/* The same, of one NACK code or SES return code. */
struct code_sighting {
    uint8_t code;
    struct sighting seen;
};

struct code_sighting_list LIST_OF(struct code_sighting);

/* What an ICMP error says of the packet that it quotes. */
enum icmp_news {
    ICMP_SAYS_NOTHING,
    ICMP_SAYS_ARRIVED, /* the destination itself sent it, as its kernel does in healthy runs too */
    ICMP_SAYS_TOO_BIG,
    ICMP_SAYS_PROHIBITED,
    ICMP_SAYS_NO_ROUTE,
    ICMP_NEWS_COUNT
};

struct icmp_report {
    enum icmp_news news;
    uint64_t frame;
    uint32_t ip_bytes; /* of the quoted packet */
    uint32_t mtu_bytes;
    struct ip_address sender;
};

/* A request that was sent again and again, and that its sender never took for delivered. */
struct stuck_request {
    uint64_t count; /* of all such; this is the one that tells most */
    uint32_t psn;
    uint32_t ip_bytes;
    uint32_t resends;
    uint64_t first_frame, resent_frame, last_frame;
    uint64_t ack_frame; /* where it was acknowledged all the same; or 0 */
    bool nacked;
    bool later_one_answered; /* a request that was sent after it */
    bool peer_went_on;       /* answers still came once it had been sent again */
    struct icmp_report icmp; /* about a packet of the flow, since this was first sent */
};

struct round_trips {
    uint64_t count;
    double min_us, mean_us, max_us;
};

/* The requests from one address to another, and the answers that came back. */
struct capture_flow {
    struct ip_address from, to;
    bool over_udp;
    uint8_t request_dscp, ack_dscp;
    uint32_t job;      /* of the last request */
    uint64_t requests; /* without resends and pings */
    uint64_t acks;
    uint64_t answered;  /* requests that an ACK covers */
    uint64_t confirmed; /* those that the sender's later requests say it has had an ACK for */
    uint64_t in_flight; /* neither, when the capture ended */
    uint32_t largest_answered_bytes;
    bool answers_every_length; /* also one that the reference stack drops */
    uint64_t pings, pings_answered;
    struct sighting resends;
    uint64_t resends_after_ack; /* so the ACK was lost, beyond this point */
    uint64_t needless_resends;  /* both copies were acknowledged, so the first ACK was only late */
    struct code_sighting_list nacks, ses_errors;
    struct sighting trimmed;
    uint64_t ecn_marks, ecn_echoes;
    uint64_t good_crcs;
    struct sighting bad_crcs; /* after good ones in the same direction */
    uint64_t other_crcs; /* before any: the adapter may fill them in, or the stack use another */
    struct round_trips round_trips; /* from this point and back, of requests that were sent once */
    struct stuck_request *stuck;    /* or NULL */
};

struct capture_flow_list LIST_OF(struct capture_flow);

struct capture {
    const char *name; /* the file, or the netdev */
    uint64_t frames;
    uint64_t packets; /* of UET; all that follow are among them */
    uint64_t duplicates;
    uint64_t encrypted;
    uint64_t not_understood;
    uint64_t cut_in_headers;
    uint64_t cut_before_crc;
    uint64_t control;
    uint64_t datagrams;
    uint64_t unlisted;    /* requests of flows with no trouble, for which `flows` had no room */
    uint64_t unjudged;    /* packets of flows for which it had none, although they had trouble */
    uint64_t missed;      /* packets that were sent, and that the capture itself lost */
    bool ends_mid_packet; /* as when the capturing program was killed */
    double seconds;
    double round_trip_p50_us, round_trip_p99_us; /* of all flows; 0 where none was timed */
    struct capture_flow_list flows;
};

#define NOT_A_CAPTURE "it is not a pcap or pcapng file"

/* What --pcap read. */
struct capture_files {
    struct LIST_OF(struct capture) files;
    struct text_list unread; /* "NAME (why)" */
};

extern const struct codec capture_pointer_codec, capture_files_pointer_codec;

/* Whether anything in it may be a fault. */
static inline bool flow_has_trouble(const struct capture_flow *flow)
{
    return flow->resends.count || flow->nacks.count || flow->ses_errors.count ||
           flow->trimmed.count || flow->bad_crcs.count;
}

/* The one that most needs to be seen first. For qsort(). */
int flow_compare_trouble(const void *a, const void *b);

uint64_t code_sightings_total(const struct code_sighting_list *codes);

#endif
