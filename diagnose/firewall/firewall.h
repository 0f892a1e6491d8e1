/*
 * What a host's nftables and iptables rules do to one packet. Both have far more matches than are
 * known here, so a rule is said to drop the packet only where all that leads to it is understood.
 */
#ifndef DIAGNOSE_FIREWALL_FIREWALL_H
#define DIAGNOSE_FIREWALL_FIREWALL_H

#include "core/model/facts.h"

struct number_range {
    uint64_t low;
    uint64_t high;
};

struct packet {
    bool inbound;
    bool from_packet_socket; /* so it meets only the egress hook of its netdev */
    const char *netdev;
    const char *protocol; /* "udp", "tcp" or a number */
    struct ip_address source;
    struct ip_address destination;
    struct number_range source_port;
    struct number_range destination_port;
    uint8_t dscp;
    bool established; /* to connection tracking; else it is new */
};

/* From the least that is said against the firewall to the most. */
enum firewall_answer {
    FIREWALL_PASSES,
    FIREWALL_NOT_READ,
    FIREWALL_MAY_DROP,
    FIREWALL_DROPS
};

struct firewall_verdict {
    enum firewall_answer answer;
    const char *text;        /* the rule and where it stands; or why the rules were not read */
    const char *rule;        /* as it was listed; NULL for a chain's policy */
    uint64_t handle;         /* of an nftables rule; or 0 */
    bool catches_all;        /* it drops whatever no rule has let in, so it is not one to delete */
    struct text_list remedy; /* a command for root that lets the packet pass; it may be empty */
};

/* `listings` is facts.firewall. */
struct firewall_verdict firewall_judge(struct arena *arena,
                                       const struct fact_program_runs *listings,
                                       const struct packet *packet);

/* A kind of rule that harms only some packets, known by any of these in its text. */
struct rule_signs {
    bool rewrites; /* or else it drops */
    const char *words[6];
};

/* The first such rule that the packet may meet, as FIREWALL_MAY_DROP; or else FIREWALL_PASSES. */
struct firewall_verdict firewall_seek(struct arena *arena, const struct fact_program_runs *listings,
                                      const struct packet *packet, const struct rule_signs *signs);

#endif
