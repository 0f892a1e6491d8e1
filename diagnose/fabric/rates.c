/*
 * Links that are slower than their like. A fabric mixes rates by design (storage, split cables, an
 * older rack), and ports claim more than they were sold for. So a link fails only against links of
 * the same hardware and use, nearly all of which are faster; or against its own earlier rate.
 */
#include "core/base/units.h"
#include "diagnose/fabric/graph.h"

#define RARE_ONE_IN 10

struct share {
    const struct ib_port *sample;
    size_t count;
};

struct share_list LIST_OF(struct share);

/* The rates of each group of cables. */
struct groups {
    struct map indexes;
    struct LIST_OF(struct share_list) shares;
};

/* A cable is among its peers on the whole subnet, and among its neighbours at each end. */
enum {
    PEERS,
    AT_LOWER_END,
    AT_UPPER_END,
    GROUPS_OF_A_CABLE
};

/* How a cable stands among the others of a group. */
struct standing {
    const struct ib_port *usual; /* the rate of most of them; or NULL */
    size_t usual_count;
    size_t others;
    size_t as_slow;
};

/* The ends are read at different times, and one whose answer was lost has no rate. */
static const struct ib_port *rate_of(const struct cable *cable)
{
    const struct ib_port *slower = NULL;

    if (!cable->ends[1].node || cable->ends[0].node == cable->ends[1].node)
        return NULL;
    FOR_EACH_IN_ARRAY (end, cable->ends) {
        const double gbps = ib_port_gbps(end->port);

        if (gbps > 0 && (!slower || gbps < ib_port_gbps(slower)))
            slower = end->port;
    }
    return slower;
}

static const char *key_of(const struct graph *graph, const struct cable *cable, size_t group)
{
    struct arena *scratch = graph->diagnosis->scratch;
    const struct ib_node *lower = cable->ends[0].node;
    const struct ib_node *upper = cable->ends[1].node;
    const struct ib_node *far = group == AT_LOWER_END ? upper : lower;

    if (group != PEERS)
        return arena_printf(scratch, "%s %u %u", (far == upper ? lower : upper)->guid, far->level,
                            far->device_id);
    return arena_printf(scratch, "%u %u %u %u %s %s", lower->level, lower->device_id, upper->level,
                        upper->device_id, traits_of(graph, lower)->family, lower->device ?: "");
}

static size_t join_group(struct arena *scratch, struct groups *groups, const char *key,
                         const struct ib_port *rate)
{
    const size_t index = map_add(scratch, &groups->indexes, key, groups->shares.count);
    struct share_list *shares = index == groups->shares.count ? LIST_ADD(scratch, &groups->shares)
                                                              : &groups->shares.items[index];
    struct share *share = FIRST_OF(each, shares, ib_port_gbps(each->sample) == ib_port_gbps(rate))
                              ?: LIST_ADD(scratch, shares);

    *share = (struct share){share->sample ?: rate, share->count + 1};
    return index;
}

static struct standing standing_in(const struct share_list *shares, double gbps)
{
    struct standing standing = {0};

    FOR_EACH (share, shares) {
        const size_t count = share->count - (ib_port_gbps(share->sample) == gbps);

        standing.others += count;
        standing.as_slow += ib_port_gbps(share->sample) <= gbps ? count : 0;
        if (count > standing.usual_count) {
            standing.usual = share->sample;
            standing.usual_count = count;
        }
    }
    if (2 * standing.usual_count <= standing.others)
        standing.usual = NULL;
    return standing;
}

static bool is_outrun(const struct standing *standing, double gbps)
{
    return standing->usual && ib_port_gbps(standing->usual) > gbps;
}

static bool is_in_step(const struct standing *standing, double gbps)
{
    return standing->usual && !is_outrun(standing, gbps);
}

/* Half of a split port has only its two lanes. */
static bool has_no_more_lanes(const struct cable *cable, const struct ib_port *usual)
{
    return rate_of(cable)->speed >= usual->speed &&
           ANY_IN_ARRAY(end, cable->ends,
                        end->port->most_lanes && end->port->most_lanes < usual->lanes);
}

