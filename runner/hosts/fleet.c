#include "runner/hosts/fleet.h"

#include "core/base/clock.h"
#include "core/model/facts.h"
#include "runner/hosts/launch/bootstrap.h"
#include "runner/hosts/launch/login_limiter.h"
#include "runner/hosts/link.h"
#include "runner/hosts/sysroot/sysroot.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/resource.h>

#define COLLECT_PATIENCE_MS 30000
#define EXIT_WAIT_MS 3000
#define LAUNCHER_EXIT_WAIT_MS 1000
#define WITNESS_WAIT_MS (2 * (uint64_t)HEARTBEAT_MS)
#define STREAM_DESCRIPTORS 2
#define LIBSSH_DESCRIPTORS 5 /* both ends of a stream, and the socket */
#define SPARE_DESCRIPTORS 12

struct member {
    struct fleet *fleet;
    struct host *host;
    struct link *link;
    const struct facts **answer; /* where the collection that is under way goes */
};

struct fleet {
    struct arena arena;
    struct loop *loop;
    const struct options *options;
    struct report *report;
    struct launch_context context;
    struct uploads uploads;
    struct member *members;
    size_t count;
    size_t collecting;
    bool named; /* by the first collection */
    struct watch *suspension_watch;
    uint64_t awake_ms;
    const char *refusal; /* bad usage that only a host could notice */
};

static const struct launcher *const launchers[LAUNCHER_COUNT] = {
    [LAUNCHER_LIBSSH] = &libssh_launcher, [LAUNCHER_SSH] = &ssh_launcher,
    [LAUNCHER_SLURM] = &batch_launcher,   [LAUNCHER_MPI] = &batch_launcher,
    [LAUNCHER_EXEC] = &exec_launcher,
};

static bool any_remote(const struct target_list *targets)
{
    FOR_EACH (target, targets) {
        if (!target->local)
            return true;
    }
    return false;
}

/* A libssh login also opens a file or a resolver's socket, and keeps one to ssh-agent. */
static size_t descriptors_for(size_t hosts, bool by_libssh)
{
    const size_t each =
        by_libssh ? LIBSSH_DESCRIPTORS + (getenv("SSH_AUTH_SOCK") != NULL) : STREAM_DESCRIPTORS;
    size_t count =
        hosts * each + (by_libssh ? MIN(hosts, MOST_LOGINS_IN_FLIGHT) : 0) + SPARE_DESCRIPTORS;

    for (int fd = 0; (size_t)fd < count; fd++)
        count += fcntl(fd, F_GETFD) >= 0;
    return count;
}

/* The usual soft limit is 1024. Past the hard one, healthy hosts would seem unreachable. */
static int claim_descriptors(size_t hosts, bool by_libssh, struct error *error)
{
    const size_t needed = descriptors_for(hosts, by_libssh);
    struct rlimit limit;

    if (getrlimit(RLIMIT_NOFILE, &limit) < 0)
        return error_from_errno(error, "cannot read the limit on open files");
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
    if (needed <= limit.rlim_max)
        return 0;
    const bool ssh_fits = descriptors_for(hosts, false) <= limit.rlim_max;
    return FAIL_WITH(error, EMFILE,
                     "these hosts take %zu open files, and the hard limit here is %ju (ulimit "
                     "-Hn). Raise it, or %s",
                     needed, (uintmax_t)limit.rlim_max,
                     ssh_fits ? "use --launcher ssh, which takes fewer" : "name fewer hosts");
}

/* Leaves no process behind. */
static void close_launcher(struct launch_context *context)
{
    if (context->launcher->close)
        context->launcher->close(context);
    const uint64_t deadline_ms = clock_now_ms() + LAUNCHER_EXIT_WAIT_MS;
    FOR_EACH (pid, context->released) {
        process_await(*pid, context->loop, deadline_ms);
        spawn_end(*pid);
    }
    login_limiter_close(context->limiter);
}

