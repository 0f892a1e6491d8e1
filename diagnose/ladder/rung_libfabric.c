/* The layer above verbs, where it is installed; and the only rung of a NIC that has no verbs. */
#include "core/model/job_settings.h"
#include "core/report/job_log.h"
#include "diagnose/ladder/climb.h"

#include <errno.h>
#include <fnmatch.h>

#define MIDDLE_BYTES (32 * KIB)      /* past RxM's eager buffers */
#define RENDEZVOUS_BYTES (192 * KIB) /* and past its last change of protocol */
#define DEEP_BYTES (64 * KIB)

static const enum verb verbs[] = {VERB_WRITE, VERB_READ, VERB_SEND};

static bool is_named(const struct climb *climb)
{
    return climb->report->settings.spec.engine == ENGINE_LIBFABRIC;
}

static bool job_uses_libfabric(const struct facts *facts)
{
    static const struct {
        const char *name;
        const char *values;
    } signs[] = {
        {"OMPI_MCA_mtl", "ofi"},
        {"NCCL_NET", "*@(libfabric|ofi)*"},
    };
    const char *provider =
        job_setting(facts, "FI_PROVIDER") ?: job_setting(facts, "I_MPI_OFI_PROVIDER");

    /*
     * A job on mlx, psm3 or tcp does not meet what this rung tries; and Intel MPI, unless told,
     * takes one of those from its own copy of the library. "^psm3" says nothing of a job.
     */
    if (provider && *provider && *provider != '^')
        return fnmatch("?(*,)@(verbs|efa|cxi)?([;,]*)", provider, FNM_EXTMATCH | FNM_CASEFOLD) == 0;
    return ANY_IN_ARRAY(sign, signs,
                        job_setting(facts, sign->name) &&
                            fnmatch(sign->values, job_setting(facts, sign->name),
                                    FNM_EXTMATCH | FNM_CASEFOLD) == 0);
}

static bool has_library(const struct climb *climb, size_t host)
{
    const struct facts *facts = climb->report->hosts.items[host].facts;

    return facts && facts->settings.has_libfabric;
}

void sort_out_libfabric(struct climb *climb)
{
    const struct report *report = climb->report;
    bool required = is_named(climb);
    bool installed = false;

    FOR_EACH (pair, &climb->pairs) {
        const enum fabric fabric = pair->log->from.fabric;

        pair->no_verbs = fabric == FABRIC_SLINGSHOT || fabric == FABRIC_SOCKETS ||
                         (fabric == FABRIC_EFA && is_named(climb));
        required |= pair->no_verbs;
        installed |= !pair->log->unplanned && fabric != FABRIC_UET &&
                     has_library(climb, pair->from) && has_library(climb, pair->to);
    }
    climb->has_libfabric = required || installed;
    climb->needs_libfabric =
        required ||
        (installed &&
         (ANY_OF(host, &report->hosts, host->facts && job_uses_libfabric(host->facts)) ||
          (report->job_log &&
           ANY_OF(line, &report->job_log->lines, text_equal(line->library, "libfabric")))));
}

static const struct attempt *first_failure(const struct observation *observation)
{
    return FIRST_OF(attempt, &observation->attempts, failed(attempt));
}

static bool is_damage(const struct attempt *attempt)
{
    return attempt->result.error && attempt->result.error->stage == STAGE_VERIFY;
}

/* A setup that fails does so for all trials alike, and with an error. */
static const struct probe_error *setup_error(const struct observation *observation)
{
    const struct trial_result *result = &first_attempt(observation)->result;

    return result->outcome == TRIAL_NOT_RUN || result->outcome == TRIAL_UNSUPPORTED ? result->error
                                                                                    : NULL;
}

/*
 * Verbs has carried the largest already, so a rung that nobody asked for can be brief. And RxM
 * fetches a long send by a read, whose answer soft-RoCE sends in one burst: a small receive ring
 * loses its end, at 2 s a time.
 */
