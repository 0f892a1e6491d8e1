/*
 * What every fix says beside its cure: first what a command may disturb, then where to keep a
 * change that a boot would undo, and last the uetdiag command that tells whether it worked.
 */
#include "checks/registry.h"
#include "core/base/arguments.h"
#include "core/base/hostrange.h"
#include "core/model/search.h"
#include "diagnose/diagnose.h"
#include "diagnose/next_run.h"
#include "diagnose/stages.h"

#include <fnmatch.h>
#include <inttypes.h>

#define HOSTS_AS_A_RANGE_FROM 4

#define CUTS_LOGIN \
    "Take care: this can cut off your login, if it uses that interface, and break running jobs."
#define ENDS_JOBS "Take care: this breaks the jobs that are using that device."
#define STALLS_JOBS "Take care: this can interrupt running jobs."

#define IN_NETWORK                                                                          \
    "make the same change in the host's network configuration (netplan, NetworkManager or " \
    "systemd-networkd)"

/* By globs on the command line. The first row that fits counts. */
static const struct side_effect {
    const char *command;
    const char *warning; /* or NULL */
    const char *to_keep; /* NULL where the change stays, or is meant not to */
} side_effects[] = {
    {"ip link set * xdp off", STALLS_JOBS, NULL},
    {"ip link set * mtu *", CUTS_LOGIN, IN_NETWORK},
    {"ip link set * up", NULL, IN_NETWORK},
    {"ip link del *", CUTS_LOGIN, IN_NETWORK},
    {"ip link *set *", CUTS_LOGIN, IN_NETWORK},
    {"ip addr add *", NULL, IN_NETWORK},
    {"ip addr del *", CUTS_LOGIN, IN_NETWORK},
    {"ip neigh del *", NULL, IN_NETWORK},
    {"ip route add *", CUTS_LOGIN, IN_NETWORK},
    {"ip -[46] route *", CUTS_LOGIN, IN_NETWORK},
    {"ip -[46] rule *", CUTS_LOGIN, IN_NETWORK},
    {"ethtool -L *", CUTS_LOGIN, IN_NETWORK},
    {"tc qdisc del *", STALLS_JOBS, "if a script adds the qdisc, take it out there too"},
    {"nft list *", NULL, NULL},
    {"nft *", NULL,
     "make the same change in what loads the firewall, such as /etc/nftables.conf or "
     "firewalld"},
    {"ip*tables* -[DI] *", NULL,
     "make the same change in what loads the firewall, such as /etc/iptables or "
     "/etc/sysconfig/iptables"},
    {"sysctl -w *.arp_ignore=*", CUTS_LOGIN, "put the settings in a file in /etc/sysctl.d"},
    {"sysctl -w *", NULL, "put the setting in a file in /etc/sysctl.d"},
    {"modprobe *", NULL, "name the module in a file in /etc/modules-load.d"},
    {"rdma link delete *", ENDS_JOBS, NULL},
    {"rdma link add *", NULL, "have a systemd unit or a udev rule run the `rdma link add`"},
    {"chmod * /dev/*", NULL, "install rdma-core, whose udev rules set the mode"},
    {"devlink dev eswitch set *", CUTS_LOGIN, "take switchdev mode out of what sets it"},
    {"setpci *", STALLS_JOBS, "turn ACS off in the BIOS, or have a systemd unit run it"},
    {"cpupower *-set *", NULL, "set the governor in a tuned profile, or cpupower's service"},
    {"systemctl restart *", STALLS_JOBS, NULL},
    {"systemctl enable --now op[ea]*", STALLS_JOBS, NULL}, /* a new subnet manager may reroute */
};

static const struct side_effect *side_effect_of(struct arena *scratch, const struct fix_step *step)
{
    const char *line = step->text || !step->root ? NULL : fix_command_line(scratch, step);

    FOR_EACH_IN_ARRAY (effect, side_effects) {
        if (line && fnmatch(effect->command, line, 0) == 0)
            return effect;
    }
    return NULL;
}

/* A new list, since a row may share its steps with the evidence. */
static struct fix with_side_effects(const struct diagnosis *diagnosis, const struct fix *fix)
{
    struct arena *scratch = diagnosis->scratch;
    struct text_list warnings = {0};
    struct text_list to_keep = {0};
    struct fix whole = {0};

