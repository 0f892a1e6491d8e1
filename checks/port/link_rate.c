/* Each link's rate, against what was asked, what it had, its like ports, and what its card can do.
 */
#include "checks/check.h"

#include <inttypes.h>

/* The lanes that a chip was made for. Boards with fewer lanes, and split cables, are by design. */
static const struct chip {
    const char *hca_type;
    const char *generation;
    double lane_gbps;
} chips[] = {
    {"MT4119", "EDR", 25},  {"MT4121", "EDR", 25},         {"MT4123", "HDR", 50},
    {"MT4129", "NDR", 100}, {"MT4131", "NDR or XDR", 100},
};

/* Boards whose top rate older lanes reach too: the HDR100 ConnectX-6, with one port and two. */
static const struct board {
    const char *id;
    double top_gbps;
} slow_boards[] = {{"MT_0000000222", 100}, {"MT_0000000224", 100}};

/* The rails of one model that run at one rate. */
struct speed {
    const struct port_view *first;
    size_t count;
    const char *network; /* the one that they are all on, or NULL */
};

struct speed_list LIST_OF(struct speed);

struct rates {
    struct map model_places;
    struct LIST_OF(struct speed_list) models;
    bool expectation_is_met; /* with `ports=8 rate=400`, a ninth port for storage may be slower */
};

/* How many hosts have a port of some name, and how many of them at some rate. */
struct census {
    struct map places;
    struct LIST_OF(size_t) counts;
};

static double rate_gbps(const struct port_view *view)
{
    return port_is_up(view) && device_rate_is_real(view->device) ? port_rate(view->port).signal_gbps
                                                                 : 0;
}

/* What tells its fabric from another: the subnet and its manager, or the IP subnet. May be NULL. */
static const char *network_of(struct arena *arena, const struct port_view *view)
{
    const struct gid_entry *entry = port_gid(view->port, 0);

    if (view->fabric == FABRIC_INFINIBAND) {
        const struct ip_prefix subnet = {entry ? gid_address(&entry->gid) : (struct ip_address){0},
                                         64};

        if (!KNOWN(view->port->sm_lid))
            return NULL;
        return arena_printf(arena, "%" PRIu64 " %s", view->port->sm_lid.value,
                            subnet.address.family == IP_V6 ? ip_subnet_text(arena, &subnet) : "");
    }
    const struct netdev_address_list addresses = port_addresses(arena, view);

    return addresses.count && addresses.items->prefix.length
               ? ip_subnet_text(arena, &addresses.items->prefix)
               : NULL;
}

static struct speed_list *speeds_of(struct arena *arena, struct rates *rates,
                                    const struct port_view *view)
{
    const char *key = arena_printf(arena, "%d %s", view->fabric, device_model(view->device));
    const size_t place = map_add(arena, &rates->model_places, key, rates->models.count);

    return place == rates->models.count ? LIST_ADD(arena, &rates->models)
                                        : &rates->models.items[place];
}

static struct rates count_rates(const struct check_context *context)
{
    struct arena *arena = context->arena;
    const struct expectations *expect = &context->criteria->expect;
    struct rates rates = {0};
    uint32_t meeting = 0;

    FOR_EACH (view, context->ports) {
        const double gbps = rate_gbps(view);

        if (!port_is_rail(view) || gbps <= 0)
            continue;
        struct speed_list *speeds = speeds_of(arena, &rates, view);
        struct speed *speed = FIRST_OF(each, speeds, rate_gbps(each->first) == gbps);
        const char *network = network_of(arena, view);

        if (!speed)
            *(speed = LIST_ADD(arena, speeds)) = (struct speed){view, 0, network};
        speed->count++;
        if (!text_equal(speed->network, network))
            speed->network = NULL;
        meeting += gbps >= expect->rate_gbps;
    }
    rates.expectation_is_met = expect->ports > 0 && meeting >= expect->ports;
    return rates;
}

