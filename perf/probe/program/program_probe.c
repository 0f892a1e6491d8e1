/*
 * Runs the hosts' own test programs: the responder a server, and the requester its client.
 * `connect` ends once the server listens, and `run` at each end once its program has exited.
 */
#include "core/base/arguments.h"
#include "core/base/wire.h"
#include "core/host/tree.h"
#include "perf/probe/adapter.h"
#include "perf/probe/program/instance.h"
#include "perf/probe/program/watch.h"
#include "perf/probe/socket_address.h"
#include "perf/probe/step.h"

#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

/* When the peer has failed, this end's program may be about to say why. */
#define LAST_WORDS_NS (300 * NS_PER_MS)

/* The UET library lingers for 2 s when it closes, and perftest first times the CPU's clock. */
#define QUIET_NS (3 * NS_PER_S)
#define LOOK_EVERY_NS NS_PER_S
#define BACKGROUND_PACKETS 4 /* a second: a netdev also counts ARP and our own heartbeats */

/* An iteration may take this share of --timeout, and as much again for each so many bytes. */
#define ITERATIONS_PER_TIMEOUT 100.0
#define BYTES_PER_SHARE 262144.0

enum side {
    SERVER,
    CLIENT,
    SIDE_COUNT
};

struct program_address {
    uint16_t port;       /* the server's */
    const char *version; /* NULL where the family has none */
};

#define OWNER struct program_address
static CODEC_STRUCT(program_address_codec, CODEC_OPTIONAL(port), CODEC_OPTIONAL(version));
#undef OWNER

struct program_test {
    const struct family *family;
    struct conduct conduct;
    const char *path;
    struct program_address address;
    int port_claim;
    struct placement placement;
    struct instance instances[SIDE_COUNT];
    struct packet_watch watch;
};

/* Tells a run that hangs from one that is long. The programs have no time limit of their own. */
struct hang_detector {
    const char *counter; /* of the packets that the port has received, or NULL */
    uint64_t packets;
    uint64_t started_ns;
    uint64_t looked_ns;
    uint64_t moved_ns;
};

static bool plays(const struct probe *probe, enum side side)
{
    return probe->request->role != (side == SERVER ? ROLE_REQUESTER : ROLE_RESPONDER);
}

static int find_program(struct probe *probe, struct program_test *test, const char *name)
{
    struct arena *arena = &probe->arena;
    const char *bin_dir = probe->request->spec.program.bin_dir;
    const struct text_list directories = bin_dir
                                             ? (struct text_list){&bin_dir, 1, 1}
                                             : text_split(arena, getenv("PATH") ?: "/usr/bin", ":");

    FOR_EACH (directory, &directories) {
        test->path = arena_printf(arena, "%s/%s", *directory, name);
        /* One that is there and cannot be run gives its own error. */
        if (access(test->path, bin_dir ? F_OK : X_OK) == 0)
            return 0;
    }
    return probe_blame(probe, CAUSE_PROGRAM_UNUSABLE, test->family->install_hint,
                       PROBE_FAIL(probe, STAGE_OPEN, ENOENT, "there is no %s %s %s", name,
                                  bin_dir ? "in" : "on", bin_dir ?: "PATH"));
}

/* How long a program may go without traffic: --timeout, and its time to start or to close. */
static uint64_t patience_ns(const struct test_spec *spec)
{
    return spec->timeout_ms * NS_PER_MS + QUIET_NS;
}

/* Asks the kernel, because a trial connection would use up the server's one accept(). */
static bool tcp_port_listens(uint16_t port)
{
    const struct tree tree = tree_unwatched(NULL);

    return tree_has_tcp_listener(&tree, "/proc/net/tcp6", port).value ||
           tree_has_tcp_listener(&tree, "/proc/net/tcp", port).value;
}

/* Until `instance` has ended or, with a port, listens there. It is ended when it takes too long. */
static int await(struct probe *probe, struct instance *instance, uint16_t port)
{
    const uint64_t deadline_ns = clock_now_ns() + patience_ns(&probe->request->spec);

    while (instance->pid && !(port && tcp_port_listens(port))) {
        if (control_stopped(probe->control))
            return probe_cancelled(probe, STAGE_PREPARE);
        if (clock_now_ns() >= deadline_ns)
            instance_end(instance);
        instances_tend(probe, instance, 1);
    }
    return 0;
}

