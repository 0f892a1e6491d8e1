/* Reads UET's packets: those of --pcap's files, and those that -t watched while a test failed. */
#include "core/base/units.h"
#include "core/model/search.h"
#include "diagnose/capture/words.h"
#include "diagnose/diagnose.h"
#include "diagnose/wording.h"

#include <inttypes.h>

#define MOST_PAIRS_CITED 4

/* Two addresses, with the gravest that any file shows of each kind of trouble. */
struct pair_troubles {
    const struct talk *talk;
    struct trouble_list troubles;
    bool delivers;
};

struct pair_list LIST_OF(struct pair_troubles);

static const struct trouble *trouble_of(const struct symptom *symptom)
{
    return symptom->evidence;
}

static struct account describe(const struct diagnosis *diagnosis, const struct fault *fault)
{
    struct arena *arena = diagnosis->arena;
    const struct trouble *first = trouble_of(fault->first);
    const struct trouble_info *info = &trouble_infos[first->kind];
    const size_t count = fault->symptoms.count;
    struct account account = {.summary = trouble_summary(arena, first)};

    if (count > 1) {
        account.summary =
            arena_printf(arena, "%s %s", info->heading, words_place(diagnosis, &fault->place));
        for (size_t i = 0; i < count && i < MOST_PAIRS_CITED; i++)
            *LIST_ADD(arena, &account.evidence) =
                trouble_summary(arena, trouble_of(fault->symptoms.items[i]));
    }
    if (count > MOST_PAIRS_CITED)
        account_say(arena, &account, "and likewise %s",
                    units_count(arena, count - MOST_PAIRS_CITED, "more pair"));
    trouble_cite(arena, first, &account);
    if (info->is_of_path && (count > 1 || fault->place.kind == PLACE_HOST))
        account_reason(diagnosis, &account, &fault->place);
    account_number(arena, &account, "pairs", (double)count);
    /* Under -t, the check that follows every fix is that run. */
    for (const struct advice *step = info->advice; step->text; step++) {
        if (step->kind != ADVICE_UETDIAG || diagnosis->report->captures)
            *LIST_ADD(arena, &account.advice) = *step;
    }
    return account;
}

static struct symptom *add_symptom(struct diagnosis *diagnosis, const struct trouble *trouble,
                                   const struct witnesses *witnesses)
{
    static const struct symptom_type type = {.describe = describe};
    const struct trouble_info *info = &trouble_infos[trouble->kind];
    struct symptom *symptom = symptom_add(diagnosis->scratch, &diagnosis->symptoms, info->cause);

    symptom->result = info->result;
    symptom->kind = info->heading;
    symptom->type = &type;
    symptom->evidence = trouble;
    symptom->witnesses = info->is_of_path ? witnesses : NULL;
    *LIST_ADD(diagnosis->scratch, &symptom->traffic) =
        (struct traffic){.from = trouble->way->from, .to = trouble->way->to};
    text_list_add(diagnosis->arena, &symptom->as_consequence, "on the wire, %s",
                  trouble_summary(diagnosis->scratch, trouble));
    return symptom;
}

static bool delivers(const struct capture_flow *flow)
{
    return flow->answered || flow->confirmed || flow->pings_answered;
}

/* One fault looks different from different points, so these kinds give way to each other. */
static bool is_about_delivery(enum trouble_kind kind)
{
    return trouble_is_stuck(kind) || kind == TROUBLE_LOSS || kind == TROUBLE_LIGHT_LOSS;
}

static void merge(struct arena *arena, struct trouble_list *troubles, const struct trouble *more)
{
    struct trouble *like = FIRST_OF(known, troubles,
                                    known->kind == more->kind || (is_about_delivery(known->kind) &&
                                                                  is_about_delivery(more->kind)));

    if (!like)
        *LIST_ADD(arena, troubles) = *more;
    else if (more->kind < like->kind || (more->kind == like->kind && more->count > like->count))
        *like = *more;
}

static struct pair_list pairs_in_files(struct diagnosis *diagnosis)
{
    struct arena *scratch = diagnosis->scratch;
    const struct talk_list talks = talks_in_files(scratch, diagnosis->report->captures);
    struct pair_list pairs = {0};
    struct map known = {0};

    FOR_EACH (each, &talks) {
        const struct talk *talk = *each;
        const size_t index = map_add(scratch, &known, talk->key, pairs.count);
        struct pair_troubles *pair =
            index < pairs.count ? &pairs.items[index] : LIST_ADD(scratch, &pairs);
        const struct trouble_list troubles = troubles_of(scratch, talk);

        pair->talk = talk;
        pair->delivers |= delivers(talk->ways[0].flow) || delivers(talk->ways[1].flow);
        FOR_EACH (trouble, &troubles)
            merge(scratch, &pair->troubles, trouble);
    }
    return pairs;
}

static struct pair_list *read_files(struct diagnosis *diagnosis)
{
    struct pair_list *pairs = ARENA_NEW(diagnosis->scratch, struct pair_list);
    struct witnesses *witnesses = ARENA_NEW(diagnosis->scratch, struct witnesses);

    *pairs = pairs_in_files(diagnosis);
    FOR_EACH (pair, pairs) {
        FOR_EACH (trouble, &pair->troubles)
            add_symptom(diagnosis, trouble, witnesses);
        if (pair->delivers && !ANY_OF(trouble, &pair->troubles, is_about_delivery(trouble->kind)))
            *LIST_ADD(diagnosis->scratch, &witnesses->passed) =
                (struct traffic){.from = pair->talk->ways->from, .to = pair->talk->ways->to};
    }
    return pairs;
}

