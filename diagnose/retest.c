#include "diagnose/retest.h"

#include "checks/registry.h"
#include "core/base/hostrange.h"
#include "core/base/units.h"
#include "diagnose/wording.h"

/* Among fewer hosts a figure may cease to stand out, so it must also have become this much better.
 */
#define LEAST_GAIN 1.1
#define STEP_PREFIX "the step "

static struct tested_end end_at(struct arena *arena, const struct endpoint *endpoint)
{
    return (struct tested_end){endpoint->host,
                               endpoint->device ? endpoint_port_label(arena, endpoint) : NULL};
}

static struct failed_test test_of_row(struct arena *arena, const struct check_row *row)
{
    return (struct failed_test){arena_printf(arena, "the check %s", row->check),
                                .from = {row->host, row->subject}};
}

static struct failed_test test_of_step(struct arena *arena, const char *step,
                                       const struct traffic *traffic)
{
    return (struct failed_test){
        arena_printf(arena, STEP_PREFIX "%s", step), end_at(arena, traffic->from),
        .to = traffic->to ? end_at(arena, traffic->to) : (struct tested_end){0}};
}

static struct failed_test test_of_cell(struct arena *arena, const struct report *report,
                                       const struct cell *cell)
{
    const char *name = words_table(arena, cell->test, cell->size_bytes);
    const struct measurement *measurement = cell->alone ?: &cell->measurement;

    if (cell->workload)
        name = arena_printf(arena, "%s in '%s'%s", name,
                            workload_name(&report->workloads.items[cell->workload - 1]),
                            cell->concurrent ? ", all at once" : "");
    return (struct failed_test){name, end_at(arena, cell->from), end_at(arena, cell->to),
                                test_is_bandwidth(cell->test)
                                    ? measurement->bandwidth_gbps
                                    : latency_typical_us(&measurement->latency_us)};
}

static void add_traffic_tests(struct arena *arena, const struct report *report,
                              const struct symptom *symptom, struct failed_test_list *tests)
{
    FOR_EACH (traffic, &symptom->traffic)
        *LIST_ADD(arena, tests) = traffic->cell ? test_of_cell(arena, report, traffic->cell)
                                                : test_of_step(arena, symptom->step, traffic);
}

static struct failed_test_list tests_of(struct arena *arena, const struct report *report,
                                        const struct symptom *symptom)
{
    struct failed_test_list tests = {0};

    FOR_EACH (old, &symptom->supersedes) {
        FOR_EACH (each, &(*old)->symptoms)
            add_traffic_tests(arena, report, *each, &tests);
    }
    if (symptom->test)
        LIST_ADD(arena, &tests)->name = symptom->test;
    else if (symptom->row)
        *LIST_ADD(arena, &tests) = test_of_row(arena, symptom->row);
    else if (symptom->step && symptom->traffic.count == 0)
        *LIST_ADD(arena, &tests) =
            test_of_step(arena, symptom->step,
                         &(struct traffic){.from = &(struct endpoint){.host = symptom->site.host}});
    add_traffic_tests(arena, report, symptom, &tests);
    return tests;
}

static const char *key_of(struct arena *arena, const char *name, struct tested_end from,
                          struct tested_end to)
{
    return arena_printf(arena, "%s\n%s\n%s\n%s\n%s", name, from.host ?: "", from.subject ?: "",
                        to.host ?: "", to.subject ?: "");
}

static struct map set_of(struct arena *arena, const struct text_list *names)
{
    struct map set = {0};

    FOR_EACH (name, names)
        map_add(arena, &set, *name, 0);
    return set;
}

/* A host that is blamed failed with any peer, so any peer will do to clear it. */
static void forget_peer(struct failed_test *test, const struct map *blamed)
{
    const bool from = map_find(blamed, test->from.host, NULL);

    if (from != map_find(blamed, test->to.host, NULL))
        *(from ? &test->to : &test->from) = (struct tested_end){0};
}

