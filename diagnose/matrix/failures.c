/* Failed cells. A cause is named only where an error proves it; -t finds the others. */
#include "core/base/units.h"
#include "core/model/uet_wire.h"
#include "core/model/wc_status.h"
#include "diagnose/capture/troubles.h"
#include "diagnose/matrix/readers.h"

#include <errno.h>
#include <infiniband/verbs.h>

#define MOST_ERRORS_SHOWN 3

static enum cause cause_of(const struct probe_error *error)
{
    if (error->cause != CAUSE_NONE)
        return error->cause;
    if (error->stage == STAGE_VERIFY)
        return CAUSE_DATA_CORRUPTION;
    if (error->stage == STAGE_PREPARE && text_contains(error->message, "memlock"))
        return CAUSE_MEMLOCK;
    return CAUSE_UNKNOWN;
}

static const char *causes_that_fit(const struct cell *cell)
{
    const struct probe_error *error = cell->error;
    const bool lost = error->status.given ? error->status.value == IBV_WC_RETRY_EXC_ERR
                                          : error->code == ETIMEDOUT;

    if (error->stage == STAGE_CONNECT && !error->status.given)
        return "no-route, duplicate-address, or a firewall";
    if (error->stage != STAGE_RUN && error->stage != STAGE_CONNECT)
        return NULL;
    if (!lost)
        return error->status.given ? "size-limit, kernel-fault" : NULL;
    if (!cell_is_rdma(cell) || cell->from->fabric == FABRIC_IWARP)
        return "no-route, path-mtu, packet-loss, or a stalled host";
    if (test_has(cell->test, TEST_NEEDS_RU))
        return "uet-filtered, no-route, mtu-mismatch, path-mtu, packet-loss, or a stalled program";
    if (cell->from->fabric == FABRIC_INFINIBAND)
        return "bad-path, size-limit, packet-loss, a partition, or a stalled host";
    return "no-route, rdma-filtered, bad-path, path-mtu, size-limit, load-limit, packet-loss, or a "
           "stalled host";
}

/* The receiver's log proves it where it has one. Without that, the size alone is a suspicion. */
static bool size_may_be_rejected(const struct cell *cell)
{
    struct ip_address address;

    return test_has(cell->test, TEST_NEEDS_RU) && cell->error->stage == STAGE_RUN &&
           ip_parse(cell->to->address, &address) &&
           uet_reference_drops_length(address.family, cell->size_bytes + UET_IPV4_OVERHEAD_BYTES);
}

static const char *describe_error(struct arena *arena, const struct cell *cell)
{
    const struct probe_error *error = cell->error;
    const struct wc_status *status =
        error->status.given ? wc_status_by_number(error->status.value) : NULL;
    const char *text = error->message;

    if (status && !text_contains(text, status->text))
        text = arena_printf(arena, "%s: status %u, %s", text, status->number, status->text);
    if (error->vendor_err.given && error->vendor_err.value && !text_contains(text, "vendor"))
        text = arena_printf(arena, "%s, vendor code %#x", text, error->vendor_err.value);
    return words_about(arena, error->stage == STAGE_PLAN ? NULL : words_cell(arena, cell), text);
}

static bool fail_alike(const struct probe_error *a, const struct probe_error *b)
{
    return a->stage == b->stage && a->code == b->code && a->status.value == b->status.value;
}

static void add_errors(const struct diagnosis *diagnosis, const struct fault *fault,
                       struct account *account)
{
    const struct probe_error *shown[MOST_ERRORS_SHOWN];
    const struct cell *before = NULL;
    struct text_list tables = {0};
    size_t count = 0;

    FOR_EACH (symptom, &fault->symptoms) {
        const struct cell *cell = (*symptom)->traffic.items->cell;
        bool is_new =
            count < MOST_ERRORS_SHOWN && !text_equal(account->summary, cell->error->message);

        for (size_t i = 0; i < count; i++)
            is_new &= !fail_alike(shown[i], cell->error);
        if (is_new) {
            shown[count++] = cell->error;
            account_say(diagnosis->arena, account, "%s", describe_error(diagnosis->arena, cell));
        }
        if (!before || !cell_same_table(before, cell))
            text_list_add_unique(diagnosis->scratch, &tables,
                                 words_table(diagnosis->scratch, cell->test, cell->size_bytes));
        before = cell;
    }
    account_say(diagnosis->arena, account, "failed in %s", words_few(diagnosis->scratch, tables));
}

static void advise(const struct diagnosis *diagnosis, enum cause cause,
                   const struct probe_error *error, struct account *account)
{
    struct arena *arena = diagnosis->arena;

    if (error->fix.count)
        fix_append(arena, &account->fix, &error->fix, error->host);
    else if (cause == CAUSE_MEMLOCK)
        ADVISE(arena, account,
               SAY("set memlock to unlimited in /etc/security/limits.conf, or "
                   "LimitMEMLOCK=infinity for a service, and log in again"));
    else if (diagnosis->report->observations)
        ADVISE(arena, account,
               SAY("these ports had passed every other step, so see whether it comes back:"),
               UETDIAG("-P write_bw send_lat --repeat 10"));
    else
        ADVISE(arena, account, UETDIAG(error->stage == STAGE_PLAN && error->host ? "-d" : "-t"));
}

