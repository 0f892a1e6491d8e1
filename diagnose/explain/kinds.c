/* What all counters of a class, and all tests of a verb, have in common. */
#include "diagnose/explain/texts.h"

const struct explanation counter_class_explanations[COUNTER_CLASS_COUNT] = {
    [COUNTER_LINK_DOWN] =
        {
            "Any growth fails the counters check; a total of 10 or more is noted.",
            "A loose or failing cable or optic, a switch reboot, or a restart of the interface.",
            "Watch with `uetdiag -D counters --interval 60`; if it grows, swap the cable.",
        },
    [COUNTER_PHYSICAL] =
        {
            "Growth fails the counters check; an old total does not.",
            "A dirty or failing optic or cable, or unequal FEC settings.",
            "Watch with `uetdiag -D counters --interval 60` under load; if it grows, clean or "
            "swap the cable.",
        },
    [COUNTER_DEVICE] =
        {
            "Growth fails the counters check; an old total does not.",
            "A badly seated card, heat, or a fault in the firmware.",
            "Run `uetdiag -D dmesg pcie-link`; reseat the card, and update its firmware.",
        },
    [COUNTER_UPSTREAM] =
        {
            "The damage may have been done on another link, so this host is not blamed.",
            "A bad cable or switch elsewhere on the path, or a faulty sender. This port's own "
            "cable would raise its CRC or FEC errors too.",
            "Run `uetdiag -D counters --interval 60` on the peers, and read the switches' "
            "counters.",
        },
    [COUNTER_RETRIES] =
        {
            "It grows on the requester, which is usually innocent.",
            "The peer's process or host died, or the path drops its packets.",
            "Find the peer in the job's log, and run `uetdiag -t -H` with both hosts.",
        },
    [COUNTER_CONFIGURATION] =
        {
            "It points at a setting, not at hardware.",
            "This host, a peer and the switches disagree on partitions, VLANs, MTU or congestion "
            "control.",
            "Compare the hosts with `uetdiag -d -H HOSTS`, and then with the switch.",
        },
    [COUNTER_LOSS] =
        {
            "Lost packets are sent again, which costs time but no data.",
            "Congestion without flow control, or a poor link anywhere on the path.",
            "Run `uetdiag -t -H HOSTS`, which tells steady loss from loss under load.",
        },
    [COUNTER_APPLICATION] =
        {
            "It counts a program's errors, not the network's.",
            "A bug in a program here or at the peer, or a job that was killed.",
            "Look for the first failed completion in the job's log, and --explain its status.",
        },
    [COUNTER_CONGESTION] =
        {
            "Growth under load is normal.",
            "Several senders share a link, or a rate limit was reached.",
            "Act only if bandwidth is low: `uetdiag -P write_bw -H HOSTS`.",
        },
    [COUNTER_BENIGN] =
        {
            "It is no sign of a fault.",
            "Ordinary use.",
            "Nothing needs doing.",
        },
};

const struct explanation verb_explanations[VERB_COUNT] = {
    [VERB_SEND] =
        {
            "Two-sided: each message consumes a receive that the peer has posted.",
            "A failure here is usually of the path itself; a slow figure, of the link or a busy "
            "CPU.",
            "Run `uetdiag -t -H A B` on a pair that fails or stands out.",
        },
    [VERB_READ] =
        {
            "One-sided: the requester fetches the peer's memory, without the peer's CPU.",
            "Reads suffer most from a slow PCIe link at the responder, and from a low limit on "
            "outstanding reads.",
            "Run `uetdiag -D pcie-link` on the responder, then `uetdiag -t -H A B`.",
        },
    [VERB_WRITE] =
        {
            "One-sided: the requester stores into the peer's memory.",
            "Small writes that pass while large ones fail point at an MTU, a size limit, or loss "
            "under load.",
            "Run `uetdiag -t -H A B`, which finds the size at which they stop.",
        },
    [VERB_ATOMIC] =
        {
            "An 8-byte atomic operation on the peer's memory.",
            "Some devices have no atomics; their cells are SKIP.",
            "Run `uetdiag -D atomics` at both ends.",
        },
    [VERB_UD_SEND] =
        {
            "Unreliable datagrams of at most one MTU, which are never sent again.",
            "Any lost packet shows here. iWARP and eRDMA have no datagrams.",
            "Compare with send_lat, then run `uetdiag -t -H A B`.",
        },
    [VERB_TCP] =
        {
            "Plain TCP between the same addresses, as a baseline. It proves nothing about RDMA.",
            "A failure means that IP itself does not pass: routes, VLANs or a firewall.",
            "Run `ip route get PEER from ADDRESS` at both ends.",
        },
    [VERB_UET_PING] =
        {
            "Sends a request that any running UET application refuses, and times the refusal; then "
            "finds the largest packet that gets one. It needs --sudo, and no program or provider. "
            "Each ping writes two lines into the application's log, so it runs only when named.",
            "An idle host is silent, which is SKIP and no fault. The time includes how often the "
            "application polls, so no host is blamed for it.",
            "Run `uetdiag -t -H A B` on a pair that fails.",
        },
    [VERB_RU] =
        {
            "Runs the hosts' own program over Ultra Ethernet's reliable unordered queue pairs, "
            "with its data check on. It gives only a mean.",
            "No --sudo, the wrong libibverbs, or a switch that drops IP protocol 253. A failure "
            "shows both ends' logs.",
            "Run `uetdiag -t -H A B`, which checks the stack and probes the path.",
        },
};