static void list_tests(struct diagnosis *diagnosis, const struct fault *fault,
                       struct earlier_finding *earlier)
{
    struct arena *scratch = diagnosis->scratch;
    struct map blamed = {0};
    struct map seen = {0};

    FOR_EACH (site, &fault->sites)
        map_add(scratch, &blamed, site->host, 0);
    FOR_EACH (symptom, &fault->symptoms) {
        struct failed_test_list tests = tests_of(diagnosis->arena, diagnosis->report, *symptom);

        FOR_EACH (test, &tests) {
            const size_t fresh = earlier->tests.count;

            if (earlier->finding.placed)
                forget_peer(test, &blamed);
            /* Lost packets leave the median as it was. */
            if (cause_has((*symptom)->cause, IS_DEMANDED) || (*symptom)->cause == CAUSE_PACKET_LOSS)
                test->figure = 0;
            if (map_add(scratch, &seen, key_of(scratch, test->name, test->from, test->to), fresh) ==
                fresh)
                *LIST_ADD(diagnosis->arena, &earlier->tests) = *test;
        }
    }
}

static const char *list_failures(struct diagnosis *diagnosis, void *state)
{
    struct report *report = diagnosis->report;
    struct earlier_finding_list failures = {0};

    (void)state;
    FOR_EACH (finding, &report->findings) {
        if (finding->result == RESULT_FAIL)
            LIST_ADD(diagnosis->arena, &failures)->finding = *finding;
    }
    /* The findings that failed come first, so the two lists agree in their indexes. */
    FOR_EACH (fault, &diagnosis->faults) {
        if (failures.items && (*fault)->finding < failures.count)
            list_tests(diagnosis, *fault, &failures.items[(*fault)->finding]);
    }
    FOR_EACH (earlier, &report->retest) {
        if (earlier->status == RETEST_NOT_TESTED)
            *LIST_ADD(diagnosis->arena, &failures) = *earlier;
    }
    report->retest = failures;
    return NULL;
}

const struct reader failure_lister = {.sum_up = list_failures};

/* What this run has to say on one test that failed earlier. */
struct outcome {
    const struct failed_test *test;
    bool passed;
    bool no_better;
    struct fault_list faults; /* those that it fails by */
};

struct comparison {
    struct diagnosis *diagnosis;
    struct map indexes; /* by key_of() */
    struct LIST_OF(struct outcome) outcomes;
    struct map whole_hosts; /* the keys of the rows that passed, and name no subject */
};

struct outcome_pointers LIST_OF(struct outcome *);

static struct outcome *outcome_of(struct comparison *comparison, const struct failed_test *test)
{
    struct arena *scratch = comparison->diagnosis->scratch;
    const size_t fresh = comparison->outcomes.count;
    const size_t index = map_add(scratch, &comparison->indexes,
                                 key_of(scratch, test->name, test->from, test->to), fresh);

    if (index == fresh)
        LIST_ADD(scratch, &comparison->outcomes)->test = test;
    return &comparison->outcomes.items[index];
}

/* The earlier tests that this one repeats: on these very ports, on these hosts, or with any peer.
 */
static struct outcome_pointers repeated_by(struct arena *arena, const struct comparison *comparison,
                                           const struct failed_test *now)
{
    const struct tested_end froms[] = {now->from, {.host = now->from.host}, {0}};
    const struct tested_end tos[] = {now->to, {.host = now->to.host}, {0}};
    const bool one_host =
        now->from.host && text_equal(now->from.host, now->to.host); /* which is not its own peer */
    struct outcome_pointers found = {0};
    size_t index = 0;

    FOR_EACH_IN_ARRAY (from, froms) {
        FOR_EACH_IN_ARRAY (to, tos) {
            if ((!one_host || (from->host && to->host)) &&
                map_find(&comparison->indexes, key_of(arena, now->name, *from, *to), &index))
                *LIST_ADD(arena, &found) = &comparison->outcomes.items[index];
        }
    }
    return found;
}

