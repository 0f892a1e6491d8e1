#include "runner/measure/neighbours.h"

#include "core/model/facts.h"
#include "runner/measure/probers.h"

#include <sys/param.h>

#define YOUNG_MS 6000   /* the kernel evicts no entry that is younger than 5 s */
#define YOUNG_SHARE 3   /* of the table, such entries of ours take at most one part in so many */
#define LASTING_SHARE 2 /* and those of a soak, of what is free */
#define NEIGHBOURS_A_ROUND 2 /* the peer that is probed, and the one that probes */

/* Hosts with one boot id are namespaces of one kernel, and share its table. */
struct machine {
    const struct remote_prober *first;
    size_t needed;
    double new_a_round;
};

static size_t peers_on_link(const struct remote_prober *prober)
{
    const struct ip_prefix subnet = {gid_address(&prober->address.peer.gid),
                                     prober->address.neighbours.prefix_length};
    size_t count = 0;

    FOR_EACH (peer, &prober->group->peers) {
        const struct ip_address address = gid_address(&peer->gid);

        count += peer->number && peer->host != prober->host &&
                 (ip_is_link_local(&address) || ip_prefix_contains(&subnet, &address));
    }
    return count;
}

static void warn(struct probers *probers, const struct machine *machine, size_t most_needed)
{
    const struct remote_prober *first = machine->first;
    struct arena *arena = &probers->arena;
    const struct mesh_table *table = &probers->table;
    const char *family = gid_address(&first->address.peer.gid).family == IP_V4 ? "ipv4" : "ipv6";
    const size_t wanted = 2 * (most_needed + first->address.neighbours.limit);

    run_warn(probers->run,
             "%s has %zu peers in its subnets, and room for %u more in its neighbour table. So %s. "
             "To lift that, run on every host: sysctl -w net.%s.neigh.default.gc_thresh2=%zu "
             "net.%s.neigh.default.gc_thresh3=%zu",
             first->member->endpoint->host, machine->needed, first->address.neighbours.free,
             probers->soak
                 ? arena_printf(arena, "each NIC probes only %u of its peers", table->most_peers)
                 : arena_printf(arena,
                                "each NIC takes a new peer only every %u ms: the table never "
                                "fills, though the kernel drops idle entries, and looks them up "
                                "again when they are needed",
                                table->round_ms),
             family, wanted, family, 2 * wanted);
}

void neighbours_spare(struct probers *probers)
{
    const struct host_list *hosts = &probers->run->report->hosts;
    struct machine *machines = ARENA_ARRAY(&probers->arena, struct machine, hosts->count);
    struct mesh_table *table = &probers->table;
    const struct machine *tightest = NULL;
    struct map boot_ids = {0};
    size_t most_needed = 0;

    FOR_EACH (prober, &probers->all) {
        if (prober->state != PROBER_PREPARED || !prober->address.neighbours.limit)
            continue;
        const struct fact_text *boot_id = &hosts->items[prober->host].facts->identity.boot_id;
        struct machine *machine = &machines[KNOWN(*boot_id) ? map_add(&probers->arena, &boot_ids,
                                                                      boot_id->value, prober->host)
                                                            : prober->host];
        const size_t needed = peers_on_link(prober);

        machine->first = machine->first ?: prober;
        machine->needed += needed;
        machine->new_a_round +=
            NEIGHBOURS_A_ROUND * (double)needed / (double)prober->group->peers.count;
        most_needed = MAX(most_needed, machine->needed);
    }
    for (const struct machine *machine = machines; machine < machines + hosts->count; machine++) {
        if (!machine->needed || machine->needed <= machine->first->address.neighbours.free)
            continue;
        const struct neighbour_room *room = &machine->first->address.neighbours;
        const double round_ms = machine->new_a_round * YOUNG_MS * YOUNG_SHARE / room->limit + 1;
        const double most_peers = MAX(room->free / (LASTING_SHARE * machine->new_a_round), 1);

        if (!probers->soak && round_ms > table->round_ms) {
            table->round_ms = (uint32_t)round_ms;
            tightest = machine;
        } else if (probers->soak && (!tightest || most_peers < table->most_peers)) {
            table->most_peers = (uint32_t)most_peers;
            tightest = machine;
        }
    }
    if (tightest)
        warn(probers, tightest, most_needed);
}
