#include "runner/agent/ensure_device.h"

#include "checks/collect/collect.h"
#include "runner/agent/modules.h"
#include "runner/agent/rdma_link.h"

#include <errno.h>
#include <glob.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/capability.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define MOST_LINES_QUOTED 6

static const struct driver {
    const char *module;
    bool takes_vlan;
} drivers[LINK_TYPE_COUNT] = {
    [LINK_TYPE_UPROT] = {"rdma_uprot", false},
    [LINK_TYPE_RXE] = {"rdma_rxe", false},
    [LINK_TYPE_SIW] = {"siw", true},
};

struct job {
    struct arena *arena;
    struct control *control;
    const struct device_request *request;
    const char *type;
    const char *module;
    struct facts facts;
    struct module_file file; /* of --kmod, where that is to be loaded */
    struct text_list done;
    struct setup_outcome outcome;
};

/* Each step returns false once the outcome is a failure. */
static bool fail(struct job *job, const char *fix, const char *format, ...) PRINTF_LIKE(3, 4);
static bool fail(struct job *job, const char *fix, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    job->outcome.summary = arena_vprintf(job->arena, format, arguments);
    va_end(arguments);
    job->outcome.cause = CAUSE_DEVICE_SETUP_FAILED;
    job->outcome.fix = fix;
    return false;
}

static bool read_host(struct job *job)
{
    const struct collect_request request = {.scope = COLLECT_PLAN};
    struct error error;

    return collect_facts(job->arena, &request, job->control, &job->facts, &error) == 0 ||
           fail(job, "read the kernel log for a stuck driver", "%s", error.text);
}

static const char *release(const struct job *job)
{
    return job->facts.identity.kernel_release.value ?: "unknown";
}

static const struct rdma_device *own_device(const struct job *job)
{
    return facts_device(&job->facts, job->request->name);
}

static const char *netdev_of(const struct rdma_device *device)
{
    return device->parent ?: device->ports.count ? device->ports.items[0].netdev : NULL;
}

static bool is_as_wanted(const struct job *job, const struct rdma_device *device)
{
    return device && text_equal(device->driver, job->module) &&
           text_equal(netdev_of(device), job->request->netdev);
}

static const char *delete_command(const struct job *job, const struct rdma_device *device)
{
    return arena_printf(job->arena, "`sudo rdma link delete %s`",
                        text_shell_word(job->arena, device->name));
}

static bool netdev_fits(struct job *job)
{
    const char *name = job->request->netdev;
    const struct netdev *netdev = facts_netdev(&job->facts, name);
    struct text_list names = {0};

    if (netdev && text_equal(netdev->kind, "vlan") && !drivers[job->request->link_type].takes_vlan)
        return fail(job,
                    arena_printf(job->arena,
                                 "use --netdev %s; the VLAN's addresses then appear as its GIDs",
                                 netdev->lower ?: "with the interface under it"),
                    "%s is a VLAN, and %s cannot be added to one", name, job->type);
    if (netdev || !KNOWN(job->facts.net.netdevs))
        return true;
    FOR_EACH (other, &job->facts.net.netdevs.value)
        *LIST_ADD(job->arena, &names) = other->name;
    text_list_add(job->arena, &job->outcome.evidence, "its interfaces: %.400s",
                  text_list_join(job->arena, &names, " "));
    return fail(job, "name one of those with --netdev", "there is no interface %s", name);
}

static bool name_is_free(struct job *job)
{
    const struct rdma_device *device = own_device(job);

    if (!device || (job->request->reload && device_is_software(device)))
        return true;
    if (!device_is_software(device))
        return fail(job, "give --ensure-device another name", "the name belongs to an adapter");
    return fail(job, "add --reload to replace it, or give --ensure-device another name",
                "it exists, but as a device of %s on %s", device->driver ?: "another driver",
                netdev_of(device) ?: "another interface");
}

/* Unloading a driver takes all its devices with it, without a word. */
static bool no_other_device_is_in_the_way(struct job *job)
{
    FOR_EACH (other, &job->facts.devices.value) {
        if (other == own_device(job) || !text_equal(other->driver, job->module))
            continue;
        if (text_equal(netdev_of(other), job->request->netdev))
            return fail(job,
                        arena_printf(job->arena, "use --ensure-device %s, or remove it: %s",
                                     other->name, delete_command(job, other)),
                        "%s already has the %s device %s", job->request->netdev, job->type,
                        other->name);
        if (job->request->reload)
            return fail(job,
                        arena_printf(job->arena, "leave out --reload, or first: %s",
                                     delete_command(job, other)),
                        "the module %s is in use: unloading it would remove %s too", job->module,
                        other->name);
    }
    return true;
}