static uint32_t largest_bytes(const struct climb *climb, const struct pair *pair, enum verb verb)
{
    const bool bursts =
        verb != VERB_WRITE && !pair->no_verbs && end_is_software(climb, &pair->log->from);

    return climb->needs_libfabric && (!bursts || pair->limit_bytes[verb]) ? MIB : RENDEZVOUS_BYTES;
}

static const char *passed_text(const struct climb *climb, const struct pair *pair,
                               const char *provider)
{
    struct arena *arena = climb->arena;
    const uint32_t read_bytes = largest_bytes(climb, pair, VERB_READ);

    return arena_printf(arena, "%s up to %s, on %s%s",
                        read_bytes < largest_bytes(climb, pair, VERB_WRITE)
                            ? "write up to 1 MiB, send and read"
                            : "send, write and read",
                        units_size(arena, read_bytes), provider,
                        provider_uses_sockets(provider) ? " (sockets, not RDMA)" : "");
}

/* Of one verb, or with VERB_COUNT of all. */
static const struct observation *sweep(struct climb *climb, struct pair *pair, enum verb only)
{
    const char *step =
        arena_printf(climb->arena, "libfabric%s%s%s", pair->small_universe ? " for two" : "",
                     only == VERB_COUNT ? "" : " ", only == VERB_COUNT ? "" : verb_names[only]);
    struct trial_list trials = {0};

    FOR_EACH_IN_ARRAY (verb, verbs) {
        const uint32_t sizes[] = {SMALL_BYTES, MIDDLE_BYTES, largest_bytes(climb, pair, *verb)};

        FOR_EACH_IN_ARRAY (size, sizes)
            trials_add(climb, &trials, trial_of(pair, *verb, *size),
                       only == VERB_COUNT || only == *verb);
    }
    /* The limit that verbs found is confirmed patiently anyway. */
    return ask(climb, pair, step, trials,
               only == VERB_COUNT || pair->limit_bytes[only] ? QUICK : PATIENT);
}

static void advise_log(struct climb *climb, struct symptom *symptom)
{
    ADVISE(
        climb->arena, &symptom->account, SAY("have the provider say why:"),
        UETDIAG("-P send_lat write_bw read_bw --engine libfabric --debug --env FI_LOG_LEVEL=warn"));
}

static struct symptom *report_setup(struct climb *climb, struct pair *pair,
                                    const struct attempt *attempt)
{
    const struct probe_error *error = attempt->result.error;
    const bool memlock = error->code == ENOMEM && error->cause == CAUSE_NONE;
    struct symptom *symptom = report_failure(
        climb, pair, memlock ? CAUSE_MEMLOCK : CAUSE_LIBFABRIC_UNUSABLE, "test traffic",
        pair->no_verbs ? "cannot be set up" : "cannot be set up, while verbs works");

    symptom_stopped_by(symptom, error);
    account_say(climb->arena, &symptom->account, "%s", error->message);
    if (memlock)
        ADVISE(climb->arena, &symptom->account, SAY("make the memlock limit on {host} unlimited:"),
               RUN("prlimit --memlock"));
    else if (error->fix.count == 0)
        advise_log(climb, symptom);
    else
        symptom->account.fix = error->fix;
    return symptom;
}

static const char *job_universe(const struct climb *climb, const char *name)
{
    const struct host *host = name ? report_host(climb->report, name) : NULL;

    return host && host->facts ? job_setting(host->facts, "FI_UNIVERSE_SIZE") : NULL;
}

/* RxM's queue grows with the peers that it expects. Whether that is what failed is tried, not
 * guessed. */