/* perftest exits 1 after printing its version, so only the line counts. */
static int ask_version(struct probe *probe, struct program_test *test)
{
    struct instance *instance = &test->instances[plays(probe, SERVER) ? SERVER : CLIENT];
    struct text_list words = {0};

    *LIST_ADD(&probe->arena, &words) = test->path;
    *LIST_ADD(&probe->arena, &words) = test->family->version_flag;
    int status = instance_start(probe, instance, test->family, words);
    if (status == 0)
        status = await(probe, instance, 0);
    if (status < 0)
        return status;
    if (!*instance->transcript.figures.version)
        return instance_fail_set_up(probe, instance, "gave no version");
    test->address.version = arena_strdup(&probe->arena, instance->transcript.figures.version);
    instance->words.count = 0; /* as if it had not run */
    return 0;
}

/* A name in the abstract namespace is a lock that dies with its holder. Nothing listens on it. */
static bool take_lock(int fd, uint16_t port)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    const int length =
        snprintf(address.sun_path + 1, sizeof(address.sun_path) - 1, "uetdiag-port-%u", port);

    return bind(fd, (const struct sockaddr *)&address,
                (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + (size_t)length)) == 0;
}

/* The first port that has no listener and that no other worker has taken, until `finish`. */
static int claim_port(struct probe *probe, struct program_test *test)
{
    const char *named = arguments_find(&probe->request->spec.program.arguments, 'p', "port");
    const uint16_t choices = named ? 1 : test->family->port_choices;
    uint64_t first = PROGRAM_TCP_PORT;

    if (named && (!text_to_u64(named, 0, &first) || first == 0 || first > UINT16_MAX))
        return PROBE_FAIL(probe, STAGE_PREPARE, EINVAL, "'%s' is not a TCP port", named);
    test->port_claim = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    for (uint16_t offset = 0; test->port_claim >= 0 && offset < choices; offset++) {
        test->address.port = (uint16_t)(first + offset);
        if (!tcp_port_listens(test->address.port) &&
            take_lock(test->port_claim, test->address.port))
            return 0;
    }

    const int status =
        probe_fail_call(probe, STAGE_PREPARE, test->port_claim < 0 ? errno : EADDRINUSE,
                        "cannot use TCP port %u", (uint16_t)first);
    probe_blame(probe, CAUSE_PROGRAM_UNUSABLE, "end the earlier run that this shows:", status);
    fix_run(
        &probe->arena, &probe->error.fix, NULL, AS_ROOT,
        WORDS("ss", "-ltnp", "sport", "=", arena_printf(&probe->arena, ":%u", (uint16_t)first)));
    return status;
}

static int begin_watch(struct probe *probe, struct program_test *test)
{
    const char *netdev = probe->request->local.netdev;
    const char *other = netdev_other_stack(&probe->arena, netdev);

    if (other)
        return PROBE_UNSUPPORTED(probe,
                                 "%s has a raw socket on %s, and if that is a UET stack, a second "
                                 "would break its connections",
                                 other, netdev);
    packet_watch_begin(&test->watch, netdev);
    return 0;
}

static int prepare(struct probe *probe, json_t **address)
{
    const struct probe_request *request = probe->request;
    struct program_test *test = ARENA_NEW(&probe->arena, struct program_test);

    probe->state = test;
    test->family = request->spec.engine == ENGINE_PERFTEST ? &perftest_family : &ru_family;
    test->port_claim = -1;
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        test->instances[side].role = side == SERVER ? "server" : "client";
        test->instances[side].shown_pid = &probe->control->program_pids[side];
    }

    const char *name = test->family->program(request->spec.test);
    test->conduct = test->family->conduct(request);
    if (test->conduct.obstacle)
        return PROBE_UNSUPPORTED(probe, "%s", test->conduct.obstacle);
    if (!name || !request->local.device || !request->spec.program.server)
        return PROBE_FAIL(probe, STAGE_PREPARE, EINVAL, "%s lacks a program, a device or a server",
                          test_names[request->spec.test]);

    int status = find_program(probe, test, name);
    if (status == 0 && request->spec.program.watched)
        status = begin_watch(probe, test);
    if (status == 0 && test->family->version_flag)
        status = ask_version(probe, test);
    if (status == 0 && plays(probe, SERVER))
        status = claim_port(probe, test);
    /* The programs inherit the CPUs. */
    if (status == 0)
        status = adapter_move_near(probe, adapter_directory(probe), &test->placement);
    if (status == 0)
        *address = codec_encode(&program_address_codec, &test->address);
    return status;
}