static bool has_privilege(struct job *job)
{
    const struct identity *identity = &job->facts.identity;
    const bool loads = job->request->reload || !facts_module_loaded(&job->facts, job->module);
    const bool may_add = identity->capabilities.value >> CAP_NET_ADMIN & 1;
    const bool may_load = identity->capabilities.value >> CAP_SYS_MODULE & 1;

    if (!KNOWN(identity->capabilities) || (may_add && (may_load || !loads)))
        return true;
    const char *lacking = may_add ? "CAP_SYS_MODULE" : "CAP_NET_ADMIN";
    text_list_add(job->arena, &job->outcome.evidence, "uid %u, CapEff %016" PRIx64, geteuid(),
                  identity->capabilities.value);
    if (geteuid() == 0)
        return fail(job, "make the device on the host itself, outside the container",
                    "no privilege: root lacks %s here", lacking);
    return fail(job, "add --sudo, or log in as root", "no privilege: it takes root, or %s",
                lacking);
}

static bool explain_load_failure(struct job *job, int status, const struct error *error)
{
    const char *built_for = job->file.kernel_release;

    if (status == -ELIBACC)
        return fail(job, "install libkmod2 (Debian) or kmod-libs (RHEL)", "%s", error->text);
    if (status == -ENOPKG)
        return fail(job, "install the kernel's extra modules, or build it and name it with --kmod",
                    "%s for kernel %s", error->text, release(job));
    if (status == -EKEYREJECTED || status == -ENOKEY || status == -EPERM)
        return fail(job,
                    "sign the module; Secure Boot, lockdown or kernel.modules_disabled forbids it",
                    "%s", error->text);
    if (built_for && !text_equal(built_for, release(job))) {
        text_list_add(job->arena, &job->outcome.evidence, "%s", error->text);
        return fail(job, "build it again on that host, against the running kernel's headers",
                    "wrong kernel: %s was built for %s, and the host runs %s", job->request->kmod,
                    built_for, release(job));
    }
    return fail(job, "build it again against the running kernel's headers; `sudo dmesg | tail`",
                "%s", error->text);
}

static bool module_file_fits(struct job *job)
{
    const char *path = job->request->kmod;
    char directory[PATH_MAX];
    struct error error;

    if (!path || (!job->request->reload && facts_module_loaded(&job->facts, job->module)))
        return true;
    const int status = module_file_read(job->arena, path, &job->file, &error);
    if (status == -ELIBACC)
        return explain_load_failure(job, status, &error);
    if (status < 0 && *path != '/' && getcwd(directory, sizeof(directory)))
        text_list_add(job->arena, &job->outcome.evidence, "a relative --kmod starts from %s",
                      directory);
    if (status < 0)
        return fail(job, "correct the path after --kmod, or build the module with --prepare", "%s",
                    error.text);
    return !job->file.name || text_equal(job->file.name, job->module) ||
           fail(job, "correct --kmod or --link-type", "%s is the module %s, and %s takes %s", path,
                job->file.name, job->type, job->module);
}

static void name_processes_with(struct job *job, const char *node)
{
    glob_t links;

    if (glob("/proc/[0-9]*/fd/*", 0, NULL, &links) != 0)
        return;
    for (size_t i = 0; i < links.gl_pathc && job->outcome.evidence.count < MOST_LINES_QUOTED; i++) {
        const char *pid = links.gl_pathv[i] + strlen("/proc/");
        char target[PATH_MAX] = "";
        char program[PATH_MAX] = "";

        if (readlink(links.gl_pathv[i], target, sizeof(target) - 1) < 0 ||
            !text_equal(target, node))
            continue;
        pid = arena_strndup(job->arena, pid, strcspn(pid, "/"));
        if (readlink(arena_printf(job->arena, "/proc/%s/exe", pid), program, sizeof(program) - 1) >
            0)
            text_list_add_unique(job->arena, &job->outcome.evidence,
                                 arena_printf(job->arena, "process %s (%s) has %s open", pid,
                                              basename(program), node));
    }
    globfree(&links);
}

/* Deleting a device that a process has open would wait for that process, beyond any signal. */
static bool nothing_is_in_use(struct job *job)
{
    const struct rdma_device *device = own_device(job);
    struct text_list holders = {0};

    if (!job->request->reload)
        return true;
    if (device && KNOWN(device->uverbs))
        name_processes_with(job,
                            arena_printf(job->arena, "/dev/infiniband/%s", device->uverbs.value));
    const bool is_open = job->outcome.evidence.count > 0;
    const uint64_t users = module_users(job->arena, job->module, &holders);
    if (!is_open && !users)
        return true;
    FOR_EACH (holder, &holders)
        text_list_add(job->arena, &job->outcome.evidence, "the module %s depends on it", *holder);
    if (users)
        text_list_add(job->arena, &job->outcome.evidence, "/sys/module/%s/refcnt: %" PRIu64,
                      job->module, users);
    return fail(job, "end what uses it, or leave out --reload", "the module %s is in use",
                is_open && device->driver ? device->driver : job->module);
}

static bool tear_down(struct job *job)
{
    const struct kernel_module *module = facts_module(&job->facts, job->module);
    struct error error;

    if (!job->request->reload)
        return true;
    if (own_device(job)) {
        if (rdma_link_delete(job->request->name, &error) < 0)
            return fail(job, "`sudo dmesg | tail`", "%s", error.text);
        *LIST_ADD(job->arena, &job->done) = "deleted the old device";
    }
    if (!facts_module_loaded(&job->facts, job->module) || module->built_in)
        return true;
    if (module_unload(job->module, &error) < 0)
        return fail(job, "end what uses it, or leave out --reload", "%s", error.text);
    text_list_add(job->arena, &job->done, "unloaded %s", job->module);
    return true;
}

