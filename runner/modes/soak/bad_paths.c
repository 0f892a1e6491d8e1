#include "runner/modes/soak/bad_paths.h"

#include "core/model/search.h"
#include "core/report/soak.h"
#include "diagnose/trace/trace.h"

#define MOST_TRACES 4
#define LEAST_FAILING 4
#define LEAST_PASSING 20

/* Where the source port does not follow the label, labels that share a port are one flow. */
static struct label_list flows_of(struct arena *arena, const struct soak_label_list *labels,
                                  bool by_port, bool taken[MESH_FLOWS])
{
    struct label_list flows = {0};

    FOR_EACH (label, labels) {
        if (!by_port || !taken[*label % MESH_FLOWS])
            *LIST_ADD(arena, &flows) = *label;
        taken[*label % MESH_FLOWS] = true;
    }
    return flows;
}

static void set_ports(struct path_trace *trace, enum way way, const struct mesh_address *sender,
                      uint32_t udp_port)
{
    FOR_EACH (flow, &trace->flows) {
        if (sender->source_ports.count == MESH_FLOWS)
            flow->ways[way].source_port = sender->source_ports.items[flow->label % MESH_FLOWS];
        if (udp_port)
            flow->ways[way].destination_port = (uint16_t)udp_port;
    }
}

struct path_trace *bad_path_to_trace(struct report *report, const struct probers *probers)
{
    struct soak *soak = report->soak;
    const struct spell *spell =
        soak->traces.count < MOST_TRACES
            ? FIRST_OF(each, &soak->spells,
                       each->failing.count >= LEAST_FAILING &&
                           each->passing.count >= LEAST_PASSING && !soak_trace_of(soak, each))
            : NULL;

    if (!spell)
        return NULL;
    const struct mesh_address *from = &probers->all.items[spell->from].address;
    const struct mesh_address *to = &probers->all.items[spell->to].address;
    const bool udp = !test_has(soak->test, TEST_NEEDS_DEVICE);
    const bool by_port = from->source_ports.count || to->source_ports.count;
    bool taken[MESH_FLOWS] = {0};
    const struct label_list failing = flows_of(&report->arena, &spell->failing, by_port, taken);
    const struct label_list passing = flows_of(&report->arena, &spell->passing, by_port, taken);
    struct path_trace *trace =
        trace_new(&report->arena, report, &soak->members.items[spell->from].endpoint,
                  &soak->members.items[spell->to].endpoint, &failing, &passing);

    set_ports(trace, WAY_OUT, from, udp ? to->peer.number : 0);
    set_ports(trace, WAY_BACK, to, udp ? from->peer.number : 0);
    if (udp)
        trace->obstacle = OBSTACLE_NONE;
    *LIST_ADD(&report->arena, &soak->traces) = trace;
    return trace;
}
