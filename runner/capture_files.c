#include "runner/capture_files.h"

#include "core/base/clock.h"
#include "core/base/library.h"
#include "core/model/capture/tracker.h"
#include "runner/sources.h"

#include <errno.h>
#include <inttypes.h>
#include <pcap/pcap.h>
#include <stdio_ext.h>

#define BUFFER_BYTES (64 << 10)
#define MOST_FILES 10000
#define MOST_TROUBLED_FLOWS 1024
#define MOST_OTHER_FLOWS 4096

#define LIBPCAP_FUNCTIONS(X)               \
    X(fopen_offline_with_tstamp_precision) \
    X(datalink)                            \
    X(datalink_val_to_description)         \
    X(loop)                                \
    X(geterr)                              \
    X(close)

struct libpcap {
#define POINTER(name) __typeof__(pcap_##name) *(name);
    LIBPCAP_FUNCTIONS(POINTER)
#undef POINTER
};

struct reading {
    struct arena *arena;
    struct libpcap lib;
    const struct text_list *paths;
    struct capture_files *captures;
    struct flow_room room;
    const char *refusal; /* of a file that was named */
};

/* One capture, as the FILE that libpcap wants. */
struct file_reading {
    byte_source *source;
    void *stream;
    enum link_layer link;
    struct tracker *tracker;
};

static const struct {
    int type;
    enum link_layer link;
} link_types[] = {{DLT_EN10MB, LINK_ETHERNET}, {DLT_LINUX_SLL, LINK_COOKED},
                  {276, LINK_COOKED_2}, /* DLT_LINUX_SLL2, which older headers lack */
                  {DLT_NULL, LINK_LOOPBACK},   {DLT_LOOP, LINK_LOOPBACK},
                  {DLT_RAW, LINK_NONE},        {DLT_IPV4, LINK_NONE},
                  {DLT_IPV6, LINK_NONE}};

/* Debian's has another soname than everyone else's. */
static bool libpcap_load(struct libpcap *lib, struct error *error)
{
    static const struct library_symbol symbols[] = {
#define SYMBOL(name) {"pcap_" #name, offsetof(struct libpcap, name), false},
        LIBPCAP_FUNCTIONS(SYMBOL)};

    if (library_load("libpcap.so.0.8", symbols, ARRAY_SIZE(symbols), lib, error) ||
        library_load("libpcap.so.1", symbols, ARRAY_SIZE(symbols), lib, error))
        return true;
    error_prefix(error, "--pcap needs libpcap, so install it or tcpdump");
    return false;
}

static ssize_t read_bytes(void *cookie, char *bytes, size_t room)
{
    const struct file_reading *file = cookie;

    return file->source(file->stream, bytes, room);
}

/* NOLINTNEXTLINE(readability-non-const-parameter): libpcap's type */
static void take_frame(u_char *owner, const struct pcap_pkthdr *header, const u_char *frame)
{
    const struct file_reading *file = (const struct file_reading *)owner;
    struct uet_packet packet;

    /* As it was opened, tv_usec holds nanoseconds. */
    tracker_add(file->tracker,
                frame_find_uet(file->link, frame, header->caplen, &packet) ? &packet : NULL,
                (uint64_t)header->ts.tv_sec * NS_PER_S + (uint64_t)header->ts.tv_usec);
}

/* Each of these returns what is wrong, or NULL. */
static const char *choose_link(const struct reading *reading, pcap_t *pcap, enum link_layer *link)
{
    const int type = reading->lib.datalink(pcap);

    FOR_EACH_IN_ARRAY (known, link_types) {
        *link = known->link;
        if (known->type == type)
            return NULL;
    }
    return arena_printf(reading->arena, "its frames are %s, and not Ethernet or IP",
                        reading->lib.datalink_val_to_description(type) ?: "of an unknown kind");
}

static const char *read_frames(struct reading *reading, pcap_t *pcap, FILE *bytes,
                               struct file_reading *file, const char *name)
{
    file->tracker = tracker_new();
    const bool failed = reading->lib.loop(pcap, -1, take_frame, (u_char *)file) < 0;
    struct capture *capture = LIST_ADD(reading->arena, &reading->captures->files);

    *capture = tracker_finish(file->tracker, reading->arena, &reading->room);
    capture->name = arena_strdup(reading->arena, name);
    capture->ends_mid_packet = failed && feof(bytes);
    if (!failed || capture->ends_mid_packet)
        return NULL;
    return arena_printf(reading->arena, "after frame %" PRIu64 ": %s", capture->frames,
                        reading->lib.geterr(pcap));
}

static const char *read_capture(void *owner, const char *name, byte_source *source, void *stream)
{
    struct reading *reading = owner;
    struct file_reading file = {source, stream, LINK_NONE, NULL};
    char buffer[BUFFER_BYTES];
    char reason[PCAP_ERRBUF_SIZE] = "";

    if (reading->captures->files.count == MOST_FILES)
        return "only 10000 captures are read at a time";
    FILE *bytes = fopencookie(&file, "r", (cookie_io_functions_t){.read = read_bytes});

    if (!bytes || setvbuf(bytes, buffer, _IOFBF, sizeof(buffer)) != 0)
        out_of_memory();
    __fsetlocking(bytes, FSETLOCKING_BYCALLER);
    pcap_t *pcap =
        reading->lib.fopen_offline_with_tstamp_precision(bytes, PCAP_TSTAMP_PRECISION_NANO, reason);
    const char *complaint = pcap ? choose_link(reading, pcap, &file.link)
                                 : arena_printf(reading->arena, NOT_A_CAPTURE ": %s", reason);

    if (!complaint)
        complaint = read_frames(reading, pcap, bytes, &file, name);
    else if (text_list_has(reading->paths, name) && !reading->refusal)
        reading->refusal = arena_printf(reading->arena, "%s (%s)", name, complaint);
    if (pcap)
        reading->lib.close(pcap); /* and with it the file */
    else
        (void)fclose(bytes);
    return complaint;
}

int capture_files_read(struct arena *arena, const struct text_list *paths,
                       struct capture_files *captures, struct error *error)
{
    struct reading reading = {arena, .paths = paths, .captures = captures,
                              .room = {MOST_TROUBLED_FLOWS, MOST_OTHER_FLOWS}};

    if (!libpcap_load(&reading.lib, error))
        return -ELIBACC;
    const int status = sources_read(
        arena, paths, &(struct consumer){read_capture, &reading, &captures->unread}, error);

    if (status < 0 || (captures->files.count > 0 && !reading.refusal))
        return status;
    if (captures->unread.count == 0)
        return FAIL_WITH(error, EINVAL, "there is no capture in %s", paths->items[0]);
    return FAIL_WITH(error, EINVAL, "cannot read %s", reading.refusal ?: captures->unread.items[0]);
}
