/*
 * made_up_capture FLOWS PAYLOAD_BYTES MIB [LOSSY]: writes a capture in which 10.0.0.1 gets no
 * answer from 10.0.0.2, among healthy flows. With LOSSY, each of those loses a packet at each turn.
 * made_up_capture FILE: only reads one through libpcap, and prints how many frames it has.
 */
#include "tests/unit/support/made_up_capture.h"

#include "core/base/library.h"

#include <pcap/pcap.h>
#include <stdlib.h>

#define HOSTS_A_SIDE 2048

struct libpcap {
    __typeof__(pcap_open_offline) *open;
    __typeof__(pcap_loop) *loop;
};

static unsigned long frames;

/* NOLINTNEXTLINE(readability-non-const-parameter): libpcap's type */
static void count_frame(u_char *owner, const struct pcap_pkthdr *header, const u_char *frame)
{
    (void)owner, (void)header, (void)frame;
    frames++;
}

static int read_only(const char *path)
{
    static const struct library_symbol symbols[] = {
        {"pcap_open_offline", offsetof(struct libpcap, open), false},
        {"pcap_loop", offsetof(struct libpcap, loop), false}};
    struct libpcap lib;
    struct error error;
    char reason[PCAP_ERRBUF_SIZE];
    pcap_t *pcap = library_load("libpcap.so.0.8", symbols, ARRAY_SIZE(symbols), &lib, &error)
                       ? lib.open(path, reason)
                       : NULL;

    return !pcap || lib.loop(pcap, -1, count_frame, NULL) < 0 || printf("%lu\n", frames) < 0;
}

int main(int argc, char *argv[])
{
    struct recording wire = {.file = stdout};
    const struct sender stuck = sender_at(1, 2, 0);
    uint64_t flows = 0;
    uint64_t payload_bytes = 0;
    uint64_t mib = 0;

    if (argc == 2)
        return read_only(argv[1]);
    if (argc < 4 || !text_to_u64(argv[1], 10, &flows) ||
        !text_to_u64(argv[2], 10, &payload_bytes) || !text_to_u64(argv[3], 10, &mib) ||
        flows == 0 || payload_bytes > 8192)
        return 2;
    for (uint8_t sent = 0; sent < 6; sent++)
        record(&wire, request_of(&stuck, 0, sent ? PDS_RETRANSMIT : 0));
    for (uint64_t turn = 0; wire.bytes < mib << 20; turn++) {
        const uint32_t flow = (uint32_t)(turn % flows);
        struct sender sender = sender_at(0x100000 + flow / HOSTS_A_SIDE,
                                         0x200000 + flow % HOSTS_A_SIDE, (uint32_t)(turn / flows));

        sender.payload_bytes = (unsigned int)payload_bytes;
        record(&wire, request_of(&sender, sender.psn, 0));
        if (argc > 4)
            record(&wire, request_of(&sender, sender.psn, PDS_RETRANSMIT));
        record(&wire, ack_of(&sender, sender.psn, SES_CODE_OK));
    }
    return fclose(stdout) != 0;
}