/* The matrix's reader leaves out the cells that their packets explain. */
static void read_watched_cells(struct diagnosis *diagnosis)
{
    struct arena *scratch = diagnosis->scratch;
    struct witnesses *witnesses = ARENA_NEW(scratch, struct witnesses);

    FOR_EACH (cell, &diagnosis->report->cells) {
        if (test_has(cell->test, TEST_NEEDS_RU) && cell_measured(cell))
            *LIST_ADD(scratch, &witnesses->passed) = (struct traffic){cell->from, cell->to, cell};
        if (cell->result != RESULT_FAIL || !packets_explain(scratch, cell))
            continue;
        const struct trouble *trouble = troubles_of(scratch, talk_of_cell(scratch, cell)).items;
        struct symptom *symptom = add_symptom(diagnosis, trouble, witnesses);

        symptom->traffic.items[0] = (struct traffic){cell->from, cell->to, cell};
        symptom->fails_cells = true;
        symptom->stages = AT(STAGE_RUN);
        /* Whatever the ladder found on these hosts says more than a silence. */
        symptom->corroborates =
            trouble->kind == TROUBLE_VANISHED || trouble->kind == TROUBLE_UNANSWERED;
    }
}

static void *read_packets(struct diagnosis *diagnosis)
{
    if (diagnosis->report->observations)
        read_watched_cells(diagnosis);
    return diagnosis->report->captures ? read_files(diagnosis) : NULL;
}

/* What each count of a capture says of the verdict. */
static const struct {
    size_t offset;
    const char *noun;
    const char *untested; /* follows the count; or NULL */
    const char *note;     /* likewise */
} remarks[] = {
#define OF(member) offsetof(struct capture, member)
    {OF(encrypted), "encrypted packet", "", NULL},
    {OF(not_understood), "packet", " on UET's protocol or port that could not be understood", NULL},
    {OF(cut_in_headers), "packet", " cut within the headers (capture with -s 192 or more)", NULL},
    {OF(cut_before_crc), "CRC", " that the snap length cut off", NULL},
    {OF(datagrams), "unreliable datagram", ", which nothing answers", NULL},
    {OF(unjudged), "packet", " of flows beyond the limit (select hosts with tcpdump -r)", NULL},
    {OF(duplicates), "packet", NULL, " came twice, as from two interfaces, and counted once."},
    {OF(missed), "request", NULL, " that the capture lacks got an ACK: it dropped packets itself."},
    {OF(unlisted), "request", " of further flows, beyond that they drew no resend or error", NULL},
#undef OF
};

static uint64_t total_of(const struct capture_files *captures, size_t offset)
{
    uint64_t total = 0;

    FOR_EACH (capture, &captures->files)
        total += *(const uint64_t *)((const char *)capture + offset);
    return total;
}

static void list_gaps(struct diagnosis *diagnosis, const struct pair_list *pairs)
{
    struct report *report = diagnosis->report;
    struct arena *arena = diagnosis->arena;
    uint64_t in_flight = 0;
    uint64_t other_crcs = 0;
    size_t one_sided = 0;

    FOR_EACH_IN_ARRAY (remark, remarks) {
        const uint64_t total = total_of(report->captures, remark->offset);
        const char *count = units_count(arena, total, remark->noun);

        if (total && remark->untested)
            text_list_add(arena, &report->untested, "%s%s", count, remark->untested);
        else if (total)
            report_add_note(report, "%s%s", count, remark->note);
    }
    FOR_EACH (capture, &report->captures->files) {
        FOR_EACH (flow, &capture->flows) {
            in_flight += flow->in_flight;
            other_crcs += flow->other_crcs;
        }
    }
    FOR_EACH (pair, pairs)
        one_sided += !pair->delivers && !pair->troubles.count;
    if (in_flight)
        text_list_add(arena, &report->untested, "%s with no answer in the capture",
                      units_count(arena, in_flight, "request"));
    if (one_sided)
        text_list_add(arena, &report->untested, "%s of which it has no request with its answer",
                      units_count(arena, one_sided, "pair"));
    if (other_crcs)
        text_list_add(arena, &report->untested,
                      "%s, since none before them was right (an adapter may fill them in)",
                      units_count(arena, other_crcs, "CRC"));
    FOR_EACH (unread, &report->captures->unread) {
        report_add_note(report, "Not read to the end: %s.", *unread);
        *LIST_ADD(arena, &report->untested) = *unread;
    }
    *LIST_ADD(arena, &report->untested) =
        "what did not pass the point of capture (-t tests the hosts)";
}

static const char *sum_up_packets(struct diagnosis *diagnosis, void *state)
{
    const struct capture_files *captures = diagnosis->report->captures;
    const struct pair_list *pairs = state;

    if (!captures)
        return NULL;
    list_gaps(diagnosis, pairs);
    /* A folder may hold other files. */
    if (ANY_OF(unread, &captures->unread, !text_contains(*unread, NOT_A_CAPTURE)))
        return "a capture could not be read to its end";
    if (!total_of(captures, offsetof(struct capture, packets)))
        return "the capture has no UET packet (IP protocol 253, or UDP port 4793)";
    if (total_of(captures, offsetof(struct capture, unjudged)))
        return "the capture has too many flows with trouble to judge them all";
    if (pairs->count == 0)
        return "none of the capture's UET packets can be followed";
    return ANY_OF(pair, pairs, pair->delivers) ? NULL
                                               : "the capture has no request with its answer";
}

const struct reader capture_reader = {read_packets, sum_up_packets};