static size_t *census_count(struct arena *arena, struct census *census, const char *port,
                            double gbps)
{
    const char *key = arena_printf(arena, "%s %g", port, gbps);
    const size_t place = map_add(arena, &census->places, key, census->counts.count);

    return place == census->counts.count ? LIST_ADD(arena, &census->counts)
                                         : &census->counts.items[place];
}

/* Under the rate 0 stands the number of hosts that have the port up at all. */
static struct census *take_census(const struct check_context *context)
{
    struct arena *arena = context->arena;
    struct census *census = ARENA_NEW(arena, struct census);

    FOR_EACH (host, context->hosts) {
        const struct port_view_list ports = select_ports(arena, context->criteria, host);

        FOR_EACH (view, &ports) {
            if (rate_gbps(view) <= 0)
                continue;
            ++*census_count(arena, census, view->subject, 0);
            ++*census_count(arena, census, view->subject, rate_gbps(view));
        }
    }
    return census;
}

static bool other_hosts_have_the_same(const struct check_context *context,
                                      const struct port_view *view)
{
    if (!*context->shared)
        *context->shared = take_census(context);
    const size_t others = *census_count(context->arena, *context->shared, view->subject, 0) - 1;
    const size_t same =
        *census_count(context->arena, *context->shared, view->subject, rate_gbps(view)) - 1;

    return 2 * same > others;
}

static void report_slow(const struct check_context *context, const struct port_view *view,
                        enum result result, enum cause cause, const char *comparison)
{
    row_add(context, result, cause, view->subject, "link runs at %g Gb/s, %s", rate_gbps(view),
            comparison);
    row_evidence(context, "rate: %s", view->port->rate.value);
    row_fix(context, "reseat or replace the cable, and check the speed and width that the switch "
                     "port is set to");
}

/* False when no rail of its model is faster. */
static bool judge_among_its_model(const struct check_context *context, struct rates *rates,
                                  const struct port_view *view)
{
    struct arena *arena = context->arena;
    const struct speed *usual = NULL;
    size_t faster = 0;
    size_t all = 0;
    const struct speed_list *speeds = speeds_of(arena, rates, view);

    FOR_EACH (speed, speeds) {
        all += speed->count;
        if (rate_gbps(speed->first) <= rate_gbps(view))
            continue;
        faster += speed->count;
        usual = usual && usual->count >= speed->count ? usual : speed;
    }
    if (!usual)
        return false;
    const char *network = network_of(arena, view);
    const double usual_gbps = rate_gbps(usual->first);

    if (other_hosts_have_the_same(context, view))
        row_info(context, view->subject, "%s, as on the other hosts", view->port->rate.value);
    else if (usual->count > 1 && network && usual->network && !text_equal(network, usual->network))
        row_info(context, view->subject, "%s, on another fabric than the ports at %g Gb/s",
                 view->port->rate.value, usual_gbps);
    else if (2 * faster > all && !rates->expectation_is_met)
        report_slow(context, view, RESULT_FAIL, CAUSE_LINK_DEGRADED,
                    arena_printf(arena, "while %zu of the %zu ports of its model run at %g",
                                 usual->count, all, usual_gbps));
    else
        report_slow(context, view, RESULT_INFO, CAUSE_LINK_DEGRADED,
                    arena_printf(arena, "while %s, of the same model, runs at %g",
                                 usual->first->subject, usual_gbps));
    return true;
}

