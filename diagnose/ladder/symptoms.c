/* Writes down what a pair showed. */
#include "core/model/wc_status.h"
#include "diagnose/ladder/climb.h"
#include "diagnose/ladder/post_test.h"

#include <errno.h>
#include <sys/param.h>

/* Length, queue pair operation, EE context and protection errors: the request never left. */
#define LAST_LOCAL_STATUS 4

const char *const verb_plurals[VERB_COUNT] = {
    [VERB_SEND] = "sends",     [VERB_READ] = "RDMA reads",   [VERB_WRITE] = "RDMA writes",
    [VERB_ATOMIC] = "atomics", [VERB_UD_SEND] = "datagrams", [VERB_TCP] = "TCP segments",
};

const char *pair_text(struct arena *arena, const struct pair *pair)
{
    return arena_printf(arena, "%s to %s", nic_text(arena, &pair->log->from),
                        pair_is_loopback(pair) ? "itself" : nic_text(arena, &pair->log->to));
}

const char *failure_text(struct arena *arena, const struct attempt *attempt)
{
    const struct probe_error *error = attempt->result.error;

    if (!error)
        return "no reason was recorded";
    if (!error->status.given || attempt->trial.libfabric) /* which tells no vendor code */
        return error->message;
    return arena_printf(arena, "status %u (%s), vendor code 0x%x", error->status.value,
                        wc_status_text(error->status.value), error->vendor_err.value);
}

struct tally tally_of(const struct observation *observation, enum verb verb, enum carrier carrier)
{
    struct tally sum = {.fastest_ns = UINT64_MAX};

    FOR_EACH (attempt, &observation->attempts) {
        if (attempt->trial.verb != verb || attempt->trial.carrier != carrier)
            continue;
        if (delivered(attempt)) {
            sum.passed++;
            sum.fastest_ns = MIN(sum.fastest_ns, attempt->result.elapsed_ns);
        } else if (!failed(attempt)) {
            sum.untried = attempt;
        } else if (sum.failed++ == 0) {
            sum.failure = attempt;
        }
    }
    return sum;
}

static struct traffic failing_way(const struct symptom *symptom)
{
    const struct pair_failure *failure = symptom_failure(symptom);

    return pair_traffic(failure->lost ?: failure->pair);
}

/* Unlike a cell, a trial shows which way its traffic fails. */
static const char *where_text(const struct diagnosis *diagnosis, const struct fault *fault)
{
    struct arena *arena = diagnosis->arena;
    const struct traffic first = failing_way(fault->first);
    bool from = false;
    bool to = false;
    bool one_way = !endpoint_same(first.from, first.to);

    FOR_EACH (symptom, &fault->symptoms) {
        const struct traffic traffic = failing_way(*symptom);

        from |= text_equal(traffic.from->host, fault->sites.items->host);
        to |= text_equal(traffic.to->host, fault->sites.items->host);
        one_way &= endpoint_same(traffic.from, first.from) && endpoint_same(traffic.to, first.to);
    }
    if (one_way)
        return arena_printf(arena, "from %s to %s", nic_text(arena, first.from),
                            nic_text(arena, first.to));
    if (fault->place.kind != PLACE_HOST || endpoint_same(first.from, first.to))
        return words_place(diagnosis, &fault->place);
    return arena_printf(arena, "%s %s",
                        from == to ? "to and from"
                        : from     ? "from"
                                   : "to",
                        words_hosts(diagnosis, &fault->place.nodes));
}

static struct account describe(const struct diagnosis *diagnosis, const struct fault *fault)
{
    struct arena *arena = diagnosis->arena;
    const struct pair_failure *first = fault->first->evidence;
    struct account account = fault->first->account;
    struct text_list others = {0};

