/* What uet_ping's cells show beside their latency: a largest packet, and pings that were lost. */
#include "core/model/uet_ping.h"
#include "diagnose/matrix/readers.h"

#include <inttypes.h>

#define MOST_CELLS_SHOWN 3

static enum ip_family family_of(const struct cell *cell)
{
    struct ip_address address;

    ip_parse(cell->from->address, &address);
    return address.family;
}

static uint32_t full_packet_bytes(const struct cell *cell)
{
    return UET_LEAST_PAYLOAD_BYTES + uet_overhead_bytes(family_of(cell));
}

static bool is_cut_short(const struct cell *cell)
{
    const struct probe_method *method = &cell->measurement.method;

    return method->largest_packet_bytes < uet_ping_fit(family_of(cell), method->mtu_bytes);
}

static const struct cell *cell_of(const struct symptom *symptom)
{
    return symptom->traffic.items->cell;
}

static struct account describe_limit(const struct diagnosis *diagnosis, const struct fault *fault)
{
    struct arena *arena = diagnosis->arena;
    const struct cell *first = cell_of(fault->first);
    const uint32_t largest = first->measurement.method.largest_packet_bytes;
    struct account account = {.summary =
                                  arena_printf(arena, "pings above %u bytes get no answer %s",
                                               largest, words_place(diagnosis, &fault->place))};

    for (size_t i = 0; i < fault->symptoms.count && i < MOST_CELLS_SHOWN; i++) {
        const struct cell *cell = cell_of(fault->symptoms.items[i]);

        account_say(arena, &account, "%s: IP packets of up to %u bytes are answered; the MTU is %u",
                    words_cell(arena, cell), cell->measurement.method.largest_packet_bytes,
                    cell->measurement.method.mtu_bytes);
    }
    if (uet_reference_drops_length(family_of(first), largest + 1))
        account_say(arena, &account,
                    "the next 36 lengths were not tried, since the reference stack drops them");
    account_say(arena, &account,
                fault->first->result == RESULT_FAIL
                    ? "UET does not fragment, and its smallest full packet has %u bytes"
                    : "the limit may be the endpoint's own, and uprot's packets of %u bytes pass",
                full_packet_bytes(first));
    account_reason(diagnosis, &account, &fault->place);
    account_number(arena, &account, "largest_packet_bytes", largest);
    ADVISE(arena, &account, SAY(UET_PATH_MTU_FIX));
    return account;
}

static struct account describe_loss(const struct diagnosis *diagnosis, const struct fault *fault)
{
    struct arena *arena = diagnosis->arena;
    struct account account = {.summary = arena_printf(arena, "some pings get no answer %s",
                                                      words_place(diagnosis, &fault->place))};

    for (size_t i = 0; i < fault->symptoms.count && i < MOST_CELLS_SHOWN; i++) {
        const struct cell *cell = cell_of(fault->symptoms.items[i]);
        const struct measurement *measured = &cell->measurement;

        account_say(arena, &account, "%s: %u of %" PRIu64 " were lost, and later ones answered",
                    words_cell(arena, cell), measured->method.lost,
                    measured->iterations + measured->method.lost);
    }
    account_say(arena, &account,
                "the network lost them, or a busy application had no room for them");
    ADVISE(arena, &account,
           SAY("ping again while the application is quiet, and read the drop counters of {host} "
               "and of its switch port:"),
           RUN("ip -s link show {netdev}"));
    return account;
}

static void read_kind(const struct cell_index *matrix, enum cause cause)
{
    static const struct symptom_type limit_type = {.describe = describe_limit};
    static const struct symptom_type loss_type = {.describe = describe_loss};
    struct witnesses *witnesses = ARENA_NEW(matrix->scratch, struct witnesses);
    const bool limit = cause == CAUSE_PATH_MTU;

    for (size_t i = 0; i < matrix->cell_count; i++) {
        struct cell *cell = &matrix->cells[i];
        const struct probe_method *method = &cell->measurement.method;

        if (cell->error || !method->largest_packet_bytes)
            continue;
        if (limit ? !is_cut_short(cell) : !method->lost) {
            *LIST_ADD(matrix->scratch, &witnesses->passed) = traffic_of(cell);
            continue;
        }
        struct symptom *symptom = matrix_add_symptom(matrix, cause, i);
        const bool stops_uet = limit && method->largest_packet_bytes < full_packet_bytes(cell);

        symptom->result = stops_uet ? RESULT_FAIL : RESULT_INFO;
        symptom->fails_cells = stops_uet;
        symptom->kind = test_names[cell->test];
        symptom->type = limit ? &limit_type : &loss_type;
        symptom->witnesses = witnesses;
    }
}

void read_pings(const struct cell_index *matrix)
{
    read_kind(matrix, CAUSE_PATH_MTU);
    read_kind(matrix, CAUSE_PACKET_LOSS);
}
