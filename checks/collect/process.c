/* Limits and environment of the login or of --pid, the limits of job daemons, and tools. */
#include "checks/collect/job/job.h"
#include "core/base/library.h"
#include "core/base/map.h"
#include "core/model/job_settings.h"
#include "core/model/spec.h"
#include "core/model/variables.h"

#include <inttypes.h>
#include <linux/capability.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct fact_u64 lines_number(struct arena *arena, const struct fact_texts *lines, const char *label,
                             size_t column, int base)
{
    const char *rest = lines_value(arena, &lines->value, label);
    const struct text_list words = text_split(arena, rest ?: "", " \t");
    struct fact_u64 number = {KNOWN(*lines) ? FACT_UNREADABLE : lines->presence, 0};

    if (column >= words.count)
        return number;
    if (text_equal(words.items[column], "unlimited"))
        return known_u64(MEMLOCK_UNLIMITED);
    if (text_to_u64(words.items[column], base, &number.value))
        number.presence = FACT_PRESENT;
    return number;
}

struct fact_u64 process_capabilities(struct arena *arena, const struct fact_texts *status)
{
    return lines_number(arena, status, "CapEff:", 0, 16);
}

/* The kernel honours CAP_IPC_LOCK only in the first user namespace, which maps every user. */
static bool in_user_namespace(const struct tree *tree, const char *process)
{
    const struct fact_text map = tree_text(tree, process, "uid_map");

    return KNOWN(map) && !text_contains(map.value, "4294967295");
}

struct process_limits read_limits(const struct tree *tree, const char *process, uint32_t pid)
{
    const struct fact_texts limits = tree_lines(tree, process, "limits");
    const struct fact_texts status = tree_lines(tree, process, "status");
    const struct fact_u64 capabilities = process_capabilities(tree->arena, &status);
    const char *name = lines_value(tree->arena, &status.value, "Name:");
    const bool ipc_lock =
        (capabilities.value >> CAP_IPC_LOCK & 1) && !in_user_namespace(tree, process);

    return (struct process_limits){
        .name = name ?: "process",
        .pid = pid,
        .memlock_bytes = lines_number(tree->arena, &limits, "Max locked memory", 0, 10),
        .memlock_hard_bytes = lines_number(tree->arena, &limits, "Max locked memory", 1, 10),
        .uid = lines_number(tree->arena, &status, "Uid:", 1, 10),
        .ipc_lock = {capabilities.presence, ipc_lock},
    };
}

struct fact_named_texts environment_of(struct arena *arena, const struct tree_content *block)
{
    struct fact_named_texts variables = {block->presence, {0}};

    for (size_t at = 0; at < block->length; at += strlen(block->bytes + at) + 1)
        variables_add(arena, &variables.value, variable_parse(arena, block->bytes + at));
    return variables;
}

/* `home` is set where the process has one. */
static struct fact_named_texts read_environment(const struct tree *tree, const char *process,
                                                const char **home)
{
    const struct tree_content block = tree_file(tree, process, "environ");

    *home = block_value(&block, "HOME");
    return environment_of(tree->arena, &block);
}

/* /proc/self/environ would miss what --env has set since the agent started. */
static struct fact_named_texts own_environment(struct arena *arena)
{
    struct fact_named_texts variables = {FACT_PRESENT, {0}};

    for (char **entry = environ; *entry; entry++)
        variables_add(arena, &variables.value, variable_parse(arena, *entry));
    return variables;
}

/* A library takes only its own variables from its file. */
static void read_job_file(const struct collection *collection, const char *directory,
                          const char *name, const char *prefix)
{
    const struct tree *tree = collection->tree;
    const uint32_t pid = collection->request->pid;

    if (!directory)
        return;
    struct job_file file = {.path = arena_printf(tree->arena, "%s%s", directory, name)};

    if (*file.path != '/')
        return;
    const struct fact_texts lines = tree_lines(
        tree, "",
        tree->live && pid ? arena_printf(tree->arena, "proc/%" PRIu32 "/root%s", pid, file.path)
                          : file.path + 1);
    const struct named_text_list variables = job_file_variables(tree->arena, &lines.value);

    FOR_EACH (variable, &variables) {
        if (text_starts_with(variable->name, prefix))
            variables_add(tree->arena, &file.variables, *variable);
    }
    if (file.variables.count > 0)
        *LIST_ADD(tree->arena, &collection->facts->job_files) = file;
}

static void read_job_files(const struct collection *collection, const char *home)
{
    const struct facts *facts = collection->facts;
    const char *chosen = facts_env(facts, "NCCL_CONF_FILE");

    if (chosen && *chosen)
        read_job_file(collection, "", chosen, "NCCL_");
    else
        read_job_file(collection, home, "/.nccl.conf", "NCCL_");
    read_job_file(collection, "/etc", "/nccl.conf", "NCCL_");
    if (facts_module_loaded(facts, "amdgpu")) {
        read_job_file(collection, home, "/.rccl.conf", "NCCL_");
        read_job_file(collection, "/etc", "/rccl.conf", "NCCL_");
    }
    read_job_file(collection, facts_env(facts, "UCX_CONFIG_DIR"), "/ucx.conf", "UCX_");
    read_job_file(collection, home, "/ucx.conf", "UCX_");
    read_job_file(collection, "/etc/ucx", "/ucx.conf", "UCX_");
}

