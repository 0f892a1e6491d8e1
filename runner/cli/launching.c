/* --launcher, and what a Slurm allocation makes the default. */
#include "core/base/hostrange.h"
#include "core/model/address.h"
#include "runner/cli/parser.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

const char *const launcher_names[LAUNCHER_COUNT] = {
    [LAUNCHER_LIBSSH] = "libssh", [LAUNCHER_SSH] = "ssh",   [LAUNCHER_SLURM] = "slurm",
    [LAUNCHER_MPI] = "mpi",       [LAUNCHER_EXEC] = "exec",
};

int set_launcher(const struct option_use *use, struct error *error)
{
    struct login_options *login = &use->options->login;
    char *template = arena_strdup(use->arena, use->values.items[0]);
    const char *name = strsep(&template, ":");
    const int kind = choose_name(use->arena, name, launcher_names, LAUNCHER_COUNT, error);

    if (kind < 0)
        return kind;
    login->launcher = (enum launcher_kind)kind;
    login->launcher_given = use->values.items[0];
    login->exec_template = template ? text_trim(template) : NULL;
    if (kind == LAUNCHER_EXEC && !(template && *login->exec_template))
        return FAIL_WITH(error, EINVAL,
                         "exec needs a command, as in 'exec:kubectl exec -i {host} --'");
    if (kind != LAUNCHER_EXEC && template)
        return FAIL_WITH(error, EINVAL, "%s takes nothing after a colon", name);
    return 0;
}

int set_listen(const struct option_use *use, struct error *error)
{
    struct ip_address address;

    if (!ip_parse(use->values.items[0], &address) ||
        ip_equal(&address, &(struct ip_address){.family = address.family}))
        return FAIL_WITH(error, EINVAL, "'%.80s' is not one IP address of this host",
                         use->values.items[0]);
    use->options->login.listen = ip_text(use->arena, &address);
    return 0;
}

/* A prolog, an epilog and a health check have a job's variables too, but cannot start a step. */
const char *slurm_allocation(void)
{
    const char *nodes = getenv("SLURM_JOB_NODELIST");

    if (!getenv("SLURM_JOB_ID") || getenv("SLURM_SCRIPT_CONTEXT"))
        return NULL;
    return nodes && *nodes ? nodes : NULL;
}

/* What was given that only an SSH login can honour, or NULL. */
static const char *ssh_only(struct arena *arena, const struct option_use_list *uses,
                            const struct target_list *targets)
{
    const char *flag = option_typed_with(uses, OPTION_SSH);

    if (flag)
        return arena_printf(arena, "--%s", flag);
    FOR_EACH (target, targets) {
        if (target->user || target->port)
            return arena_printf(arena, "the user or port in '%.80s'", target->argument);
    }
    return NULL;
}

static const struct target *first_outside(const struct target_list *targets,
                                          const struct target_list *nodes)
{
    FOR_EACH (target, targets) {
        bool inside = target->local;

        for (size_t i = 0; i < nodes->count && !inside; i++)
            inside = text_equal(nodes->items[i].name, target->name);
        if (!inside)
            return target;
    }
    return NULL;
}

static int settle_in_allocation(struct arena *arena, const struct option_use_list *uses,
                                struct options *options, struct error *error)
{
    struct login_options *login = &options->login;
    const bool takes_nodes =
        !options->targets.count &&
        (options->mode->measures || options->criteria.job || option_was_typed(uses, "launcher"));
    struct target_list nodes = {0};

    if (!takes_nodes && !options->targets.count)
        return 0;
    const struct text_list words = hostrange_split(arena, slurm_allocation());
    if (targets_parse(arena, &words, &nodes, error) < 0) {
        error_prefix(error, "SLURM_JOB_NODELIST");
        return -EINVAL;
    }
    if (takes_nodes)
        options->targets = nodes;
    const struct target *outside = takes_nodes ? NULL : first_outside(&options->targets, &nodes);
    if (outside && login->launcher == LAUNCHER_SLURM)
        return FAIL_WITH(error, EINVAL, "%s is not a node of this allocation (%.200s)",
                         outside->name, slurm_allocation());
    if (!login->launcher_given && !outside && !ssh_only(arena, uses, &options->targets))
        login->launcher = LAUNCHER_SLURM;
    return 0;
}

static int refuse_misfits(struct arena *arena, const struct option_use_list *uses,
                          const struct options *options, struct error *error)
{
    const struct login_options *login = &options->login;
    const char *name = launcher_names[login->launcher];
    const bool calls_back = login->launcher == LAUNCHER_SLURM || login->launcher == LAUNCHER_MPI;
    const char *for_ssh = ssh_only(arena, uses, &options->targets);

    if (option_was_typed(uses, "launcher") && !options->targets.count && !options->logs.count)
        return FAIL_WITH(error, EINVAL,
                         "--launcher %s needs hosts: give -H, or run inside a Slurm "
                         "allocation",
                         name);
    if (for_ssh && (calls_back || login->launcher == LAUNCHER_EXEC))
        return FAIL_WITH(error, EINVAL, "%s is for SSH, and means nothing to --launcher %s",
                         for_ssh, name);
    if (option_was_typed(uses, "listen") && !calls_back)
        return FAIL_WITH(error, EINVAL, "--listen is for --launcher slurm and mpi");
    if (login->exec_template && (options->targets.count > 1 || options->logs.count) &&
        !text_contains(login->exec_template, HOST_PLACEHOLDER))
        return FAIL_WITH(error, EINVAL,
                         "--launcher: without {host} in the command, all hosts would be one");
    FOR_EACH (target, &options->targets) {
        if (calls_back && strchr(target->name, ':'))
            return FAIL_WITH(error, EINVAL, "--launcher %s takes names, and not the address %s",
                             name, target->name);
    }
    return 0;
}

int launching_settle(struct arena *arena, const struct option_use_list *uses,
                     struct options *options, struct error *error)
{
    if (!options->mode->has_hosts || options->sysroots.count || options->fabric_dump)
        return 0;
    if (slurm_allocation() && settle_in_allocation(arena, uses, options, error) < 0)
        return -EINVAL;
    return refuse_misfits(arena, uses, options, error);
}