static const char *summary_of(const struct diagnosis *diagnosis, const struct fault *fault)
{
    static const char *const openings[CAUSE_COUNT] = {
        [CAUSE_DATA_CORRUPTION] = "data arrives changed",
        [CAUSE_PROGRAM_UNUSABLE] = "the test program fails",
        [CAUSE_UET_SIZE_REJECTED] = "the UET library drops messages of this size",
        [CAUSE_UET_FILTERED] = "UET's packets are dropped",
        [CAUSE_HOST_DRIFT] = "perftest's versions differ",
    };
    struct arena *arena = diagnosis->arena;
    const struct probe_error *error = fault->first->traffic.items->cell->error;
    const char *place = words_place(diagnosis, &fault->place);

    if (openings[fault->first->cause])
        return arena_printf(arena, "%s %s", openings[fault->first->cause], place);
    if (error->stage == STAGE_PLAN && error->host && fault->place.nodes.count == 1)
        return error->message;
    return arena_printf(arena, "%s failed %s", units_count(arena, fault->symptoms.count, "cell"),
                        place);
}

static struct account describe(const struct diagnosis *diagnosis, const struct fault *fault)
{
    struct arena *arena = diagnosis->arena;
    const enum cause cause = fault->first->cause;
    const struct cell *first = fault->first->traffic.items->cell;
    const char *fitting = cause == CAUSE_UNKNOWN ? causes_that_fit(first) : NULL;
    struct account account = {.summary = summary_of(diagnosis, fault)};

    add_errors(diagnosis, fault, &account);
    /* The reasoning speaks of cables and switches, which software has nothing to do with. */
    if (cause != CAUSE_HOST_DRIFT && cause != CAUSE_UET_SIZE_REJECTED)
        account_reason(diagnosis, &account, &fault->place);
    if (fitting) {
        account_say(arena, &account, "causes that fit: %s", fitting);
        account_hint_at_swap(diagnosis, &account, &fault->place);
    }
    if (cause == CAUSE_UNKNOWN && size_may_be_rejected(first)) {
        account_say(arena, &account, "the size fits uet-size-rejected: " UET_SIZE_RULE);
        ADVISE(arena, &account, SAY("try another size, such as -s 256; if that fails too:"));
    }
    advise(diagnosis, cause, first->error, &account);
    account_number(arena, &account, "failed_cells", (double)fault->symptoms.count);
    if (first->error->status.given)
        account_number(arena, &account, "status", first->error->status.value);
    if (first->error->vendor_err.given)
        account_number(arena, &account, "vendor_err", first->error->vendor_err.value);
    return account;
}

static void add_contention(const struct cell_index *matrix, const struct index_list *cells)
{
    struct arena *arena = matrix->diagnosis->arena;
    struct symptom *symptom = matrix_add_placed(matrix, CAUSE_LOAD_LIMIT, (struct place){0}, cells);
    struct account *account = &symptom->account;

    symptom->fails_cells = true;
    account->summary = arena_printf(arena, "%s failed among the others, and worked without them",
                                    units_count(arena, cells->count, "flow"));
    for (size_t i = 0; i < cells->count && i < MOST_ERRORS_SHOWN; i++) {
        const struct cell *cell = &matrix->cells[cells->items[i]];

        account_say(arena, account, "%s: %s; alone it had %s", words_cell(arena, cell),
                    cell->error->message,
                    words_figure(arena, cell->test, figure_of(cell->test, cell->alone)));
    }
    account_say(arena, account,
                "so the network loses or starves flows that contend, and no host is blamed");
    account_number(arena, account, "flows", (double)cells->count);
    ADVISE(arena, account,
           SAY("check flow and congestion control (PFC, ECN) on the switches, and that --tos names "
               "the class that has them"));
}

/* All tables count as one: a fault that drops one queue pair in four spoils a few cells of each. */
static const struct witnesses *measured_cells(const struct cell_index *matrix)
{
    struct witnesses *witnesses = ARENA_NEW(matrix->scratch, struct witnesses);

    for (size_t i = 0; i < matrix->cell_count; i++) {
        if (cell_measured(&matrix->cells[i]) && !matrix->cells[i].error)
            *LIST_ADD(matrix->scratch, &witnesses->passed) = traffic_of(&matrix->cells[i]);
    }
    return witnesses;
}

/* A host refuses a CPU, a queue's size or an address that was mistyped just as it would if broken.
 */
static bool may_be_a_slip(const struct probe_error *error)
{
    return cause_of(error) == CAUSE_UNKNOWN &&
           (error->code == EADDRNOTAVAIL ||
            (error->stage == STAGE_PREPARE && error->code == EINVAL));
}

void read_failures(const struct cell_index *matrix)
{
    static const struct symptom_type type = {.describe = describe};
    const struct witnesses *witnesses = NULL;
    struct index_list contended = {0};

    for (size_t i = 0; i < matrix->cell_count; i++) {
        const struct cell *cell = &matrix->cells[i];

        if (!cell->error || cell->result != RESULT_FAIL || packets_explain(matrix->scratch, cell))
            continue;
        if (cell->concurrent && cell->alone) {
            *LIST_ADD(matrix->scratch, &contended) = i;
            continue;
        }
        struct symptom *symptom = matrix_add_symptom(matrix, cause_of(cell->error), i);

        witnesses = witnesses ?: measured_cells(matrix);
        symptom->type = &type;
        symptom->witnesses = witnesses;
        symptom->either_host = may_be_a_slip(cell->error);
        symptom_stopped_by(symptom, cell->error);
    }
    if (contended.count > 0)
        add_contention(matrix, &contended);
}