    account.summary = arena_printf(arena, "%s %s %s", first->subject, where_text(diagnosis, fault),
                                   first->predicate);
    FOR_EACH (symptom, &fault->symptoms) {
        const struct pair_failure *other = (*symptom)->evidence;

        if (!text_equal(other->subject, first->subject))
            text_list_add_unique(arena, &others, other->subject);
    }
    if (others.count > 0)
        account_say(arena, &account, "the same is true of %s",
                    text_list_join(arena, &others, " and "));
    account_reason(diagnosis, &account, &fault->place);
    describe_firewalls(arena, fault, &account);
    describe_suspect_rules(diagnosis, fault, &account);
    /* TCP often survives swapped cables, since the kernel answers for an address on any netdev. */
    if (fault->first->stages && fault->first->cause != CAUSE_BAD_PATH)
        account_hint_at_swap(diagnosis, &account, &fault->place);
    FOR_EACH (changes, &diagnosis->report->observations->post_test) {
        if (site_at(fault->first->traffic.items, changes->host).host)
            post_test_cite(arena, &account, changes);
    }
    return account;
}

struct symptom *report_failure(struct climb *climb, struct pair *pair, enum cause cause,
                               const char *subject, const char *predicate)
{
    static const struct symptom_type type = {.describe = describe};
    /* These say that traffic stops, as a cell's error would. The others say how it is harmed. */
    static const bool stops[CAUSE_COUNT] = {[CAUSE_NO_ROUTE] = true,
                                            [CAUSE_RDMA_FILTERED] = true,
                                            [CAUSE_UET_FILTERED] = true,
                                            [CAUSE_BAD_PATH] = true,
                                            [CAUSE_UNKNOWN] = true};
    if (pair->by_libfabric)
        subject = arena_printf(climb->arena, "%s through libfabric", subject);
    const struct pair_failure failure = {pair, subject, .predicate = predicate};
    struct symptom *symptom = symptom_add(climb->arena, &climb->symptoms, cause);

    suspect_firewalls(climb, pair, cause);
    symptom->kind = subject;
    symptom->type = &type;
    symptom->evidence = arena_copy(climb->arena, &failure, sizeof(failure));
    symptom->witnesses = climb->witnesses;
    symptom->stages = stops[cause] ? AT(STAGE_RUN) : 0;
    *LIST_ADD(climb->arena, &symptom->traffic) = pair_traffic(pair);
    text_list_add(climb->arena, &symptom->as_consequence, "as a result, %s %s", subject, predicate);
    return symptom;
}

struct symptom *report_bad_path(struct climb *climb, struct pair *pair, const char *subject)
{
    struct symptom *symptom =
        report_failure(climb, pair, CAUSE_BAD_PATH, subject,
                       "are dead while others work: one of several paths is bad");

    ADVISE(climb->arena, &symptom->account,
           SAY("find the bad member of the bond or the ECMP group that serves {host}: compare the "
               "members' drop and error counters, or shut one at a time and run this again"));
    pair->blocked = true;
    return symptom;
}

void cite_tcp_failure(struct climb *climb, struct symptom *symptom, const struct attempt *attempt)
{
    const struct pair_log *log = symptom_pair(symptom)->log;

    account_say(climb->arena, &symptom->account, "TCP from %s (%s) to %s (%s): %s", log->from.host,
                log->from.address, log->to.host, log->to.address,
                failure_text(climb->arena, attempt));
}

void cite_attempt(struct climb *climb, struct symptom *symptom, const struct attempt *attempt)
{
    const struct probe_error *error = attempt->result.error;

    account_say(climb->arena, &symptom->account, "%s: %s",
                pair_text(climb->arena, symptom_pair(symptom)),
                failure_text(climb->arena, attempt));
    if (!error || !error->status.given)
        return;
    account_number(climb->arena, &symptom->account, "status", error->status.value);
    if (!attempt->trial.libfabric)
        account_number(climb->arena, &symptom->account, "vendor_err", error->vendor_err.value);
    if (error->status.value <= LAST_LOCAL_STATUS)
        symptom_names(symptom, &symptom_pair(symptom)->log->from);
}