const struct explanation mesh_explanations[2] = {
    {
        "The probes of mesh_lat in plain UDP, as a baseline. It proves nothing about RDMA.",
        "Loss means that IP itself does not pass: routes, VLANs, or a firewall that closes UDP "
        "ports which are chosen at random.",
        "Run `ip route get PEER from ADDRESS` at both ends.",
    },
    {
        "Every NIC sends small datagrams to every other on its own, and answers theirs, so a "
        "thousand hosts take minutes. The time that the responder took is not counted.",
        "Any lost packet shows here. iWARP and eRDMA have no datagrams: use send_lat there.",
        "Run `uetdiag -t -H A B` on a pair that loses or stands out.",
    },
};

const char *const test_rules[TEST_COUNT] = {
    [TEST_SEND_LAT] = "Each latency test first warms up with one round trip, and then up to 1000 "
                      "more or 10 ms. No sample is trimmed. Percentiles come from a histogram and "
                      "are within 0.8%, while the minimum, mean and maximum are exact.",
    [TEST_WRITE_LAT] =
        "Each end watches the last byte of its buffer. With --events or --verify, a one-byte send "
        "follows each write, because a write raises no completion at its target.",
    [TEST_SEND_BW] = "Each RDMA bandwidth test first warms up with up to two full queues or 100 "
                     "ms. Messages of up to 220 bytes are sent inline where the device allows it, "
                     "which perftest does only for latency. Before the warm-up, each end watches "
                     "its port for 25 ms, and warns of other traffic above 1% of the link.\n"
                     "On iWARP a bandwidth test ends with a one-byte read, because a completion "
                     "there may only mean that TCP took the data.",
    [TEST_READ_BW] = "The data flows from the responder to the requester.",
    [TEST_UD_LAT] = "One lost datagram fails the cell. Apart from mesh_lat, it is the only test of "
                    "the verbs engine that EFA can run.",
    [TEST_TCP_LAT] = "TCP tests use the RDMA port's address and netdev, so that they cross the "
                     "same cables. On InfiniBand without IPoIB they are SKIP. On a host with no "
                     "RDMA device they use the data address, or else the login address.",
    [TEST_RU_PINGPONG] =
        "It runs `ibv_ru_pingpong -d DEVICE -g GID -s 64 -n 10000 -e -c` at both ends. -s and -i "
        "change the size and the count, --no-events drops `-e`, and --post wr adds `-N`.\n"
        "A cell passes when both programs exit with 0, the client prints its result, and neither "
        "reports bad data. This program checks only one byte of each page.\n"
        "There is no warm-up, so a small -i inflates the mean. A library that was built to log "
        "every packet measures its own logging, and a note says so. --mtu has no effect, because "
        "this program discards it. On a software device, a host must be ten times slower than its "
        "peers to fail.\n"
        "To keep a killed program's last lines, uetdiag adds coreutils' libstdbuf.so to its "
        "LD_PRELOAD. A program with file capabilities ignores that, and may lose them.",
    [TEST_RU_RMA] =
        "ibv_ru_rma prints no time, so uetdiag times a short run and a full one. Where they differ "
        "by under 20 ms, the cell reads PASS with no figure. This program checks every byte. One "
        "iteration is a read, a write, a write with an immediate, and the answer. The mode `rma` "
        "leaves out the plain write. Use that mode where the stack has no 64-bit immediates.",
    [TEST_UET_PING] = "-s is the payload of one packet. A path that answers only below 1108 bytes, "
                      "or 1128 on IPv6, fails as path-mtu. Pings that are lost are INFO. Where no "
                      "host answers, nothing was measured, so the exit code is 2.",
    [TEST_MESH_LAT] = "It takes every rail, unless --device or a data address names the ports. It "
                      "takes no --pattern, --concurrent, --sample, --repeat or scenario, and has "
                      "at most 40 million cells for each size.\n"
                      "What is silent, slow or lossy is measured again by send_lat, or by ud_lat "
                      "on EFA, and those cells make the findings. What they do not confirm is "
                      "INFO, and is listed as not tested. So --load with a stricter --expect gives "
                      "SKIP, because nothing can be confirmed then.\n"
                      "Above 72 hosts, the maps group the hosts, and each block shows its worst "
                      "cell. The label `n33+31` means n33 and the next 31 hosts.",
    [TEST_UDP_MESH_LAT] = "It is judged as mesh_lat is, and tcp_lat confirms its suspects.",
};
