#include "runner/cli/table.h"

#include "core/base/hostrange.h"
#include "core/model/search.h"
#include "runner/cli/parser.h"

/* The modes that take an option. */
#define IN(mode) RUN_BIT(RUN_##mode)
#define ANY (RUN_BIT(RUN_MODE_COUNT) - 1)
#define PLANS (IN(MATRIX) | IN(DRY_RUN))
#define TRAFFIC (PLANS | IN(TROUBLESHOOT))
#define CHECKS (IN(CHECKS) | IN(MATRIX) | IN(LOAD))
#define REPORTS \
    (CHECKS | IN(TROUBLESHOOT) | IN(RETEST) | IN(JOB) | IN(FABRIC) | IN(SOAK) | IN(PCAP) | IN(LOGS))
#define NOT_SAVED (ANY & ~IN(PCAP) & ~IN(LOAD))
#define NOT_LOGS (ANY & ~IN(PCAP) & ~IN(LOGS))
#define NOT_WATCH (ANY & ~IN(WATCH))
#define NOT_RETEST (ANY & ~IN(RETEST)) /* it judges as the saved run did */

static const char *const format_names[] = {
    [FORMAT_TEXT] = "text", [FORMAT_JSON] = "json",
    [FORMAT_CSV] = "csv",   [FORMAT_PROMETHEUS] = "prometheus",
    [FORMAT_HTML] = "html",
};

/* clang-format off */
#define ROW(name, letter, arity, value, help, taken_by, ...) \
    {name, letter, SECTION, arity, value, help, .modes = (taken_by) | IN(HELP) | IN(VERSION), __VA_ARGS__}
#define FLAG(name, letter, ...) ROW(name, letter, TAKES_NOTHING, NULL, __VA_ARGS__)
#define VALUE(name, letter, ...) ROW(name, letter, TAKES_VALUE, __VA_ARGS__)
#define LIST(name, letter, ...) ROW(name, letter, TAKES_LIST, __VA_ARGS__)

/* What it does. */
#define ASKS(mode) .asks = IN(mode)
#define INTO(member, setter) .set = (setter), .offset = offsetof(struct options, member)
#define RANGE(member, setter, least, most) INTO(member, setter), .min = (least), .max = (most)
#define CHOICE(member, names) INTO(member, set_choice), .choices = (names), .max = ARRAY_SIZE(names)
#define FORMAT(constant) INTO(format, set_choice), .min = (constant)
#define PER_TEST(more) .traits = (OPTION_PER_TEST | (more))