static void add_slow(const struct graph *graph, const struct cable *cable, enum result result,
                     const char *against, const struct ib_port *usual)
{
    struct arena *arena = graph->diagnosis->arena;
    const struct ib_port *rate = rate_of(cable);
    struct symptom *symptom = fabric_symptom(
        graph, CAUSE_LINK_DEGRADED, result, "links that are slower than those beside them",
        "%s runs at %s (%s), and %s at %s", cable_name(arena, cable), ib_port_rate(arena, rate),
        units_link_rate(arena, ib_port_gbps(rate)), against, ib_port_rate(arena, usual));

    symptom_at_cable(graph, symptom, cable);
    account_number(arena, &symptom->account, "rate_gbps", ib_port_gbps(rate));
    account_number(arena, &symptom->account, "usual_gbps", ib_port_gbps(usual));
    fix_say(arena, &symptom->account.fix,
            "%s the cable at both ends, and swap it if the rate stays low. A width or a speed may "
            "also have been set on the port.",
            result == RESULT_FAIL ? "Reseat" : "This may be by design. If it is not, reseat");
    symptom_suggests(graph, symptom, "ibportstate", cable->ends[1]);
}

static void judge(const struct graph *graph, const struct cable *cable,
                  const struct standing standings[GROUPS_OF_A_CABLE])
{
    const struct ib_port *rate = rate_of(cable);
    const double gbps = ib_port_gbps(rate);
    const struct cable old = graph_cable(graph->last_good, cable);
    const struct ib_port *was = rate_of(&old);
    const struct standing *peers = &standings[PEERS];
    const struct standing *faster = is_outrun(peers, gbps)    ? peers
                                    : is_in_step(peers, gbps) ? NULL
                                                              : &standings[AT_UPPER_END];

    if (was && ib_port_gbps(was) > gbps) {
        add_slow(graph, cable, RESULT_FAIL, "in the earlier reading it ran", was);
        return;
    }
    if (!faster || !is_outrun(faster, gbps) || has_no_more_lanes(cable, faster->usual))
        return;
    const bool is_rare = faster == peers && peers->usual_count >= 2 &&
                         peers->as_slow * RARE_ONE_IN <= peers->others &&
                         !is_in_step(&standings[AT_LOWER_END], gbps) &&
                         !is_in_step(&standings[AT_UPPER_END], gbps);
    const bool has_one_lane = rate->lanes == 1 && rate->speed < IB_SPEED_XDR;

    add_slow(graph, cable, is_rare || has_one_lane ? RESULT_FAIL : RESULT_INFO,
             arena_printf(graph->diagnosis->scratch, "%zu of the %s %s", faster->usual_count,
                          units_count(graph->diagnosis->scratch, faster->others, "other link"),
                          faster == peers ? "of its kind" : "beside it"),
             faster->usual);
}

void graph_read_rates(const struct graph *graph)
{
    struct arena *scratch = graph->diagnosis->scratch;
    size_t *indexes = ARENA_ARRAY(scratch, size_t, (graph->cables.count + 1) * GROUPS_OF_A_CABLE);
    struct groups groups = {0};

    FOR_EACH (cable, &graph->cables) {
        size_t *own = &indexes[(size_t)cable->ends[0].port->cable * GROUPS_OF_A_CABLE];

        for (size_t i = 0; rate_of(cable) && i < GROUPS_OF_A_CABLE; i++)
            own[i] = join_group(scratch, &groups, key_of(graph, cable, i), rate_of(cable));
    }
    FOR_EACH (cable, &graph->cables) {
        const size_t *own = &indexes[(size_t)cable->ends[0].port->cable * GROUPS_OF_A_CABLE];
        const struct ib_port *rate = rate_of(cable);
        struct standing standings[GROUPS_OF_A_CABLE];

        if (!rate || !groups.shares.items)
            continue;
        for (size_t i = 0; i < GROUPS_OF_A_CABLE; i++)
            standings[i] = standing_in(&groups.shares.items[own[i]], ib_port_gbps(rate));
        judge(graph, cable, standings);
    }
}