static int prepare_launch(struct fleet *fleet, struct error *error)
{
    const struct login_options *login = &fleet->options->login;
    const struct target_list *targets = &fleet->options->targets;
    struct launch_context *context = &fleet->context;

    *context = (struct launch_context){.login = login,
                                       .arena = &fleet->arena,
                                       .loop = fleet->loop,
                                       .interrupted = &fleet->report->interrupted,
                                       .uploads = &fleet->uploads,
                                       .debug = fleet->options->debug};
    int status = agents_find(&fleet->arena, login->agent, &context->agents, error);
    if (status == 0 && (fleet->options->sysroots.count > 1 || any_remote(targets)))
        status = claim_descriptors(targets->count ?: fleet->options->sysroots.count,
                                   targets->count && login->launcher == LAUNCHER_LIBSSH, error);
    if (status < 0 || !any_remote(targets))
        return status;
    status = agents_read(&fleet->arena, login->agent, &context->agents, error);
    if (status < 0)
        return status;
    context->launcher = launchers[login->launcher];
    context->limiter = login_limiter_new(context->arena, context->loop);
    context->released = ARENA_NEW(context->arena, struct pid_list);
    return context->launcher->open ? context->launcher->open(context, targets, error) : 0;
}

static void open_links(struct fleet *fleet, const struct target *targets)
{
    struct report *report = fleet->report;

    for (size_t i = 0; i < fleet->count; i++)
        report_add_host(report, (struct host){.name = targets[i].label,
                                              .argument = targets[i].argument,
                                              .data_address = targets[i].data_address});
    fleet->members = ARENA_ARRAY(&fleet->arena, struct member, fleet->count);
    for (size_t i = 0; i < fleet->count; i++) {
        struct host *host = &report->hosts.items[i];

        fleet->members[i] = (struct member){
            .fleet = fleet,
            .host = host,
            .link = link_open(fleet->loop, &report->arena, host, &targets[i], &fleet->context),
        };
    }
}

/* Without -H: this host, or an agent on it for each copy. */
static const struct target *local_targets(struct fleet *fleet)
{
    struct target *targets = ARENA_ARRAY(&fleet->arena, struct target, fleet->count);

    for (size_t i = 0; i < fleet->count; i++)
        targets[i] = (struct target){
            .argument = "localhost",
            .label = fleet->count > 1 ? fleet->options->sysroots.items[i].path : "localhost",
            .name = "localhost",
            .local = true};
    return targets;
}

static void hang_up(struct fleet *fleet)
{
    for (size_t i = 0; i < fleet->count; i++)
        link_hang_up(fleet->members[i].link);
}

/* After a long Ctrl-Z the agents have left, and that is no fault of their hosts. */
static void notice_suspension(void *owner, short events)
{
    struct fleet *fleet = owner;
    const uint64_t now_ms = clock_now_ms();
    const uint64_t suspended_ms = now_ms - fleet->awake_ms;

    (void)events;
    fleet->awake_ms = now_ms;
    if (suspended_ms < AGENT_SILENCE_LIMIT_MS - 2 * HEARTBEAT_MS) {
        fleet->suspension_watch->due_ms = now_ms + HEARTBEAT_MS;
        return;
    }
    text_list_add(&fleet->report->arena, &fleet->report->notes,
                  "uetdiag was suspended for %.0f s, which is longer than its agents wait.",
                  (double)suspended_ms / MS_PER_S);
    fleet->report->interrupted = true;
    hang_up(fleet);
}

static void fleet_free(struct fleet *fleet)
{
    if (fleet->context.launcher)
        close_launcher(&fleet->context);

    struct arena arena = fleet->arena;
    arena_free(&arena);
}

int fleet_open(struct loop *loop, const struct options *options, struct report *report,
               struct fleet **fleet, struct error *error)
{
    struct arena arena = {0};
    struct fleet *opened = ARENA_NEW(&arena, struct fleet);

    *opened = (struct fleet){.arena = arena, .loop = loop, .options = options, .report = report};
    const int status = prepare_launch(opened, error);
    if (status < 0) {
        fleet_free(opened);
        return status;
    }
    /* Before the links' own watches, so that it is the first to wake. */
    opened->awake_ms = clock_now_ms();
    opened->suspension_watch =
        loop_add(loop, (struct watch){-1, 0, opened->awake_ms, notice_suspension, opened});
    opened->count = options->targets.count ?: options->sysroots.count ?: 1;
    open_links(opened, options->targets.count ? options->targets.items : local_targets(opened));
    *fleet = opened;
    return 0;
}