static void note_pass(struct arena *arena, const struct comparison *comparison,
                      struct failed_test now, bool more_is_better)
{
    const struct outcome_pointers repeated = repeated_by(arena, comparison, &now);

    FOR_EACH (each, &repeated) {
        const double was = (*each)->test->figure;
        const bool better = was == 0 || (more_is_better ? now.figure >= was * LEAST_GAIN
                                                        : now.figure * LEAST_GAIN <= was);

        *(better ? &(*each)->passed : &(*each)->no_better) = true;
    }
    arena_free(arena);
}

static void note_passes(struct comparison *comparison)
{
    struct arena *scratch = comparison->diagnosis->scratch;
    const struct report *report = comparison->diagnosis->report;
    struct arena arena = {0};

    FOR_EACH (row, &report->checks) {
        if (row->result != RESULT_PASS && (row->result != RESULT_INFO || row->waived))
            continue;
        const struct failed_test now = test_of_row(&arena, row);

        if (!row->subject)
            map_add(scratch, &comparison->whole_hosts, key_of(&arena, now.name, now.from, now.to),
                    0);
        note_pass(&arena, comparison, now, false);
    }
    FOR_EACH (host, &report->hosts) {
        const struct check_row login = {.host = host->name, .check = FAILURE_ROW_CHECK};

        if (host->facts && host->failure.cause == CAUSE_NONE)
            note_pass(&arena, comparison, test_of_row(&arena, &login), false);
    }
    FOR_EACH (name, &comparison->diagnosis->passed_tests)
        note_pass(&arena, comparison, (struct failed_test){.name = *name}, false);
    FOR_EACH (pass, &comparison->diagnosis->passed_steps)
        note_pass(&arena, comparison, test_of_step(&arena, pass->step, &pass->traffic), false);
    FOR_EACH (cell, &report->cells) {
        if (cell->result == RESULT_PASS)
            note_pass(&arena, comparison, test_of_cell(&arena, report, cell),
                      test_is_bandwidth(cell->test));
    }
}

static void note_failures(const struct comparison *comparison, struct fault *fault)
{
    struct arena arena = {0};

    FOR_EACH (symptom, &fault->symptoms) {
        const struct failed_test_list tests =
            tests_of(&arena, comparison->diagnosis->report, *symptom);

        FOR_EACH (test, &tests) {
            const struct outcome_pointers repeated = repeated_by(&arena, comparison, test);

            FOR_EACH (each, &repeated) {
                struct fault_list *faults = &(*each)->faults;

                if (faults->count == 0 || faults->items[faults->count - 1] != fault)
                    *LIST_ADD(comparison->diagnosis->scratch, faults) = fault;
            }
        }
        arena_free(&arena);
    }
}

/* A check that finds nothing amiss with any port or variable says so once, for the whole host. */
static bool passed_for_host(const struct comparison *comparison, const struct failed_test *test)
{
    struct arena *scratch = comparison->diagnosis->scratch;
    const struct tested_end nowhere = {0};

    return !test->to.host && map_find(&comparison->whole_hosts,
                                      key_of(scratch, test->name,
                                             (struct tested_end){.host = test->from.host}, nowhere),
                                      NULL);
}

/* A test may fail anew through the fault of the peer that was taken for healthy. */
static const struct fault *fault_at(const struct fault_list *faults, const struct map *hosts)
{
    FOR_EACH (fault, faults) {
        FOR_EACH (site, &(*fault)->sites) {
            if (map_find(hosts, site->host, NULL))
                return *fault;
        }
        if ((*fault)->sites.count == 0)
            return *fault;
    }
    return NULL;
}

static const char *end_text(struct arena *arena, const char *word, const struct tested_end *end)
{
    return end->host ? arena_printf(arena, " %s %s%s%s", word, end->host, end->subject ? " " : "",
                                    end->subject ?: "")
                     : "";
}