/* False when the link uses the lanes that its card was made for. Older switches are no fault. */
static bool judge_against_its_chip(const struct check_context *context,
                                   const struct port_view *view)
{
    const struct rdma_device *device = view->device;
    const struct port_rate rate = port_rate(view->port);
    const struct chip *chip =
        FIRST_IN_ARRAY(each, chips, text_equal(each->hca_type, device->hca_type.value));

    if (!chip || view->fabric != FABRIC_INFINIBAND || context->criteria->expect.rate_gbps > 0 ||
        rate.signal_gbps >= rate.lanes * chip->lane_gbps ||
        ANY_IN_ARRAY(board, slow_boards,
                     text_equal(board->id, device->board_id.value) &&
                         rate.signal_gbps >= board->top_gbps))
        return false;
    row_add(context, RESULT_INFO, CAUSE_LINK_DEGRADED, view->subject,
            "link runs at %g Gb/s, on slower lanes than the %s that its card was made for",
            rate.signal_gbps, chip->generation);
    row_evidence(context, "rate: %s, on an %s", view->port->rate.value, chip->hca_type);
    row_fix(context,
            "see whether the cables and the switch are rated for %s; if this rate is "
            "meant, say so with --expect rate=%g",
            chip->generation, rate.signal_gbps);
    return true;
}

static void judge_rail(const struct check_context *context, struct rates *rates,
                       const struct port_view *view)
{
    struct arena *arena = context->arena;
    const double gbps = rate_gbps(view);
    const double expected = context->criteria->expect.rate_gbps;
    const struct rdma_port *old = earlier_active_port(context, view);
    const double earlier = old ? port_rate(old).signal_gbps : 0;

    context->judged_expectations[EXPECT_RATE] = true;
    /* Ethernet reports 25 Gb/s as 1X EDR, and is meant to. */
    if (view->fabric == FABRIC_INFINIBAND && port_rate(view->port).lanes == 1)
        report_slow(context, view, RESULT_FAIL, CAUSE_LINK_DEGRADED,
                    arena_printf(arena, "on one lane (1X), where four would give %g", 4 * gbps));
    else if (gbps < expected && !rates->expectation_is_met)
        report_slow(context, view, RESULT_FAIL, CAUSE_LINK_DEGRADED,
                    arena_printf(arena, "expected %g", expected));
    else if (gbps < earlier)
        report_slow(context, view, RESULT_FAIL, CAUSE_BELOW_EXPECTATION,
                    arena_printf(arena, "and ran at %g earlier", earlier));
    else if (judge_among_its_model(context, rates, view) || judge_against_its_chip(context, view))
        return;
    else if (gbps < expected)
        row_info(context, view->subject, "%s; enough other ports run at the expected %g Gb/s",
                 view->port->rate.value, expected);
    else
        row_pass(context, view->subject, "%s", view->port->rate.value);
}

static void run(const struct check_context *context)
{
    struct rates rates = count_rates(context);

    FOR_EACH (view, context->ports) {
        const struct fact_text *rate = &view->port->rate;

        if (!device_rate_is_real(view->device))
            row_skip(context, view->subject, "this kind of device reports a made-up rate");
        else if (!port_is_up(view))
            row_skip(context, view->subject, "the port is not active");
        else if (rate_gbps(view) <= 0)
            row_unknown(context, view->subject, "the rate",
                        KNOWN(*rate) ? FACT_UNREADABLE : rate->presence);
        else if (port_is_rail(view))
            judge_rail(context, &rates, view);
        else
            row_info(context, view->subject, "%s; the rate of this %s port is not judged",
                     rate->value, port_role_names[view->role]);
    }
}

const struct check link_rate_check = {
    .name = "link-rate",
    .set = SET_PORT,
    .title = "each link runs at its full width and speed",
    .explanation =
        {
            .meaning =
                "Fails for a fabric link on one InfiniBand lane, under --expect rate=, slower than "
                "at "
                "--baseline, or slower than most ports of its model, unless it is on another "
                "fabric or the other hosts have the same.",
            .usual_causes = "A damaged or badly seated cable, a cable of an older generation, or a "
                            "switch port that is split or held to a lower speed.",
            .next_step = "Reseat the cable, then try another, and another switch port.",
        },
    .rules = "Lanes of an older generation than the card's are INFO. Software devices, eRDMA and "
             "EFA report a rate that means nothing, so they are SKIP.",
    .run = run,
};