const struct option_info option_table[] = {
#define SECTION SECTION_MODES
    FLAG("diagnose", 'd', "run all basic checks (the default)", CHECKS, INTO(criteria.basic_set, set_true)),
    LIST("diagnoses", 'D', "NAME...", "run only these checks", CHECKS, .set = set_checks),
    FLAG("hpc-check", 0, "run the HPC checks", CHECKS, .set = set_hpc_set),
    LIST("hpc-checks", 0, "NAME...", "run only these HPC checks", CHECKS, .set = set_hpc_checks),
    FLAG("perftest", 'p', "measure send, read and write latency for every pair",
         PLANS | IN(LOAD), ASKS(MATRIX)),
    LIST("perftests", 'P', "TEST...", "measure only these tests",
         PLANS | IN(SOAK), ASKS(MATRIX), .set = set_tests, PER_TEST(0)),
    VALUE("scenario", 0, "FILE", "run a JSON list of tests, for one report",
          PLANS, ASKS(MATRIX), INTO(scenario, set_text), .traits = OPTION_INPUT,
          .rivals = "perftests pattern concurrent sample"),
    FLAG("troubleshoot", 't', "find the root cause, and the host to blame",
         IN(TROUBLESHOOT) | IN(LOAD), ASKS(TROUBLESHOOT)),
    VALUE("job", 0, "NAME|ID", "why a running job hangs: by program or Slurm job id",
          IN(JOB), ASKS(JOB), .set = set_job, .rivals = "pid baseline history tolerance expect checks-dir"),
    VALUE("soak", 0, "DURATION", "light probes for 90, 10m or 8h, with a timeline",
          IN(SOAK), ASKS(SOAK), .set = set_soak, .traits = OPTION_LIVE,
          .rivals = "pid interval tolerance expect checks-dir"),
    ROW("logs", 0, TAKES_WORDS, "FILE...", "find why a job died, from its logs; -t then tests",
        IN(LOGS) | IN(TROUBLESHOOT), ASKS(LOGS), INTO(logs, set_texts), .traits = OPTION_INPUT),
    ROW("pcap", 0, TAKES_WORDS, "FILE...", "find what went wrong in a capture of UET traffic",
        IN(PCAP), ASKS(PCAP), INTO(captures, set_texts), .traits = OPTION_INPUT),
    ROW("fabric", 0, TAKES_OPTIONAL, "[FILE]", "find the bad InfiniBand cable; or judge ibnetdiscover's",
        IN(FABRIC) | IN(MATRIX) | IN(TROUBLESHOOT) | IN(LOAD), ASKS(FABRIC), .set = set_fabric,
        .traits = OPTION_SWITCH | OPTION_INPUT, .rivals = "expect pid checks-dir tolerance"),
    VALUE("retest", 0, "FILE", "run again what failed in a saved run",
          IN(RETEST), ASKS(RETEST), INTO(retest, set_text), .traits = OPTION_INPUT),
    ROW("watch", 'w', TAKES_OPTIONAL, "[SECONDS]", "live ports, rates, counters and log (every 2 s)",
        IN(WATCH), ASKS(WATCH), RANGE(watch_ms, set_milliseconds, 100, DAY_MS)),
    FLAG("inventory", 0, "a row for each port of each host, and no verdict",
         IN(CHECKS) | IN(LOAD), INTO(inventory, set_true),
         .rivals = "diagnose diagnoses hpc-check hpc-checks expect baseline history tolerance interval "
                   "quiet failed-hosts interactive"),
    FLAG("list", 0, "list the checks and tests", IN(LIST), ASKS(LIST)),
    ROW("explain", 0, TAKES_WORDS, "WHAT", "explain a check, cause, counter, option or status",
        IN(EXPLAIN), ASKS(EXPLAIN), INTO(explain, set_texts)),
    FLAG("usage", 'h', "show the common commands, on one screen", ANY, ASKS(HELP), INTO(brief_help, set_true)),
    FLAG("help", 0, "list every option", ANY, ASKS(HELP)),
    FLAG("version", 0, "show the version", ANY, ASKS(VERSION)),
#undef SECTION

#define SECTION SECTION_HOSTS
    LIST("hosts", 'H', "HOST...", "[user@]name[:port][=data-address], n[01-16], @file",
         NOT_SAVED, .set = set_hosts, PER_TEST(OPTION_LIVE)),
    VALUE("launcher", 0, "libssh|ssh|slurm|mpi|exec:TEMPLATE", "default libssh; slurm in an allocation",
          NOT_SAVED, .set = set_launcher, .traits = OPTION_LIVE),
    VALUE("listen", 0, "ADDRESS", "where slurm's and mpi's hosts connect back to",
          NOT_SAVED, .set = set_listen),
    VALUE("user", 'u', "NAME", "SSH user", ANY, INTO(login.user, set_user), .traits = OPTION_SSH),
    VALUE("key-file", 'k', "FILE", "SSH key; otherwise ssh-agent and ~/.ssh decide",
          ANY, INTO(login.key_file, set_text), .traits = OPTION_SSH | OPTION_INPUT),
    FLAG("accept-new", 0, "record unknown host keys; never a changed one",
         ANY, INTO(login.accept_new, set_true), .traits = OPTION_SSH),
    FLAG("allow-unreachable", 0, "an unreachable host is INFO", ANY, INTO(allow_unreachable, set_true)),
    ROW("env", 0, TAKES_WORDS, "NAME=VALUE...", "set on the hosts, also under --sudo and for --prepare",
        NOT_SAVED, INTO(login.environment, set_environment), .traits = OPTION_ADDS_UP),
    VALUE("agent", 0, "PATH", "use this agent; copied if a host lacks it",
          ANY, INTO(login.agent, set_text), .traits = OPTION_INPUT),
#undef SECTION

#define SECTION SECTION_PREPARING
    VALUE("workdir", 0, "DIR", "the working directory on the hosts",
          NOT_SAVED, INTO(login.workdir, set_text), .traits = OPTION_LIVE | OPTION_REMOTE_PATH),
    FLAG("sudo", 0, "run the agent as root; never asks for a password", NOT_SAVED, INTO(login.sudo, set_true)),
    ROW("prepare", 0, TAKES_EACH, "COMMAND", "run first, on all hosts at once; repeat for stages",
        IN(CHECKS) | TRAFFIC | IN(RETEST), INTO(stages, set_texts), .traits = OPTION_LIVE | OPTION_REMOTE_PATH),
    FLAG("no-prepare", 0, "leave out the stages of a configuration file", ANY, .rivals = "prepare"),
    VALUE("ensure-device", 0, "NAME", "make this software device where it is missing",
          IN(CHECKS) | TRAFFIC | IN(RETEST), INTO(ensure.name, set_device_name), .traits = OPTION_LIVE),
    VALUE("link-type", 0, "uprot|rxe|siw", "its kind",
          ANY, CHOICE(ensure.link_type, link_type_names), .traits = OPTION_OF_DEVICE),
    VALUE("netdev", 0, "IF", "its network interface",
          ANY, INTO(ensure.netdev, set_netdev_name), .traits = OPTION_OF_DEVICE),
    VALUE("kmod", 0, "FILE", "its module, if not the installed one",
          ANY, INTO(ensure.kmod, set_text), .traits = OPTION_OF_DEVICE | OPTION_INPUT),
    FLAG("reload", 0, "delete it and unload its module first",
         ANY, INTO(ensure.reload, set_true), .traits = OPTION_OF_DEVICE),
#undef SECTION

#define SECTION SECTION_JUDGING
    LIST("device", 0, "NAME[:PORT]...", "these devices or globs; several, or all, are rails",
         NOT_RETEST, INTO(criteria.devices, set_devices), PER_TEST(0)),
    LIST("exclude", 0, "NAME[:PORT]...", "not these devices",
         NOT_RETEST, INTO(criteria.excludes, set_devices), PER_TEST(OPTION_ADDS_UP)),
    VALUE("gid-index", 0, "N", "default: the GID that reaches the peer",
          NOT_RETEST, RANGE(criteria.gid_index, set_setting, 0, UINT16_MAX), PER_TEST(0)),
    LIST("expect", 0, "KEY=VALUE...", "ports, rate, mtu, firmware, latency, bandwidth",
         NOT_WATCH & NOT_RETEST & NOT_LOGS, .set = set_expectations, PER_TEST(OPTION_ADDS_UP)),
    LIST("ignore", 0, "CHECK[:SUBJECT]...", "waive a check or a cause: FAIL becomes INFO",
         ANY, .set = set_waivers, .traits = OPTION_ADDS_UP),
    VALUE("interval", 0, "SECONDS", "measure counter growth over this long",
          NOT_SAVED & NOT_WATCH & NOT_LOGS & ~IN(TROUBLESHOOT), RANGE(interval_ms, set_milliseconds, 10, DAY_MS),
          .traits = OPTION_LIVE),
    VALUE("baseline", 0, "FILE", "compare with a saved run",
          NOT_WATCH & NOT_LOGS & ~IN(DRY_RUN), INTO(baseline, set_text), .traits = OPTION_INPUT, .rivals = "interval"),
    VALUE("history", 0, "DIR", "keep dated runs here, and compare with them",
          REPORTS & NOT_LOGS, INTO(history, set_text), .traits = OPTION_INPUT, .rivals = "baseline"),
    VALUE("tolerance", 0, "PERCENT", "how much worse a figure may get (adapters: 10)",
          REPORTS & NOT_LOGS, RANGE(criteria.tolerance_percent, set_percent, 1, 1000)),
    VALUE("pid", 0, "N", "judge this process's limits and environment",
          NOT_SAVED & NOT_WATCH & NOT_LOGS, RANGE(pid, set_u32, 1, INT32_MAX), .traits = OPTION_LIVE),
    VALUE("checks-dir", 0, "DIR", "site checks (/etc/uetdiag/checks.d)",
          NOT_SAVED & NOT_WATCH & NOT_LOGS, INTO(checks_dir, set_text), .traits = OPTION_LIVE | OPTION_INPUT),
    ROW("sysroot", 0, TAKES_WORDS, "PATH...", "judge sosreports or copied trees, packed or not",
          IN(CHECKS) | IN(WATCH) | IN(RETEST), INTO(sysroots, set_sysroot)),
    VALUE("node-name-map", 0, "FILE", "names for --fabric's nodes: 0xGUID \"NAME\" a line",
          ANY, INTO(node_name_map, set_text), .traits = OPTION_INPUT),
    VALUE("load", 0, "FILE", "judge and show a saved run",
          IN(LOAD), ASKS(LOAD), INTO(load, set_text), .traits = OPTION_INPUT),
#undef SECTION

#define SECTION SECTION_MEASURING
    LIST("message-size", 's', "N...", "bytes, 4k, 1M; A:B sweeps by doubling",
         PLANS | IN(SOAK), .set = set_sizes, PER_TEST(0)),
    VALUE("iterations", 'i', "N", "messages a cell (10000 or 1 s; bandwidth 1 s)",
          TRAFFIC, RANGE(spec.iterations, set_u64, 1, MAX_ITERATIONS), PER_TEST(0)),
    VALUE("duration", 0, "SECONDS", "time a cell",
          TRAFFIC | IN(WATCH), RANGE(spec.duration_ms, set_milliseconds, 1, DAY_MS), PER_TEST(OPTION_NOT_UET)),
    VALUE("timeout", 0, "SECONDS", "how long a cell may make no progress (5)",
          TRAFFIC | IN(SOAK), RANGE(spec.timeout_ms, set_milliseconds, 100, DAY_MS), PER_TEST(0)),
    VALUE("repeat", 0, "N", "runs of each cell; shows their median and spread",
          TRAFFIC, RANGE(repeat, set_u32, 1, MAX_REPEAT), PER_TEST(0)),
    VALUE("parallel", 0, "N", "most pairs at once", TRAFFIC, RANGE(parallel, set_u32, 1, UINT16_MAX)),
    VALUE("pattern", 0, "all-to-all|pairwise|ring|bisection|one-to-many|many-to-one",
          "which flows there are (all-to-all)", PLANS, CHOICE(workload.pattern, pattern_names), PER_TEST(0)),
    FLAG("concurrent", 0, "all flows at once, over the same window",
         PLANS, INTO(workload.concurrent, set_true), PER_TEST(0)),
    VALUE("sample", 0, "N", "only N random rounds of all-to-all",
          PLANS, RANGE(workload.sample, set_u32, 1, 2 * (uint64_t)MAX_HOSTS), PER_TEST(0)),
    VALUE("seed", 0, "N", "draw the same sample again",
          PLANS, RANGE(workload.seed, set_u32, 1, UINT32_MAX), PER_TEST(0)),
    FLAG("cross-rail", 0, "every NIC against every NIC; shows swapped cables",
         PLANS | IN(SOAK), INTO(criteria.cross_rail, set_true), PER_TEST(0)),
    FLAG("dry-run", 0, "print the rounds and the time, and send nothing", IN(DRY_RUN), ASKS(DRY_RUN)),
    VALUE("qps", 0, "N", "queue pairs in a bandwidth test",
          TRAFFIC, RANGE(spec.qps, set_u32, 1, MAX_QPS), PER_TEST(OPTION_NOT_UET | OPTION_NOT_LIBFABRIC)),
    VALUE("depth", 0, "N", "messages in flight on each",
          TRAFFIC, RANGE(spec.depth, set_u32, 1, MAX_DEPTH), PER_TEST(OPTION_NOT_UET)),
    FLAG("bidirectional", 0, "bandwidth both ways at once, summed",
         TRAFFIC, INTO(spec.bidirectional, set_true), PER_TEST(OPTION_NOT_UET)),
    FLAG("events", 0, "sleep on completion events",
         TRAFFIC, INTO(spec.events, set_true), PER_TEST(0), .rivals = "no-events"),
    FLAG("no-events", 0, "poll (the default, but for the uet engine)", TRAFFIC, INTO(engine.polls, set_true)),
    FLAG("verify", 0, "check every byte", TRAFFIC, INTO(spec.verify, set_true), PER_TEST(OPTION_NOT_PERFTEST)),
    VALUE("post", 0, "classic|wr", "ibv_post_send, or the ibv_wr_* calls",
          TRAFFIC, CHOICE(spec.post, post_style_names), PER_TEST(OPTION_NOT_PERFTEST | OPTION_NOT_LIBFABRIC)),
    FLAG("cm", 0, "connect by RDMA CM; always so on iWARP",
         TRAFFIC, INTO(spec.cm, set_true), PER_TEST(OPTION_NOT_UET | OPTION_NOT_LIBFABRIC)),
    VALUE("cpu", 0, "N", "poll on this CPU, not on the NIC's NUMA node",
          TRAFFIC, RANGE(spec.cpu, set_setting, 0, 8191), PER_TEST(0)),
    /* The checks judge the class, the partition and the programs that traffic would use. */
    VALUE("tos", 0, "N", "traffic class byte (DSCP times 4)",
          NOT_WATCH & NOT_RETEST, RANGE(criteria.tos, set_setting, 0, UINT8_MAX), PER_TEST(OPTION_NOT_UET | OPTION_NOT_LIBFABRIC)),
    VALUE("sl", 0, "N", "service level",
          TRAFFIC | IN(SOAK), RANGE(spec.path.sl, set_setting, 0, 15), PER_TEST(OPTION_NOT_UET | OPTION_NOT_LIBFABRIC)),
    VALUE("pkey", 0, "N", "partition key, such as 0x8001",
          NOT_WATCH & NOT_RETEST, RANGE(criteria.pkey, set_setting, 1, UINT16_MAX), PER_TEST(OPTION_NOT_UET | OPTION_NOT_LIBFABRIC)),
    VALUE("mtu", 0, "N", "path MTU, 256 to 4096 (the ports' smaller)", TRAFFIC, .set = set_mtu, PER_TEST(OPTION_NOT_LIBFABRIC)),
    VALUE("qp-timeout", 0, "N", "ACK timeout: 4.096 us times 2^N",
          TRAFFIC, RANGE(spec.path.qp_timeout, set_setting, 0, 31), PER_TEST(OPTION_NOT_UET | OPTION_NOT_LIBFABRIC)),
    VALUE("retry", 0, "N", "resends before a request fails",
          TRAFFIC, RANGE(spec.path.retry, set_setting, 0, 7), PER_TEST(OPTION_NOT_UET | OPTION_NOT_PERFTEST | OPTION_NOT_LIBFABRIC)),
    VALUE("engine", 0, "verbs|uet|perftest|libfabric", "default: uet on UET, libfabric on Slingshot, or verbs",
          TRAFFIC, CHOICE(spec.engine, engine_names)),
    VALUE("provider", 0, "NAME", "libfabric's, such as tcp (default: the port's own)",
          TRAFFIC, INTO(spec.provider, set_provider)),
    VALUE("engine-args", 0, "TEXT", "more arguments for that engine's programs",
          PLANS | IN(RETEST), .set = set_engine_args, .traits = OPTION_NOT_BUILT_IN),
    VALUE("bin-dir", 0, "DIR", "where they are on the hosts (default: PATH)",
          NOT_WATCH, INTO(spec.program.bin_dir, set_text)),
    VALUE("rma-test", 0, "rma|rma_ex|rma_ex64", "ibv_ru_rma's mode (rma_ex64)",
          PLANS, CHOICE(spec.program.rma_test, rma_test_names),
          .traits = OPTION_NOT_BUILT_IN | OPTION_NOT_PERFTEST),
#undef SECTION

#define SECTION SECTION_OUTPUT
    VALUE("format", 0, "text|json|csv|prometheus|html", "default: by -o's extension, or else text",
          ANY, CHOICE(format, format_names)),
    FLAG("json", 0, "the same as --format json", ANY, FORMAT(FORMAT_JSON)),
    FLAG("plain", 0, "the same as --format text", ANY, FORMAT(FORMAT_TEXT)),
    FLAG("quiet", 0, "print one line: the verdict and the first fault", REPORTS, FORMAT(FORMAT_QUIET)),
    ROW("failed-hosts", 0, TAKES_OPTIONAL, "[suspected]", "print only the hosts to drain, as a range",
        REPORTS, INTO(format, set_failed_hosts), .traits = OPTION_SWITCH),
    FLAG("interactive", 0, "stay in a console: browse, measure again",
         REPORTS | IN(WATCH), INTO(interactive, set_true)),
    VALUE("output", 'o', "FILE", "write the report here", NOT_WATCH, INTO(output, set_text)),
    VALUE("save", 0, "FILE", "keep the run with its facts, for --load", REPORTS, INTO(save, set_text)),
    FLAG("redact", 0, "put aliases for names, addresses and serial numbers",
         REPORTS, INTO(redact, set_true)),
    VALUE("config", 0, "FILE", "flags from a file (/etc/uetdiag/uetdiag.conf)",
          ANY, INTO(config, set_text), .traits = OPTION_INPUT),
    FLAG("debug", 0, "show what is read, run and sent, on stderr", ANY, INTO(debug, set_true)),
#undef SECTION
};
/* clang-format on */