static const struct observation *try_small_universe(struct climb *climb, struct pair *pair,
                                                    const struct observation *plain)
{
    pair->small_universe = true;
    const struct observation *cured = sweep(climb, pair, VERB_COUNT);

    if (!cured || setup_error(cured))
        return cured ? plain : NULL;
    struct symptom *symptom = report_setup(climb, pair, first_attempt(plain));

    account_say(climb->arena, &symptom->account,
                "they can with FI_UNIVERSE_SIZE=2: unless told, RxM makes its completion queue for "
                "up to 1024 peers, which is more than the device allows");
    account_text(climb->arena, &symptom->account, "variable", "FI_UNIVERSE_SIZE");
    symptom->account.advice = (struct advice_list){0};
    symptom->account.fix = (struct fix){0};
    /* Had the agent been given the job's value, no other would have been tried. */
    const char *own = job_universe(climb, first_attempt(plain)->result.error->host);

    if (own && !is_named(climb)) {
        symptom->result = RESULT_INFO;
        account_say(climb->arena, &symptom->account,
                    "the job sets FI_UNIVERSE_SIZE=%s, which this login lacks", own);
        ADVISE(climb->arena, &symptom->account,
               SAY("run this again with --env and the job's FI_UNIVERSE_SIZE"));
        return cured;
    }
    ADVISE(climb->arena, &symptom->account,
           SAY("set FI_UNIVERSE_SIZE to the number of ranks in the job's environment. To try it:"),
           UETDIAG("-t --engine libfabric --env FI_UNIVERSE_SIZE=2"));
    return cured;
}

static enum result report_traffic(struct climb *climb, struct pair *pair,
                                  const struct attempt *attempt)
{
    const bool damaged = is_damage(attempt);
    struct symptom *symptom =
        damaged          ? report_failure(climb, pair, CAUSE_DATA_CORRUPTION, "messages",
                                          "complete without an error, but with wrong bytes")
        : pair->no_verbs ? report_failure(climb, pair, CAUSE_UNKNOWN, "messages", "fail")
                         : report_failure(climb, pair, CAUSE_LIBFABRIC_UNUSABLE, "messages",
                                          "fail, while those of verbs pass");

    cite_attempt(climb, symptom, attempt);
    advise_log(climb, symptom);
    return RESULT_FAIL;
}

static enum result report_large(struct climb *climb, struct pair *pair,
                                const struct attempt *attempt)
{
    struct symptom *symptom =
        report_failure(climb, pair, CAUSE_LIBFABRIC_UNUSABLE,
                       arena_printf(climb->arena, "%s of %u bytes",
                                    verb_plurals[attempt->trial.verb], attempt->trial.size_bytes),
                       "fail, while smaller ones and those of verbs pass");

    cite_attempt(climb, symptom, attempt);
    ADVISE(climb->arena, &symptom->account,
           SAY("if a job uses libfabric, find the size to the byte:"),
           UETDIAG("-t --engine libfabric"));
    return RESULT_FAIL;
}

/* A failure ends its batch, so each verb gets one of its own; which is also the second try. */
static enum result judge_verbs(struct climb *climb, struct pair *pair)
{
    enum result result = RESULT_PASS;

    FOR_EACH_IN_ARRAY (verb, verbs) {
        const struct observation *observation = sweep(climb, pair, *verb);

        if (!observation)
            return RESULT_PENDING;
        const struct attempt *failure = first_failure(observation);

        if (!failure)
            continue;
        if (failure->trial.size_bytes == SMALL_BYTES || is_damage(failure))
            return report_traffic(climb, pair, failure);
        if (!climb->needs_libfabric)
            return report_large(climb, pair, failure);
        const enum result sized = judge_sizes(climb, pair, observation, SMALL_BYTES);

        if (sized == RESULT_PENDING || pair->blocked)
            return sized;
        result = sized == RESULT_FAIL ? sized : result;
    }
    return result;
}

/* As fi_rma_bw sends them. */
static enum result judge_deep_queue(struct climb *climb, struct pair *pair)
{
    struct size_threshold threshold = {.model = trial_of(pair, VERB_WRITE, DEEP_BYTES),
                                       .bad_bytes = DEEP_BYTES,
                                       .hint_bytes = climb->known_flight_bytes};
    struct trial_list trials = {0};

    threshold.model.count = threshold.model.depth = DEEP_QUEUE;
    threshold.model.verify = false;
    trials_add(climb, &trials, threshold.model, 1);
    const struct observation *observation =
        ask(climb, pair, "libfabric deep queue", trials, PATIENT);