static const char *why_untested(const struct diagnosis *diagnosis, const struct outcome *outcome)
{
    struct arena *arena = diagnosis->arena;
    const struct failed_test *test = outcome->test;
    const char *const names[] = {test->from.host, test->to.host};

    FOR_EACH_IN_ARRAY (name, names) {
        const struct host *host = report_host(diagnosis->report, *name);

        if (*name && (!host || host->failure.cause != CAUSE_NONE))
            return arena_printf(arena, host ? "%s was not reached" : "%s was not among the hosts",
                                *name);
    }
    return arena_printf(arena, "%s%s%s %s", test->name,
                        end_text(arena, test->to.host ? "from" : "on", &test->from),
                        end_text(arena, "to", &test->to),
                        outcome->no_better ? "no longer stands out, but is no better than it was"
                                           : "did not run, or another fault stopped it");
}

static void judge(struct comparison *comparison, struct earlier_finding *earlier)
{
    struct diagnosis *diagnosis = comparison->diagnosis;
    struct arena *arena = diagnosis->arena;
    const struct map hosts = set_of(diagnosis->scratch, &earlier->finding.hosts);
    const struct outcome *untested = NULL;
    struct text_list names = {0};

    FOR_EACH (test, &earlier->tests) {
        const struct outcome *outcome = outcome_of(comparison, test);
        const struct fault *fault = fault_at(&outcome->faults, &hosts);

        if (fault) {
            const struct finding *now = &diagnosis->report->findings.items[fault->finding];

            earlier->status = RETEST_STILL_THERE;
            earlier->reason =
                arena_printf(arena, "%s still fails%s%s%s%s%s", test->name,
                             now->hosts.count ? " on " : "", hostrange_fold(arena, &now->hosts),
                             now->cause != earlier->finding.cause ? ", now as " : "",
                             now->cause != earlier->finding.cause ? cause_names[now->cause] : "",
                             fault->excuse ? " (waived)" : "");
            return;
        }
        if (!outcome->passed && !passed_for_host(comparison, test))
            untested = untested ?: outcome;
        text_list_add_unique(diagnosis->scratch, &names, test->name);
    }
    earlier->status = untested || names.count == 0 ? RETEST_NOT_TESTED : RETEST_FIXED;
    if (untested)
        earlier->reason = why_untested(diagnosis, untested);
    else if (names.count == 0)
        earlier->reason = "no test can show it by itself; repeat the whole run";
    else
        earlier->reason = arena_printf(arena, "%s now %s", words_few(arena, names),
                                       names.count == 1 ? "passes" : "pass");
}

static const char *sum_up_retest(struct diagnosis *diagnosis, void *state)
{
    struct report *report = diagnosis->report;
    struct comparison comparison = {.diagnosis = diagnosis};

    (void)state;
    if (report->retest.count == 0)
        return NULL;
    FOR_EACH (earlier, &report->retest) {
        FOR_EACH (test, &earlier->tests)
            outcome_of(&comparison, test);
    }
    note_passes(&comparison);
    FOR_EACH (fault, &diagnosis->faults) {
        if ((*fault)->first->result == RESULT_FAIL)
            note_failures(&comparison, *fault);
    }
    FOR_EACH (earlier, &report->retest)
        judge(&comparison, earlier);
    *LIST_ADD(diagnosis->arena, &report->untested) = "what had passed before";
    const size_t untested = retest_count(report, RETEST_NOT_TESTED);

    return untested ? arena_printf(diagnosis->arena, "%s could not be tested again",
                                   units_count(diagnosis->arena, untested, "finding"))
                    : NULL;
}

const struct reader retest_reader = {.sum_up = sum_up_retest};

bool retest_names_pair(const struct report *report, const char *from, const char *to)
{
    FOR_EACH (earlier, &report->retest) {
        FOR_EACH (test, &earlier->tests) {
            if (text_starts_with(test->name, STEP_PREFIX) &&
                text_equal(test->from.host ?: from, from) && text_equal(test->to.host ?: to, to))
                return true;
        }
    }
    return false;
}