const size_t option_count = ARRAY_SIZE(option_table);

const struct option_info *option_by_name(const char *name)
{
    FOR_EACH_IN_ARRAY (info, option_table) {
        if (text_same_name(info->name, name))
            return info;
    }
    return NULL;
}

/* "size" is a word of message-size, and so is "sizes". */
static bool has_word(struct arena *arena, const char *name, const char *typed)
{
    const struct text_list words = text_split(arena, name, "-");

    return ANY_OF(word, &words,
                  text_same_name(typed, *word) ||
                      text_same_name(typed, arena_printf(arena, "%ss", *word)));
}

const char *option_suggestion(struct arena *arena, const char *typed)
{
    struct text_list names = {0};

    FOR_EACH_IN_ARRAY (info, option_table)
        *LIST_ADD(arena, &names) = info->name;
    const char *nearest = text_nearest(typed, &names);
    /* The start of a name, as getopt would take it, is no slip for another. */
    FOR_EACH (name, &names) {
        if (*typed && text_starts_with(*name, typed) && !text_starts_with(nearest, typed))
            nearest = *name;
    }
    FOR_EACH (name, &names) {
        if (!nearest && has_word(arena, *name, typed))
            nearest = *name;
    }
    return nearest ? arena_printf(arena, "; did you mean --%s?", nearest) : "";
}

static bool contradicts(const struct option_info *info, const struct option_info *other)
{
    struct arena arena = {0};
    const struct text_list rivals = text_split(&arena, info->rivals ?: "", " ");
    const bool is_rival = text_list_has(&rivals, other->name);

    arena_free(&arena);
    return is_rival || (info->set == set_sysroot && (other->traits & OPTION_LIVE));
}

bool options_conflict(const struct option_info *a, const struct option_info *b)
{
    const bool share_a_mode = !(a->asks | b->asks) || (a->asks & b->modes) || (b->asks & a->modes);
    const bool share_a_field = a != b && a->offset && a->offset == b->offset;

    return !share_a_mode || share_a_field || contradicts(a, b) || contradicts(b, a);
}