static int start(struct probe *probe, enum side side)
{
    struct program_test *test = probe->state;
    const struct program_settings *settings = &probe->request->spec.program;
    struct text_list words = {0};

    *LIST_ADD(&probe->arena, &words) = test->path;
    test->family->add_arguments(&probe->arena, probe->request, test->address.port, &words);
    FOR_EACH (argument, &settings->arguments)
        *LIST_ADD(&probe->arena, &words) = *argument;
    /* Only where it is needed, since older programs lack the option. */
    if (side == CLIENT && test->conduct.source_option && socket_route_has_other_source(probe))
        arguments_add(&probe->arena, &words, test->conduct.source_option, "%s",
                      probe->request->local.address);
    if (side == CLIENT)
        *LIST_ADD(&probe->arena, &words) = settings->server;
    return instance_start(probe, &test->instances[side], test->family, words);
}

static int start_server(struct probe *probe, struct program_test *test)
{
    struct instance *server = &test->instances[SERVER];
    int status = start(probe, SERVER);

    if (status < 0 || test->conduct.listens_by_cm)
        return status;
    status = await(probe, server, test->address.port);
    if (status < 0 || server->pid)
        return status;
    return instance_fail_set_up(
        probe, server,
        arena_printf(&probe->arena, "never listened on TCP port %u", test->address.port));
}

static int connect_ends(struct probe *probe, const json_t *peer_address)
{
    struct program_test *test = probe->state;
    struct program_address peer;
    const int status = probe_decode_address(probe, &program_address_codec, peer_address, &peer);

    if (status < 0)
        return status;
    if (test->address.version && !text_equal(test->address.version, peer.version))
        return probe_blame(
            probe, CAUSE_HOST_DRIFT,
            "install one version of perftest on all hosts, or name one with --bin-dir",
            PROBE_FAIL(probe, STAGE_CONNECT, EPROTO,
                       "perftest's versions differ, so it was not run: %s has %s and %s has %s",
                       probe->request->local.host, test->address.version, probe->request->peer.host,
                       peer.version ?: "none"));
    if (plays(probe, SERVER))
        return start_server(probe, test);
    test->address.port = peer.port;
    return 0;
}

/* For a port with no counter, or one that other jobs keep moving. */
static double limit_s(const struct test_spec *spec)
{
    const double iteration_ms = spec->timeout_ms / ITERATIONS_PER_TIMEOUT *
                                (1 + (double)spec->size_bytes / BYTES_PER_SHARE);
    const double count = (double)spec->iterations * (spec->qps ?: 1);

    return (double)patience_ns(spec) / 1e9 + (spec->duration_ms + count * iteration_ms) / 1e3;
}

/* Why the run should be ended now, or NULL. */
static const char *hang_complaint(struct probe *probe, struct hang_detector *detector)
{
    const struct test_spec *spec = &probe->request->spec;
    const uint64_t now_ns = clock_now_ns();
    const uint64_t before = detector->packets;

    if ((double)(now_ns - detector->started_ns) / 1e9 > limit_s(spec))
        return arena_printf(&probe->arena, "was still running after %.0f s", limit_s(spec));
    if (!detector->counter || now_ns - detector->looked_ns < LOOK_EVERY_NS)
        return NULL;
    detector->looked_ns = now_ns;
    if (adapter_read_counter(detector->counter, &detector->packets) &&
        detector->packets - before > BACKGROUND_PACKETS)
        detector->moved_ns = now_ns;
    if (now_ns - detector->moved_ns < patience_ns(spec))
        return NULL;
    return arena_printf(&probe->arena, "hung: no traffic arrived for %.0f s",
                        (double)patience_ns(spec) / 1e9);
}

