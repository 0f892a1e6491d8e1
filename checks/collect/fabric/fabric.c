#include "checks/collect/fabric/walk.h"
#include "core/base/clock.h"
#include "core/base/debug.h"
#include "core/base/file.h"
#include "core/base/library.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define DEVICES "/sys/class/infiniband"
#define DIAGS_CONFIG "/etc/infiniband-diags/ibdiag.conf"
#define LONGEST_VALUE 64

/* By open(), as libibumad reads them. Empty where there is none. */
static const char *value_at(struct arena *arena, const char *folder, const char *name)
{
    char *text = arena_alloc(arena, LONGEST_VALUE + 1);
    const int fd = open(arena_printf(arena, "%s/%s", folder, name), O_RDONLY | O_CLOEXEC);

    if (fd >= 0) {
        if (read(fd, text, LONGEST_VALUE) < 0)
            *text = '\0';
        close(fd);
    }
    return text_trim(text);
}

static struct text_list names_in(struct arena *arena, const char *folder)
{
    struct dirent **entries = NULL;
    struct text_list names = {0};
    const int count = scandir(folder, &entries, NULL, versionsort);

    for (int i = 0; i < count; i++) {
        if (entries[i]->d_name[0] != '.')
            *LIST_ADD(arena, &names) = arena_strdup(arena, entries[i]->d_name);
        free(entries[i]);
    }
    free(entries);
    return names;
}

static struct ib_host_port_list list_ports(struct arena *arena)
{
    const struct text_list devices = names_in(arena, DEVICES);
    struct ib_host_port_list ports = {0};

    FOR_EACH (device, &devices) {
        const char *folder = arena_printf(arena, DEVICES "/%s", *device);
        const struct text_list numbers = names_in(arena, arena_printf(arena, "%s/ports", folder));

        FOR_EACH (name, &numbers) {
            const char *port = arena_printf(arena, "%s/ports/%s", folder, *name);
            const char *layer = value_at(arena, port, "link_layer");
            uint64_t number = 0;

            /* Omni-Path calls its link layer InfiniBand too. */
            if ((*layer && !text_equal(layer, "InfiniBand")) || text_starts_with(*device, "hfi1") ||
                !text_to_u64(*name, 10, &number) || number > IB_MOST_PORTS)
                continue;
            *LIST_ADD(arena, &ports) = (struct ib_host_port){
                "", *device, (uint8_t)number, value_at(arena, folder, "node_guid"),
                .linked = *value_at(arena, port, "state") > '1'};
        }
    }
    return ports;
}

/* Where infiniband-diags keeps it, so that it is never on a command line nor leaves the host. */
static uint64_t configured_m_key(struct arena *arena)
{
    struct text_list lines = {0};
    struct error ignored;
    uint64_t key = 0;

    file_read_lines(arena, DIAGS_CONFIG, &lines, &ignored);
    FOR_EACH (line, &lines) {
        const struct text_list words = text_split(arena, *line, "= \t");

        if (words.count >= 2 && text_equal(words.items[0], "m_key"))
            key = strtoull(words.items[1], NULL, 0);
    }
    return key;
}

static bool load(struct ibmad *lib, struct error *error)
{
#define SYMBOL(name)                               \
    {                                              \
#name, offsetof(struct ibmad, name), false \
    }
    static const struct library_symbol symbols[] = {
        SYMBOL(ibnd_discover_fabric), SYMBOL(ibnd_destroy_fabric), SYMBOL(mad_rpc_open_port),
        SYMBOL(mad_rpc_close_port),   SYMBOL(mad_rpc_set_retries), SYMBOL(smp_mkey_set),
        SYMBOL(smp_query_status_via), SYMBOL(pma_query_via)};

    return library_load("libibnetdisc.so.5", symbols, ARRAY_SIZE(symbols), lib, error);
}

static void explain_refusal(struct arena *arena, struct ib_host_port *reader, int code)
{
    if (names_in(arena, "/sys/class/infiniband_mad").count == 0) {
        reader->cause = CAUSE_MODULE_MISSING;
        reader->unread = "the module ib_umad is not loaded";
    } else if (code == EACCES || code == EPERM) {
        reader->cause = CAUSE_NO_PRIVILEGE;
        reader->unread = "this user may not open /dev/infiniband/umad*";
    } else if (code == ENOENT) {
        reader->cause = CAUSE_DEVICE_NODE;
        reader->unread = "/dev/infiniband has no umad node for the port";
    } else {
        reader->unread = arena_printf(
            arena, "the port takes no subnet management packets, as with a virtual function (%s)",
            strerror(code));
    }
}

static struct ib_node finished(struct arena *arena, const struct walk *walk,
                               const struct walked_node *walked, size_t routed_count)
{
    static const char digits[] = "0123456789abcdef";
    struct ib_node node = walked->node;
    char *forwarding = walked->forwarding ? arena_alloc(arena, 2 * routed_count + 1) : NULL;

    FOR_EACH_PORT (port, walked) {
        const bool is_due = node.kind == IB_KIND_SWITCH ||
                            (walked->number == 1 && port->port.number == walk->request->port);

        if (port->port.peer || port->linked || (is_due && port->port.state >= IB_STATE_DISABLED))
            *LIST_ADD(arena, &node.ports) = port->port;
    }
    for (size_t i = 0; forwarding && i < routed_count; i++) {
        forwarding[2 * i] = digits[walked->forwarding[i] >> 4];
        forwarding[2 * i + 1] = digits[walked->forwarding[i] & 0xf];
    }
    node.forwarding = forwarding;
    return node;
}

static void walk_subnet(struct walk *walk, struct ib_subnet *subnet)
{
    walk_discover(walk);
    if (walk->nodes.count < 2) {
        subnet->reader.unread =
            "nothing answers on the port; if the fabric has an M_Key, set m_key in " DIAGS_CONFIG;
        return;
    }
    walk_read_health(walk);
    subnet->read_unix_ms = clock_unix_ms();
    subnet->routed_lids = walk_read_tables(walk, &walk->request->node_guid);
    subnet->requests = walk->requests;
    FOR_EACH (node, &walk->nodes)
        *LIST_ADD(walk->arena, &subnet->nodes) =
            finished(walk->arena, walk, *node, subnet->routed_lids.count);
}

/* The libraries print a line for every lost packet, and this worker does nothing else. */
static void silence_libraries(void)
{
    const int fd = debug_enabled() ? -1 : open("/dev/null", O_WRONLY | O_CLOEXEC);

    if (fd >= 0) {
        dup2(fd, STDERR_FILENO);
        close(fd);
    }
}

struct ib_answer collect_fabric(struct arena *arena, const struct ib_request *request,
                                struct control *control)
{
    struct walk walk = {arena, control, .request = request};
    struct ib_subnet subnet = {.reader = {"", request->device, request->port, .node_guid = ""}};
    struct error error;

    if (!request->device)
        return (struct ib_answer){.ports = list_ports(arena)};
    if (!load(&walk.lib, &error)) {
        subnet.reader.cause = CAUSE_LIBRARY_MISSING;
        subnet.reader.unread = arena_strdup(arena, error.text);
        return (struct ib_answer){.subnet = subnet};
    }
    silence_libraries();
    walk.m_key = configured_m_key(arena);
    const int status = walk_open(&walk);

    if (status == 0)
        walk_subnet(&walk, &subnet);
    else
        explain_refusal(arena, &subnet.reader, -status);
    walk_close(&walk);
    return (struct ib_answer){.subnet = subnet};
}