void collect_process(const struct collection *collection)
{
    const struct tree *tree = collection->tree;
    const uint32_t pid = collection->request->pid;
    const char *process = tree_directory(
        tree, "", pid ? arena_printf(tree->arena, "proc/%" PRIu32, pid) : "proc/self");
    struct facts *facts = collection->facts;
    const char *home = tree->live && !pid ? getenv("HOME") : NULL;

    if (collection->request->job && !pid)
        return; /* the login's limits say nothing of a job */
    facts->process = read_limits(tree, process, pid);
    if (!pid)
        facts->process.name = "login";
    facts->environment =
        tree->live && !pid ? own_environment(tree->arena) : read_environment(tree, process, &home);
    read_job_files(collection, home);
}

/* A sosreport has each process's `status`, but not its `comm`. */
static const char *process_name(const struct tree *tree, const char *proc, const char *pid)
{
    if (tree->live)
        return tree_text(tree, proc, arena_printf(tree->arena, "%s/comm", pid)).value;
    const struct fact_texts status =
        tree_lines(tree, proc, arena_printf(tree->arena, "%s/status", pid));
    return lines_value(tree->arena, &status.value, "Name:");
}

/* Kernel threads are most of a large host's processes, and their parent lists them. */
static struct map kernel_threads(const struct tree *tree, const char *proc)
{
    struct map threads = {0};

    if (!text_equal(process_name(tree, proc, "2"), "kthreadd"))
        return threads;
    const struct tree_content children = tree_file(tree, proc, "2/task/2/children");
    const struct text_list pids =
        text_split(tree->arena, KNOWN(children) ? children.bytes : "", " \n");

    FOR_EACH (pid, &pids)
        map_add(tree->arena, &threads, *pid, 0);
    return threads;
}

struct fact_named_texts list_processes(const struct tree *tree)
{
    const char *proc = tree_directory(tree, "", "proc");
    const struct fact_texts entries = tree_list(tree, proc);
    const struct map threads = kernel_threads(tree, proc);
    struct fact_named_texts processes = {entries.presence, {0}};

    FOR_EACH (pid, &entries.value) {
        if (text_to_u64(*pid, 10, &(uint64_t){0}) && !map_find(&threads, *pid, NULL))
            *LIST_ADD(tree->arena, &processes.value) =
                (struct named_text){process_name(tree, proc, *pid), *pid};
    }
    return processes;
}

void collect_services(const struct collection *collection)
{
    const struct tree *tree = collection->tree;
    const struct fact_named_texts processes = list_processes(tree);

    collection->facts->identity.kubernetes_node = LIST_FIND(&processes.value, name, "kubelet");
    if (collection->request->job)
        return; /* it has its limits already */
    FOR_EACH (process, &processes.value) {
        if ((text_equal(process->name, "slurmd") || text_equal(process->name, "containerd")) &&
            process == LIST_FIND(&processes.value, name, process->name))
            *LIST_ADD(tree->arena, &collection->facts->services) = read_limits(
                tree, tree_directory(tree, tree_directory(tree, "", "proc"), process->value),
                (uint32_t)strtoul(process->value, NULL, 10));
    }
}

/* A directory on PATH may be on a file server that is down. */
static bool is_executable(const struct tree *tree, const char *directory, const char *path)
{
    if (!watchdog_begin(tree->watchdog, directory, path))
        return false;
    const bool executable = access(path, X_OK) == 0;
    watchdog_end(tree->watchdog);
    return executable;
}

void find_tool(const struct tree *tree, const char *only_directory, const char *name,
               struct fact_named_texts *found)
{
    struct arena *arena = tree->arena;
    const char *path = getenv("PATH");
    /* A login without a terminal often lacks the sbin directories. */
    const struct text_list directories =
        only_directory
            ? (struct text_list){&only_directory, 1, 1}
            : text_split(arena, arena_printf(arena, "%s:/usr/sbin:/sbin", path ?: "/usr/bin"), ":");

    found->presence = FACT_PRESENT;
    FOR_EACH (directory, &directories) {
        const char *candidate = arena_printf(arena, "%s/%s", *directory, name);

        if (*candidate == '/' && is_executable(tree, *directory, candidate)) {
            *LIST_ADD(arena, &found->value) = (struct named_text){name, candidate};
            return;
        }
    }
}

void collect_tools(const struct collection *collection)
{
    static const char *const tools[] = {"ibv_devinfo", "rdma", "eadm", "dtest"};

    FOR_EACH_IN_ARRAY (tool, tools)
        find_tool(collection->tree, NULL, *tool, &collection->facts->tools);
    if (!watchdog_begin(collection->tree->watchdog, "LD_LIBRARY_PATH", LIBFABRIC_LIBRARY))
        return;
    collection->facts->settings.has_libfabric = library_is_installed(LIBFABRIC_LIBRARY);
    watchdog_end(collection->tree->watchdog);
}
