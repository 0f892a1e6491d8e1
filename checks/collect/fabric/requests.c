/* Single requests, one at a time, within a budget for those that get no answer. */
#include "checks/collect/fabric/walk.h"
#include "core/base/clock.h"

#include <errno.h>
#include <string.h>

#define MOST_WASTED_MS 15000
#define PORT_COUNTERS 0x12
#define MAD_BYTES 256
/* A link that loses half of what crosses it still answers within so many tries. */
#define MOST_IDLE_ROUNDS 16
#define FEW_LOSSES 256

uint64_t mad_field(const uint8_t *data, unsigned int offset, unsigned int width)
{
    uint64_t value = 0;

    for (unsigned int bit = offset; bit < offset + width; bit++)
        value = value << 1 | (data[bit / 8] >> (7 - bit % 8) & 1);
    return value;
}

static struct mad_port *open_for(const struct walk *walk, const int *classes, int count)
{
    struct mad_port *port =
        walk->lib.mad_rpc_open_port(walk->request->device, walk->request->port, classes, count);

    if (port) {
        walk->lib.smp_mkey_set(port, walk->m_key);
        walk->lib.mad_rpc_set_retries(port, 1);
    }
    return port;
}

int walk_open(struct walk *walk)
{
    static const int management[] = {0x01, 0x81}; /* by LID, and by directed route */
    static const int performance[] = {0x04};

    errno = 0;
    walk->smi = open_for(walk, management, ARRAY_SIZE(management));
    if (!walk->smi)
        return -(errno ?: EIO);
    walk->gsi = open_for(walk, performance, ARRAY_SIZE(performance));
    return 0;
}

void walk_close(struct walk *walk)
{
    if (walk->smi)
        walk->lib.mad_rpc_close_port(walk->smi);
    if (walk->gsi)
        walk->lib.mad_rpc_close_port(walk->gsi);
    walk->smi = walk->gsi = NULL;
}

static bool may_ask(struct walk *walk)
{
    control_pulse(walk->control);
    return walk->smi && walk->wasted_ms < MOST_WASTED_MS && !control_stopped(walk->control);
}

static enum outcome record(struct walk *walk, enum outcome outcome, uint64_t sent_ms)
{
    walk->requests++;
    walk->answers += outcome == ANSWERED;
    walk->losses += outcome == LOST;
    walk->wasted_ms += outcome == LOST ? clock_now_ms() - sent_ms : 0;
    return outcome;
}

enum outcome walk_ask(struct walk *walk, struct mad_address to, enum smp_attribute attribute,
                      unsigned int modifier, uint8_t *data)
{
    const uint64_t sent_ms = clock_now_ms();
    int status = 0;

    memset(data, 0, SMP_BYTES);
    if (!may_ask(walk) || to.hop_count > IB_MOST_HOPS)
        return LOST;
    if (walk->lib.smp_query_status_via(data, &to, attribute, modifier, MAD_TIMEOUT_MS, &status,
                                       walk->smi))
        return record(walk, ANSWERED, sent_ms);
    return record(walk, status ? REFUSED : LOST, sent_ms);
}

bool walk_count(struct walk *walk, struct ib_port *port)
{
    static const struct {
        uint16_t offset;
        uint16_t width;
    } fields[IB_COUNTER_COUNT] = {
        [IB_SYMBOL_ERRORS] = {32, 16}, [IB_RECOVERIES] = {48, 8},
        [IB_LINK_DOWNED] = {56, 8},    [IB_RECEIVE_ERRORS] = {64, 16},
        [IB_DISCARDS] = {112, 16},     [IB_INTEGRITY_ERRORS] = {152, 4},
        [IB_OVERRUNS] = {156, 4},      [IB_TRANSMIT_WAIT] = {320, 32},
    };
    const uint64_t sent_ms = clock_now_ms();
    uint8_t data[MAD_BYTES] = {0};

    if (!walk->gsi || !may_ask(walk))
        return false;
    const bool answered =
        walk->lib.pma_query_via(data, &(struct mad_address){.lid = port->lid}, port->number,
                                MAD_TIMEOUT_MS, PORT_COUNTERS, walk->gsi);

    record(walk, answered ? ANSWERED : LOST, sent_ms);
    for (size_t i = 0; answered && i < IB_COUNTER_COUNT; i++)
        port->counters[i] = (uint32_t)mad_field(data, fields[i].offset, fields[i].width);
    port->counted |= answered;
    return answered;
}

void walk_persist(struct walk *walk, void (*step)(struct walk *walk, struct walked_node *node))
{
    walk->wasted_ms = 0;
    for (unsigned int idle = 0; idle < MOST_IDLE_ROUNDS;) {
        const uint32_t answers = walk->answers;
        const uint32_t losses = walk->losses;

        /* A step may add nodes. */
        for (size_t i = 0; i < walk->nodes.count; i++)
            step(walk, walk->nodes.items[i]);
        if (walk->answers > answers)
            idle = 0;
        else if (walk->losses == losses)
            break;
        else
            idle += walk->losses - losses > FEW_LOSSES ? MOST_IDLE_ROUNDS / 2 : 1;
    }
    walk->wasted_ms = 0;
}

struct walked_node *walk_peer(const struct walk *walk, const struct ib_port *port)
{
    return port->peer ? walk->nodes.items[port->peer - 1] : NULL;
}

struct mad_address walk_route_through(const struct walked_node *node, uint8_t port)
{
    struct mad_address route = node->route;

    if (++route.hop_count <= IB_MOST_HOPS)
        route.hops[route.hop_count] = port;
    return route;
}

/* An adapter passes nothing on from one of its ports to another. */
struct mad_address walk_route_to(const struct walk *walk, const struct walked_node *node,
                                 const struct ib_port *port)
{
    const bool is_own = node->number == 1 && port->number == walk->request->port;

    return node->node.kind == IB_KIND_SWITCH || is_own || !port->peer
               ? node->route
               : walk_route_through(walk_peer(walk, port), port->peer_port);
}