static bool is_unsettled(const struct member *member)
{
    const struct host_failure *failure = &member->host->failure;

    return failure->cause != CAUSE_NONE && failure->suspect == SUSPECT_UNSETTLED;
}

static bool has_witness(const struct fleet *fleet, const struct member *lost)
{
    for (size_t i = 0; i < fleet->count; i++) {
        if (contact_bears_witness(link_contact(fleet->members[i].link), link_contact(lost->link)))
            return true;
    }
    return false;
}

static bool any_remote_link_open(const struct fleet *fleet)
{
    for (size_t i = 0; i < fleet->count; i++) {
        const struct link *link = fleet->members[i].link;

        if (!link_is_closed(link) && link_contact(link)->heard_ms)
            return true;
    }
    return false;
}

/*
 * A host that does not answer is to blame only if another one still does. Where it was lost at the
 * very end of the run, that takes the others' next heartbeat.
 */
static void settle_suspects(struct fleet *fleet)
{
    const uint64_t deadline_ms =
        clock_now_ms() + (fleet->options->mode->has_report ? WITNESS_WAIT_MS : 0);

    for (struct member *member = fleet->members; member < fleet->members + fleet->count; member++) {
        while (is_unsettled(member) && !has_witness(fleet, member) && any_remote_link_open(fleet) &&
               !fleet->report->interrupted && clock_now_ms() < deadline_ms)
            loop_turn(fleet->loop, deadline_ms);
    }
    /* Apart, because more may have been lost meanwhile. */
    for (struct member *member = fleet->members; member < fleet->members + fleet->count; member++) {
        if (is_unsettled(member))
            member->host->failure.suspect =
                has_witness(fleet, member) ? SUSPECT_HOST : SUSPECT_COORDINATOR;
    }
}

int fleet_close(struct fleet *fleet, struct error *error)
{
    const int status = fleet->refusal ? FAIL_WITH(error, EINVAL, "%s", fleet->refusal) : 0;

    settle_suspects(fleet);
    fleet->suspension_watch->due_ms = 0;
    hang_up(fleet);
    const uint64_t deadline_ms = clock_now_ms() + EXIT_WAIT_MS;
    for (size_t i = 0; i < fleet->count; i++) {
        while (!link_is_closed(fleet->members[i].link) && clock_now_ms() < deadline_ms)
            loop_turn(fleet->loop, deadline_ms);
        link_free(fleet->members[i].link);
    }
    fleet_free(fleet);
    return status;
}

static const char *own_name(const struct facts *facts)
{
    const char *name = facts ? facts->identity.hostname.value : NULL;

    return name && *name ? name : NULL;
}

static void name_copies(const struct fleet *fleet, const struct facts *const *answers)
{
    const struct sysroot_list *sysroots = &fleet->options->sysroots;
    struct report *report = fleet->report;
    const char **hostnames = ARENA_ARRAY(&report->arena, const char *, fleet->count);

    for (size_t i = 0; i < fleet->count; i++)
        hostnames[i] = own_name(answers[i]);
    const char **names = sysroot_host_names(&report->arena, sysroots, hostnames);
    report->host_indexes = (struct map){0}; /* one copy's path may be another's name */
    for (size_t i = 0; i < fleet->count; i++) {
        report_name_host(report, fleet->members[i].host, names[i]);
        if (hostnames[i])
            fleet->members[i].host->argument = hostnames[i]; /* for commands on the real host */
        if (fleet->count > 1 && strchr(names[i], '#'))
            report_add_note(report, "%s is %s.", names[i], sysroots->items[i].path);
    }
}

/* Without -H nobody gave a name, and the host's own says more than "localhost" in a saved run. */
static void adopt_own_names(struct fleet *fleet, const struct facts *const *answers)
{
    if (fleet->named || fleet->options->targets.count)
        return;
    fleet->named = true;
    if (fleet->options->sysroots.count)
        name_copies(fleet, answers);
    else if (own_name(answers[0]))
        report_name_host(fleet->report, fleet->members[0].host, own_name(answers[0]));
}