/* A server that listens by RDMA CM cannot be seen to, so its client tries until it is there. */
static bool came_too_early(const struct probe *probe, const struct hang_detector *detector)
{
    const struct program_test *test = probe->state;
    const struct instance *client = &test->instances[CLIENT];

    return !client->pid && client->transcript.pattern &&
           client->transcript.pattern->sign == SIGN_REFUSED && test->conduct.listens_by_cm &&
           clock_now_ns() - detector->started_ns < probe->request->spec.timeout_ms * NS_PER_MS;
}

/* A program that has failed, or 0. Then `*running` is one that has not ended, or NULL. */
static int review(struct probe *probe, struct instance **running)
{
    struct program_test *test = probe->state;
    int status = 0;

    *running = NULL;
    FOR_EACH_IN_ARRAY (instance, test->instances) {
        if (instance->pid)
            *running = instance;
        else if (instance->words.count && (status == 0 || probe->error.secondary))
            status = instance_judge_exit(probe, instance) ?: status;
    }
    return status;
}

static int follow(struct probe *probe, struct program_test *test)
{
    const uint64_t now_ns = clock_now_ns();
    struct hang_detector detector = {.started_ns = now_ns, .looked_ns = now_ns, .moved_ns = now_ns};
    uint64_t stopped_ns = 0;

    /* Not every adapter counts what never leaves it. */
    if (!test->conduct.unacknowledged && probe->request->role != ROLE_LOOPBACK)
        detector.counter = adapter_packet_counter(probe, &detector.packets);
    for (;;) {
        struct instance *running = NULL;

        instances_tend(probe, test->instances, SIDE_COUNT);
        packet_watch_tend(&test->watch);
        int status = !stopped_ns && came_too_early(probe, &detector) ? start(probe, CLIENT) : 0;
        if (status == 0)
            status = review(probe, &running);
        if (status < 0 || !running)
            return status;
        if (!stopped_ns && control_stopped(probe->control))
            stopped_ns = clock_now_ns();
        if (stopped_ns && clock_now_ns() - stopped_ns >= LAST_WORDS_NS)
            return instance_fail_stopped(probe, running);

        const char *complaint = hang_complaint(probe, &detector);
        if (complaint) {
            instance_end(running);
            return instance_fail_hung(probe, running, complaint);
        }
    }
}

static int run(struct probe *probe)
{
    struct program_test *test = probe->state;
    int status = plays(probe, CLIENT) ? start(probe, CLIENT) : 0;

    if (status == 0)
        status = follow(probe, test);
    if (status == 0 && plays(probe, CLIENT)) {
        status = instance_take_figures(probe, &test->instances[CLIENT]);
        probe->measurement.method.qps = test->conduct.qps;
        return status;
    }
    probe->measurement.method.retransmits = test->instances[SERVER].transcript.resends;
    return status;
}

/* There is nothing left to answer: each end's `run` has outlasted its program. */
static int serve(struct probe *probe)
{
    (void)probe;
    return 0;
}

static struct program_log log_of(struct probe *probe, const struct instance *instance)
{
    struct arena *arena = &probe->arena;
    struct text_list quoted = {0};

    FOR_EACH (word, &instance->words)
        *LIST_ADD(arena, &quoted) = text_shell_word(arena, *word);
    return (struct program_log){
        .host = probe->request->local.host,
        .role = instance->role,
        .command = text_list_join(arena, &quoted, " "),
        .outcome = instance_outcome(arena, instance),
        .lines = transcript_lines(arena, &instance->transcript),
    };
}

static void finish(struct probe *probe)
{
    struct program_test *test = probe->state;
    struct program_log_list logs = {0};
    uint64_t lines = 0;

    FOR_EACH_IN_ARRAY (instance, test->instances) {
        instance_end(instance);
        lines += instance->transcript.line_count;
        if (instance->words.count)
            *LIST_ADD(&probe->arena, &logs) = log_of(probe, instance);
    }
    const struct capture *packets =
        packet_watch_end(&test->watch, &probe->arena, probe->request->local.netdev);

    if (logs.count > 0)
        logs.items->packets = packets;
    probe->details = json_pack("{so sI}", "logs", codec_encode(&program_log_list_codec, &logs),
                               "lines", (json_int_t)lines);
    descriptor_close(&test->port_claim);
    adapter_move_back(&test->placement);
}

const struct probe_ops program_probe = {PROGRAM_PROBE, prepare, connect_ends, run, serve, finish};