enum result report_unexplained(struct climb *climb, struct pair *pair, const char *subject,
                               const struct attempt *attempt)
{
    struct symptom *symptom = report_failure(climb, pair, CAUSE_UNKNOWN, subject, "fail");
    const struct probe_error *error = attempt->result.error;

    cite_attempt(climb, symptom, attempt);
    if (pair->passed.count > 0)
        account_say(climb->arena, &symptom->account, "ruled out: %s",
                    text_list_join(climb->arena, &pair->passed, ", "));
    ADVISE(climb->arena, &symptom->account,
           SAY("send the adapter's vendor this run, saved with --save, and look on {host}:"),
           RUN_AS_ROOT("dmesg -T"), RUN("rdma statistic show"));
    if (error && error->status.given)
        fix_run(
            climb->arena, &symptom->account.fix, COORDINATOR_HOST, AS_USER,
            WORDS("uetdiag", "--explain", arena_printf(climb->arena, "%u", error->status.value)));
    return RESULT_FAIL;
}

/* A device that was never listed may lack only its provider or its node, as the checks will say. */
static const struct rdma_device *vanished_device(const struct climb *climb,
                                                 const struct endpoint *end,
                                                 const struct probe_error *error)
{
    if (error->code != ENODEV || error->stage != STAGE_OPEN)
        return NULL;
    const struct host *host = report_host(climb->report, end->host);
    const struct facts *before = host->earlier ?: host->facts;
    const struct rdma_device *device = before ? facts_device(before, end->device) : NULL;

    /* iWARP is opened by address, which may lead to another device. */
    return device && device->verbs.listed.value && end->fabric != FABRIC_IWARP ? device : NULL;
}

static void report_vanished(struct climb *climb, struct pair *pair, const struct attempt *attempt,
                            const struct endpoint *end, const struct rdma_device *device)
{
    struct symptom *symptom = report_failure(climb, pair, CAUSE_NO_DEVICE, "test traffic",
                                             "stopped: an RDMA device went away during the run");

    symptom_stopped_by(symptom, attempt->result.error);
    cite_attempt(climb, symptom, attempt);
    ADVISE(climb->arena, &symptom->account,
           SAY("see whether {device} is back on {host}, and what removed or reset it:"),
           RUN("rdma link show"), RUN_AS_ROOT("dmesg -T"));
    if (!device_is_software(device) || !device->driver || !end->netdev)
        return;
    fix_say(climb->arena, &symptom->account.fix, "if it is still gone, make it again:");
    fix_run(climb->arena, &symptom->account.fix, end->host, AS_ROOT,
            WORDS("rdma", "link", "add", device->name, "type", device_link_type(device), "netdev",
                  end->netdev));
}

static void report_not_run(struct climb *climb, struct pair *pair, const struct attempt *attempt)
{
    const struct probe_error *error =
        attempt->result.error ?: &(struct probe_error){.stage = STAGE_AGENT};
    const bool memory = error->stage == STAGE_PREPARE && error->code == ENOMEM;
    struct symptom *symptom = report_failure(climb, pair, memory ? CAUSE_MEMLOCK : error->cause ?: CAUSE_UNKNOWN,
                                             "test traffic", "cannot be set up");

    symptom_stopped_by(symptom, error);
    cite_attempt(climb, symptom, attempt);
    if (memory)
        ADVISE(
            climb->arena, &symptom->account,
            SAY("make the memlock limit on {host} unlimited, and see that it has memory to spare:"),
            RUN("prlimit --memlock"), RUN("free -m"));
    else
        ADVISE(climb->arena, &symptom->account, SAY("look on {host}:"), UETDIAG("-d --debug"),
               RUN_AS_ROOT("dmesg -T"));
}

bool report_if_not_run(struct climb *climb, struct pair *pair,
                       const struct observation *observation)
{
    FOR_EACH (attempt, &observation->attempts) {
        if (attempt->result.outcome == TRIAL_NOT_RUN) {
            const struct probe_error *error = attempt->result.error;
            const struct traffic traffic = pair_traffic(pair);
            const struct endpoint *end = error ? site_at(&traffic, error->host).nic : NULL;
            const struct rdma_device *device = end ? vanished_device(climb, end, error) : NULL;

            if (device)
                report_vanished(climb, pair, attempt, end, device);
            else
                report_not_run(climb, pair, attempt);
            pair->blocked = true;
            return true;
        }
    }
    return false;
}