static void take_facts(void *owner, enum operation op, const struct reply *reply)
{
    struct member *member = owner;
    struct report *report = member->fleet->report;
    struct facts *facts = ARENA_NEW(&report->arena, struct facts);
    const bool lacks_pid =
        member->fleet->options->pid && reply->error && reply->error->code == ESRCH;
    struct error error;

    (void)op;
    member->fleet->collecting--;
    if (lacks_pid && !member->host->facts) {
        member->fleet->refusal =
            arena_printf(&report->arena, "%s on %s", reply->error->message, member->host->name);
        report->interrupted = true;
    } else if (lacks_pid) {
        text_list_add(&report->arena, &report->notes, "%s was not read again: its --pid has ended.",
                      member->host->name);
    } else if (reply->error) {
        link_abandon(
            member->link, CAUSE_HOST_UNREACHABLE,
            arena_printf(&report->arena, "it could not be read: %s", reply->error->message),
            "read its kernel log for a stuck driver; --debug shows the last file read");
        if (reply->error->code == ETIMEDOUT)
            member->host->failure.suspect = SUSPECT_HOST;
    } else if (codec_decode(&facts_codec, reply->body, facts, &report->arena, &error) < 0) {
        link_distrust(member->link, error.text);
    } else {
        *member->answer = facts;
    }
}

/* Only a mode's first collection owns the progress bar. */
static void wait_for_facts(struct fleet *fleet)
{
    struct progress *progress = &fleet->report->progress;
    const struct progress before = *progress;

    while (fleet->collecting && !fleet->report->interrupted) {
        if (!before.total && fleet->uploads.ended < fleet->uploads.begun)
            *progress =
                (struct progress){ACTIVITY_COPYING, fleet->uploads.ended, fleet->uploads.begun, 0};
        else if (!before.total)
            *progress = (struct progress){"reading the hosts", fleet->count - fleet->collecting,
                                          fleet->count, 0};
        loop_turn(fleet->loop, 0);
    }
    *progress = before;
}

const struct facts **fleet_collect_on(struct fleet *fleet, struct collect_request request,
                                      const bool *hosts)
{
    const struct options *options = fleet->options;
    const struct facts **answers =
        ARENA_ARRAY(&fleet->report->arena, const struct facts *, fleet->count);

    if (fleet->report->interrupted)
        return answers;
    request.bin_dir = options->spec.program.bin_dir;
    request.pid = options->pid;
    request.every_pkey = options->scenario || fleet->report->criteria.pkey.given;
    request.plans_traffic = options->mode->measures;
    request.checks_dir = options->checks_dir;
    for (size_t i = 0; i < fleet->count; i++) {
        if (hosts && !hosts[i])
            continue;
        request.sysroot = fleet_sysroot(fleet, i);
        json_t *body = codec_encode(&collect_request_codec, &request);

        fleet->members[i].answer = &answers[i];
        fleet->collecting++;
        link_request(fleet->members[i].link,
                     (struct request){0, OP_COLLECT, "collect", COLLECT_PATIENCE_MS, body},
                     take_facts, &fleet->members[i]);
        json_decref(body);
    }
    wait_for_facts(fleet);
    adopt_own_names(fleet, answers);
    return answers;
}

const struct facts **fleet_collect(struct fleet *fleet, struct collect_request request)
{
    return fleet_collect_on(fleet, request, NULL);
}

void fleet_refresh_facts(struct fleet *fleet, struct collect_request request)
{
    const struct facts **answers = fleet_collect(fleet, request);

    for (size_t i = 0; i < fleet->count; i++) {
        if (answers[i])
            fleet->members[i].host->facts = answers[i];
    }
}

const char *fleet_sysroot(const struct fleet *fleet, size_t host_index)
{
    const struct sysroot_list *sysroots = &fleet->options->sysroots;

    return sysroots->count ? sysroots->items[host_index].root : NULL;
}

struct link *fleet_link(const struct fleet *fleet, size_t host_index)
{
    return fleet->members[host_index].link;
}