    FOR_EACH (step, fix) {
        const struct side_effect *effect = side_effect_of(scratch, step);

        if (effect && effect->warning)
            text_list_add_unique(scratch, &warnings, effect->warning);
        if (effect && effect->to_keep)
            text_list_add_unique(scratch, &to_keep, effect->to_keep);
    }
    FOR_EACH (text, &warnings)
        LIST_ADD(diagnosis->arena, &whole)->text = *text;
    FOR_EACH (step, fix)
        *LIST_ADD(diagnosis->arena, &whole) = *step;
    if (to_keep.count > 0)
        fix_say(diagnosis->arena, &whole, "This lasts until the next boot: %s.",
                text_list_join(scratch, &to_keep, ", and "));
    return whole;
}

struct aftercare {
    const struct diagnosis *diagnosis;
    struct text_list at_fault;
    struct index_list good;
};

/* A saved run keeps no path, and a pid is another after a restart, so the reader fills those in. */
static const char *check_arguments(const struct diagnosis *diagnosis, const struct check_row *row)
{
    struct arena *arena = diagnosis->scratch;
    const struct report *report = diagnosis->report;
    const struct run_settings *settings = &report->settings;
    const struct check *check = check_by_name(row->check);
    struct text_list words = {0};

    if (check && check->set == SET_HPC && report->criteria.hpc)
        arguments_add(arena, &words, "--hpc-checks", "%s", check->name);
    else if (check)
        arguments_add(arena, &words, "-D", "%s", check->name);
    else
        *LIST_ADD(arena, &words) = "-d";
    if (check && check->also_hpc && report->criteria.hpc)
        *LIST_ADD(arena, &words) = "--hpc-check";
    if (settings->interval_ms)
        arguments_add(arena, &words, "--interval", "%g", settings->interval_ms / 1000.0);
    if (settings->had_pid)
        arguments_add(arena, &words, "--pid", "PID");
    if (settings->had_checks_dir && !check)
        arguments_add(arena, &words, "--checks-dir", "DIR");
    return text_list_join(arena, &words, " ");
}

/* A job waits for any of its hosts, so all are read again. */
static struct next_run check_of_job(const struct diagnosis *diagnosis)
{
    const struct report *report = diagnosis->report;
    struct next_run next = {arena_printf(diagnosis->scratch, "--job %s",
                                         text_shell_word(diagnosis->scratch, report->criteria.job)),
                            .criteria = report->criteria};

    FOR_EACH (host, &report->hosts)
        *LIST_ADD(diagnosis->scratch, &next.hosts) = host->name;
    return next;
}

/* What is judged against the other hosts needs the good ones to be the majority. */
static struct next_run check_of_rows(const struct aftercare *care, const struct check_row *row,
                                     const struct text_list *hosts, const struct text_list *others)
{
    const struct diagnosis *diagnosis = care->diagnosis;

    if (diagnosis->report->criteria.job)
        return check_of_job(diagnosis);
    const struct check *check = check_by_name(row->check);
    const bool compares = check && check->needs == NEEDS_PEERS;
    struct next_run next = {.arguments = check_arguments(diagnosis, row),
                            .criteria = diagnosis->report->criteria};

    FOR_EACH (host, hosts)
        *LIST_ADD(diagnosis->scratch, &next.hosts) = *host;
    for (size_t i = 0; compares && i < care->good.count && i <= hosts->count; i++)
        *LIST_ADD(diagnosis->scratch, &next.hosts) =
            diagnosis->report->hosts.items[care->good.items[i]].name;
    for (size_t i = 0; compares && i < others->count && next.hosts.count < HOSTS_THAT_PLACE_BLAME;
         i++)
        text_list_add_unique(diagnosis->scratch, &next.hosts, others->items[i]);
    return next;
}