    if (!observation)
        return RESULT_PENDING;
    if (!first_failure(observation))
        return RESULT_PASS;
    const enum result found = threshold_find(climb, pair, observation->step, &threshold);

    if (found == RESULT_FAIL)
        return report_flight_threshold(climb, pair, &threshold);
    return found == RESULT_SKIP ? report_traffic(climb, pair, first_failure(observation)) : found;
}

static enum result climb_libfabric(struct climb *climb, struct pair *pair)
{
    const struct observation *observation = sweep(climb, pair, VERB_COUNT);
    const struct probe_error *error = observation ? setup_error(observation) : NULL;

    if (error && error->stage == STAGE_PREPARE && error->code == EINVAL) {
        observation = try_small_universe(climb, pair, observation);
        error = observation ? setup_error(observation) : NULL;
    }
    if (!observation)
        return RESULT_PENDING;
    /* Many a host has libfabric only because a package brought it, and no provider for the port. */
    if (error && (error->unsupported || (error->stage == STAGE_OPEN && !climb->needs_libfabric))) {
        climb->remark = climb->remark ?: error->message;
        return RESULT_SKIP;
    }
    if (error && error->stage != STAGE_VERIFY) {
        report_setup(climb, pair, first_attempt(observation));
        return RESULT_FAIL;
    }
    const struct attempt *failure = first_failure(observation);
    const enum result result = failure ? judge_verbs(climb, pair) : RESULT_PASS;

    /* Unlike a loss, wrong bytes are worth a word even where they do not come back. */
    if (failure && result == RESULT_PASS && is_damage(failure)) {
        report_traffic(climb, pair, failure);
        climb->symptoms.items[climb->symptoms.count - 1]->result = RESULT_INFO;
        return RESULT_INFO;
    }
    const bool deep = climb->needs_libfabric && !pair->faulty && !pair->lossy;
    const char *provider = first_attempt(observation)->result.provider;

    if (provider)
        climb->remark = passed_text(climb, pair, provider);
    return result == RESULT_PASS && deep ? judge_deep_queue(climb, pair) : result;
}

/* What verbs failed, libfabric would fail too. Only a user who named it waits to see a size limit
 * again. */
static bool is_worth_trying(const struct climb *climb, const struct pair *pair)
{
    const struct pair *back = pair->reverse;
    /* The other direction may have taken this rung already, and then was sound below it. */
    const bool verbs_failed = pair->faulty || (back->faulty && !back->by_libfabric);
    const bool limited =
        ANY_IN_ARRAY(verb, verbs, pair->limit_bytes[*verb] || back->limit_bytes[*verb]);

    if (pair->no_verbs)
        return true;
    if (pair->lossy || back->lossy || pair->mtu_bytes || back->mtu_bytes)
        return false;
    if (is_named(climb))
        return limited || !verbs_failed;
    return !pair->uet && !verbs_failed && has_library(climb, pair->from) &&
           has_library(climb, pair->to);
}

enum result rung_libfabric(struct climb *climb, struct pair *pair)
{
    const size_t first = climb->symptoms.count;

    if (pair->log->unplanned)
        return pair->no_verbs ? report_unplanned(climb, pair) : RESULT_SKIP;
    if (!is_worth_trying(climb, pair))
        return RESULT_SKIP;
    pair->by_libfabric = true;
    const enum result result = climb_libfabric(climb, pair);

    if (result == RESULT_PENDING || climb->symptoms.count == first)
        return result;
    for (size_t i = first; climb->needs_libfabric && i < climb->symptoms.count; i++) {
        if (climb->symptoms.items[i]->result == RESULT_FAIL)
            return RESULT_FAIL;
    }
    /* Nothing says that a job would meet it, and verbs can still be measured. */
    pair->blocked = false;
    for (size_t i = first; i < climb->symptoms.count; i++)
        climb->symptoms.items[i]->result = RESULT_INFO;
    return RESULT_INFO;
}
