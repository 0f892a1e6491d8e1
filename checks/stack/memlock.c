#include "checks/check.h"
#include "core/base/units.h"

#include <inttypes.h>

/* 8 MiB, a common default, passes perftest and fails real jobs. */
#define LEAST_USABLE_BYTES (UINT64_C(64) << 20)

static const char *limit_text(struct arena *arena, uint64_t bytes)
{
    return bytes == MEMLOCK_UNLIMITED ? "unlimited" : units_size(arena, bytes);
}

/* Makes the row, and tells whether it is left needing a fix. */
static bool judge_limit(const struct check_context *context, const struct process_limits *limits,
                        const char *subject, bool may_fail)
{
    const uint64_t bytes = limits->memlock_bytes.value;
    const bool too_low = bytes < LEAST_USABLE_BYTES;

    if (!KNOWN(limits->memlock_bytes)) {
        row_unknown(context, subject, "the locked-memory limit", limits->memlock_bytes.presence);
        return false;
    }
    if (bytes == MEMLOCK_UNLIMITED) {
        row_pass(context, subject, "locked memory is unlimited");
        return false;
    }
    row_add(context, too_low && may_fail ? RESULT_FAIL : RESULT_INFO, CAUSE_MEMLOCK, subject,
            "locked memory is limited to %s, %s", limit_text(context->arena, bytes),
            too_low ? "too little for RDMA jobs" : "which a large job may exceed");
    row_evidence(context, "RLIMIT_MEMLOCK is %" PRIu64 " bytes (hard limit: %s)", bytes,
                 KNOWN(limits->memlock_hard_bytes)
                     ? limit_text(context->arena, limits->memlock_hard_bytes.value)
                     : "not known");
    return true;
}

/* A redirection needs a shell, and so that root makes it, one of its own. */
static void append_line(const struct check_context *context, const char *lines, const char *path)
{
    row_command(context, AS_ROOT, "sh", "-c",
                arena_printf(context->arena, "printf \"%s\\n\" >>%s", lines,
                             text_shell_word(context->arena, path)));
}

static void fix_process(const struct check_context *context, const struct process_limits *limits)
{
    if (limits->memlock_hard_bytes.value == MEMLOCK_UNLIMITED) {
        row_fix(context, "put ulimit -l unlimited in the job's script, before the job");
        return;
    }
    if (context->facts->identity.in_container.value) {
        row_fix(context, "start the container with --ulimit memlock=-1. A pod needs user 0 and the "
                         "capability IPC_LOCK, or LimitMEMLOCK=infinity in its runtime's service.");
        return;
    }
    row_fix(context, "lift the limit for new logins:");
    append_line(context, "* - memlock unlimited", "/etc/security/limits.d/rdma.conf");
    row_fix(context, "That file reaches neither a systemd service, which needs "
                     "LimitMEMLOCK=infinity, nor a container, which needs --ulimit memlock=-1.");
}

static void judge_process(const struct check_context *context, const struct process_limits *limits)
{
    const bool is_login = !limits->name || text_equal(limits->name, "login");
    const char *subject =
        is_login ? NULL : arena_printf(context->arena, "%s[%u]", limits->name, limits->pid);
    const bool root = KNOWN(limits->uid) && limits->uid.value == 0;
    const bool exempt = KNOWN(limits->ipc_lock) ? limits->ipc_lock.value : root;

    if (exempt && KNOWN(limits->memlock_bytes) && limits->memlock_bytes.value != MEMLOCK_UNLIMITED)
        row_info(context, subject, "the limit is %s; %s is exempt, and other users are not",
                 limit_text(context->arena, limits->memlock_bytes.value),
                 root ? "root" : "a process with CAP_IPC_LOCK");
    else if (judge_limit(context, limits, subject, true))
        fix_process(context, limits);
}

/* Every Slurm job inherits slurmd's limit. A container may be given its own, or not use RDMA. */
static void judge_service(const struct check_context *context, const struct process_limits *limits)
{
    const char *name = limits->name ?: "service";

    if (!judge_limit(context, limits, name, text_equal(name, "slurmd")))
        return;
    row_evidence(context, "what it starts inherits the limit");
    const char *folder = arena_printf(context->arena, "/etc/systemd/system/%s.service.d", name);

    row_fix(context,
            "limits.conf does not reach systemd services, so lift the service's own limit:");
    row_command(context, AS_ROOT, "mkdir", "-p", folder);
    append_line(context, "[Service]\\nLimitMEMLOCK=infinity",
                arena_printf(context->arena, "%s/memlock.conf", folder));
    row_command(context, AS_ROOT, "systemctl", "daemon-reload");
    row_command(context, AS_ROOT, "systemctl", "restart", name);
}

static void run(const struct check_context *context)
{
    judge_process(context, &context->facts->process);
    FOR_EACH (service, &context->facts->services)
        judge_service(context, service);
}

const struct check memlock_check = {
    .name = "memlock",
    .set = SET_STACK,
    .title = "enough memory may be locked, here and under slurmd and containerd",
    .explanation =
        {
            .meaning =
                "RDMA pins the memory that it registers, and that counts against RLIMIT_MEMLOCK. "
                "Under 64 MiB is FAIL, and any other finite limit is INFO. Root is exempt.",
            .usual_causes = "The default of 64 KiB or 8 MiB was never raised, or was raised in "
                            "limits.conf, which systemd services and containers do not read.",
            .next_step = "Judge the job itself: `uetdiag -D memlock --pid PID`.",
        },
    .rules =
        "slurmd's limit is judged in the same way as the login's. containerd's is at most INFO.",
    .run = run,
};