/* Its arguments are NULL where no small run repeats what failed. */
static struct next_run check_of_traffic(const struct aftercare *care, const struct fault *fault,
                                        const struct finding *finding)
{
    const struct diagnosis *diagnosis = care->diagnosis;
    const struct traffic *traffic = fault->first->traffic.items;
    const struct cell *cell = traffic ? traffic->cell : NULL;
    struct next_run next = {.traffic = traffic ? *traffic : (struct traffic){0}};

    if (diagnosis->report->mode == MODE_TROUBLESHOOT && (cell || fault->first->step))
        next.arguments = "-t";
    else if (cell && !cell->concurrent)
        next.arguments =
            arena_printf(diagnosis->scratch, "-P %s -s %" PRIu64 "%s", test_names[cell->test],
                         cell->size_bytes, cell->baseline ? " --baseline FILE" : "");
    else if (diagnosis->report->criteria.job)
        return check_of_job(diagnosis);
    else
        return next;
    FOR_EACH (host, &finding->hosts)
        *LIST_ADD(diagnosis->arena, &next.hosts) = *host;
    if (traffic) {
        text_list_add_unique(diagnosis->arena, &next.hosts, traffic->from->host);
        text_list_add_unique(diagnosis->arena, &next.hosts, traffic->to->host);
    }
    for (size_t i = 0; i < care->good.count && next.hosts.count < HOSTS_THAT_PLACE_BLAME; i++)
        text_list_add_unique(diagnosis->arena, &next.hosts,
                             diagnosis->report->hosts.items[care->good.items[i]].name);
    next_run_settle(&next, diagnosis->report, &diagnosis->nodes, &care->at_fault);
    return next;
}

static bool ends_with_a_run(const struct fix *fix)
{
    const struct text_list *last = &fix->items[fix->count - 1].argv;

    return last->count > 0 && text_equal(last->items[0], "uetdiag") &&
           !text_list_has(last, "--explain");
}

static void add_check(const struct aftercare *care, struct fix *fix, struct next_run next)
{
    struct arena *arena = care->diagnosis->arena;

    if (fix->count == 0 || ends_with_a_run(fix))
        return;
    if (!next.arguments) {
        LIST_ADD(arena, fix)->text = "To check, repeat this run.";
        return;
    }
    next.as_range = next.hosts.count >= HOSTS_AS_A_RANGE_FROM;
    const struct text_list words = next_run_words(&next, care->diagnosis->report);

    LIST_ADD(arena, fix)->text = "To check:";
    *LIST_ADD(arena, fix) = (struct fix_step){.host = COORDINATOR_HOST, .argv = words};
}

/* A stage or a device's set-up is checked only by the run that asks for it; a login, with other
 * flags. */
static bool is_repeatable(const struct report *report, const struct check_row *row)
{
    if (row->cause == CAUSE_HOST_UNREACHABLE)
        return report_host(report, row->host)->failure.suspect != SUSPECT_LOGIN;
    return row->cause != CAUSE_PREPARE_FAILED && row->cause != CAUSE_DEVICE_SETUP_FAILED;
}

void aftercare_add(const struct diagnosis *diagnosis)
{
    struct report *report = diagnosis->report;
    struct aftercare care = {diagnosis, .at_fault = hosts_at_fault(diagnosis->scratch, report)};
    const struct fault **leads =
        ARENA_ARRAY(diagnosis->scratch, const struct fault *, report->findings.count);
    const struct next_run none = {0};
    struct text_list names = {0};

    care.good = good_hosts(diagnosis->scratch, report, &care.at_fault);
    FOR_EACH (host, &report->hosts)
        *LIST_ADD(diagnosis->scratch, &names) = host->name;
    FOR_EACH (fault, &diagnosis->faults)
        leads[(*fault)->finding] = leads[(*fault)->finding] ?: *fault;
    FOR_EACH (finding, &report->findings) {
        const struct fault *fault = leads[finding - report->findings.items];
        const struct check_row *row = fault->first->row;

        finding->fix = with_side_effects(diagnosis, &finding->fix);
        if (report->captures || fault->first->reader == &logs_reader)
            continue; /* reading the log or the capture again checks nothing */
        add_check(&care, &finding->fix,
                  !row                         ? check_of_traffic(&care, fault, finding)
                  : is_repeatable(report, row) ? check_of_rows(&care, row, &finding->hosts, &names)
                                               : none);
    }
    FOR_EACH (row, &report->checks) {
        row->fix = with_side_effects(diagnosis, &row->fix);
        if (row->cause != CAUSE_NONE && row->fix.count > 0)
            add_check(&care, &row->fix,
                      is_repeatable(report, row)
                          ? check_of_rows(&care, row, &(struct text_list){&row->host, 1, 1}, &names)
                          : none);
    }
}