static int load_file(struct job *job, struct error *error)
{
    const struct text_list needed = text_split(job->arena, job->file.depends, ",");

    /* One that is not installed may be built in; if not, the kernel names the missing symbols. */
    FOR_EACH (name, &needed)
        (void)module_load(*name, error);
    return module_load_file(job->request->kmod, error);
}

static bool load_driver(struct job *job)
{
    const struct kernel_module *module = facts_module(&job->facts, job->module);
    const char *path = job->request->kmod;
    struct error error;

    if (facts_module_loaded(&job->facts, job->module) &&
        (!job->request->reload || module->built_in))
        return true;
    const int status = path ? load_file(job, &error) : module_load(job->module, &error);
    if (status < 0)
        return explain_load_failure(job, status, &error);
    text_list_add(job->arena, &job->done, "loaded %s", path ?: job->module);
    return true;
}

static bool add_link(struct job *job)
{
    const struct device_request *request = job->request;
    struct error error;

    if (rdma_link_add(request->name, job->type, request->netdev, &error) < 0)
        return fail(job,
                    arena_printf(job->arena,
                                 "try it by hand: `sudo rdma link add %s type %s netdev %s`",
                                 text_shell_word(job->arena, request->name), job->type,
                                 text_shell_word(job->arena, request->netdev)),
                    "%s", error.text);
    text_list_add(job->arena, &job->done, "added it as %s on %s", job->type, request->netdev);
    return true;
}

/* Programs reach a device through these, and only udev would load them. Checks tell of a lack. */
static void load_user_access(struct job *job)
{
    static const char *const modules[] = {"ib_uverbs", "rdma_ucm"};
    struct error error;

    FOR_EACH_IN_ARRAY (name, modules) {
        if (!facts_module_loaded(&job->facts, *name) && module_load(*name, &error) == 0)
            text_list_add(job->arena, &job->done, "loaded %s", *name);
    }
}

static bool verify(struct job *job)
{
    return is_as_wanted(job, own_device(job)) ||
           fail(job, "`rdma link show`", "the kernel took it, but shows no such %s device on %s",
                job->type, job->request->netdev);
}

static bool (*const steps[])(struct job *) = {
    netdev_fits,   name_is_free,     no_other_device_is_in_the_way,
    has_privilege, module_file_fits, nothing_is_in_use,
    tear_down,     load_driver,      add_link,
    read_host,     verify,
};

/* What the kernel says of a refusal is all that tells one bad module from another. */
static struct kernel_log read_log(const struct job *job, uint64_t from_sequence)
{
    const struct collect_request request = {.scope = COLLECT_COUNTERS,
                                            .log_from_sequence = from_sequence};
    struct facts facts = {0};
    struct error error;

    (void)collect_facts(job->arena, &request, job->control, &facts, &error);
    return facts.log.value;
}

static void explain_failure(struct job *job, uint64_t log_sequence)
{
    const struct log_line_list lines = read_log(job, log_sequence).lines;

    if (job->done.count)
        text_list_add(job->arena, &job->outcome.evidence, "before that, uetdiag %s",
                      text_list_join(job->arena, &job->done, ", "));
    for (size_t i = lines.count > MOST_LINES_QUOTED ? lines.count - MOST_LINES_QUOTED : 0;
         log_sequence && i < lines.count; i++)
        text_list_add(job->arena, &job->outcome.evidence, "kernel: %s", lines.items[i].text);
}

static bool make_device(struct job *job)
{
    const uint64_t log_sequence = read_log(job, 0).next_sequence;

    FOR_EACH_IN_ARRAY (step, steps) {
        control_pulse(job->control);
        if (!(*step)(job)) {
            explain_failure(job, log_sequence);
            return false;
        }
    }
    return true;
}

static void describe_success(struct job *job)
{
    const struct rdma_device *device = own_device(job);
    const char *netdev = job->request->netdev;
    const char *summary =
        job->done.count ? text_list_join(job->arena, &job->done, ", ")
                        : arena_printf(job->arena, "already there, as %s on %s", job->type, netdev);

    job->outcome.summary = summary;
    if (!device->ports.count || port_is_active(device->ports.items))
        return;
    job->outcome.summary = arena_printf(job->arena, "%s; its port is not active", summary);
    job->outcome.fix = arena_printf(job->arena, "`sudo ip link set %s up`, and check its cable",
                                    text_shell_word(job->arena, netdev));
}

struct setup_outcome ensure_device(struct arena *arena, const struct device_request *request,
                                   struct control *control)
{
    struct job job = {.arena = arena,
                      .control = control,
                      .request = request,
                      .type = link_type_names[request->link_type],
                      .module = drivers[request->link_type].module};

    if (!read_host(&job))
        return job.outcome;
    if ((request->reload || !is_as_wanted(&job, own_device(&job))) && !make_device(&job))
        return job.outcome;
    load_user_access(&job);
    describe_success(&job);
    return job.outcome;
}
