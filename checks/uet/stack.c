#include "checks/stack/stack.h"
#include "checks/uet/uet.h"

#include <inttypes.h>
#include <libgen.h>

static void explain_found(const struct check_context *context)
{
    const struct uet_facts *uet = &context->facts->uet;
    const char *directory = dirname(arena_strdup(context->arena, uet->provider.value));

    if (!uet->provider_on_path) {
        row_evidence(context, "its provider is %s, which is not on LD_LIBRARY_PATH",
                     uet->provider.value);
        row_fix(context, "add --env %s",
                text_shell_word(context->arena,
                                arena_printf(context->arena, "LD_LIBRARY_PATH=%s", directory)));
    } else if (uet->provider_error) {
        row_evidence(context, "its provider cannot be loaded: %s", uet->provider_error);
        row_fix(context,
                "build uet-ref-prov and then the fork; add to --env LD_LIBRARY_PATH the directory "
                "of a library that this does not find:");
        row_command(context, AS_USER, "ldd", uet->provider.value);
    } else {
        /* The test programs may find it by their own run path, or with privilege. */
        last_row(context)->result = RESULT_INFO;
        row_evidence(context, "%s is on LD_LIBRARY_PATH, and loads", uet->provider.value);
        row_fix(context, "see that libibverbs comes from %s too, and add --env IBV_DRIVERS=uprot",
                directory);
    }
}

/* UET's providers are only in forks of rdma-core, so no package is the fix. */
void report_uet_provider(const struct check_context *context, const struct rdma_device *device)
{
    const struct facts *facts = context->facts;
    const char *path = facts_env(facts, "LD_LIBRARY_PATH");

    row_fail(context, CAUSE_PROVIDER_MISSING, device->name,
             "the kernel has the UET device, and libibverbs cannot see it");
    row_evidence(context, "stock rdma-core has no UET provider; only a fork does");
    if (KNOWN(facts->verbs.path))
        row_evidence(context, "the libibverbs in use is %s", facts->verbs.path.value);
    if (device_is_software(device) && KNOWN(facts->uet.provider) && facts->uet.provider.value) {
        explain_found(context);
        return;
    }
    if (path && facts->uet.provider.presence == FACT_NOT_THERE)
        row_evidence(context, "no libuprot-rdmav*.so is in LD_LIBRARY_PATH=%s", path);
    row_fix(context,
            "build the rdma-core fork that has the device's provider, and add --env "
            "LD_LIBRARY_PATH=FORK/build/lib%s",
            device_is_software(device) ? "" : " or, for uet_ref, --env LD_PRELOAD=PROVIDER");
}

static void judge_provider(const struct check_context *context, const struct rdma_device *device)
{
    const struct fact_bool *listed = &device->verbs.listed;
    const char *library = context->facts->verbs.path.value;

    if (!KNOWN(*listed))
        row_unknown(context, device->name, "libibverbs' list of devices", listed->presence);
    else if (listed->value)
        row_pass(context, device->name, "%s has its provider", library ?: "libibverbs");
    else if (uverbs_node_is_bad(device))
        row_skip(context, device->name, "its device node cannot be used");
    else
        report_uet_provider(context, device);
}

/* They are needed only to measure, so their absence fails only where they were said to be. */
static void judge_test_programs(const struct check_context *context)
{
    static const char *const names[] = {UET_PINGPONG_PROGRAM, UET_RMA_PROGRAM};
    const char *bin_dir = context->facts->uet.bin_dir;
    struct text_list missing = {0};

    FOR_EACH_IN_ARRAY (name, names) {
        if (!facts_uet_program(context->facts, *name))
            *LIST_ADD(context->arena, &missing) = *name;
    }
    if (missing.count == 0) {
        row_pass(context, NULL, "found %s and %s", names[0], names[1]);
        return;
    }
    row_add(context, bin_dir ? RESULT_FAIL : RESULT_INFO, CAUSE_TOOL_MISSING, NULL,
            "%s cannot be found, so -p cannot measure UET",
            text_list_join(context->arena, &missing, " and "));
    row_evidence(context, "looked %s%s", bin_dir ? "in " : "on PATH", bin_dir ?: "");
    row_fix(context, "build the rdma-core fork, and add --bin-dir FORK/build/bin");
}

static void judge_next_hop_tools(const struct check_context *context)
{
    static const struct {
        const char *name;
        enum package package;
    } tools[] = {{"ip", PACKAGE_IPROUTE}, {"ping", PACKAGE_PING}};

    FOR_EACH_IN_ARRAY (tool, tools) {
        if (facts_uet_program(context->facts, tool->name))
            continue;
        row_fail(context, CAUSE_TOOL_MISSING, tool->name,
                 "not on PATH, and uprot cannot do without it");
        row_evidence(context, "uprot's library runs ip and ping to find a peer's MAC address");
        fix_by_installing(context, tool->package);
    }
    if (!facts_uet_program(context->facts, "arp"))
        row_info(context, "arp", "not on PATH; uprot runs it, and does without");
}

static void judge_exchange(const struct check_context *context)
{
    const struct uet_facts *uet = &context->facts->uet;

    if (uet->running.value.count > 0) {
        row_fail(context, CAUSE_PORT_CONFLICT, NULL,
                 "a UET test program is already running, and a host can run only one");
        row_evidence(context, "running: %s",
                     text_list_join(context->arena, &uet->running.value, ", "));
        row_fix(context, "they have no timeout, so end it if it was left behind:");
        row_command(context, AS_USER, "pgrep", "-a", UET_PROGRAM_PREFIX);
    } else if (uet->port_taken.value) {
        row_fail(context, CAUSE_PORT_CONFLICT, NULL,
                 "TCP port %d, where the UET test programs meet, is taken", UET_EXCHANGE_PORT);
        row_evidence(context, "/proc/net lists a listener on it; perftest uses the same port");
        row_fix(context, "end the program that holds it:");
        row_command(context, AS_ROOT, "ss", "-ltnp", "sport", "=",
                    arena_printf(context->arena, ":%d", UET_EXCHANGE_PORT));
    }
    if (KNOWN(uet->ipv6) && !uet->ipv6.value) {
        row_fail(context, CAUSE_UET_SETTING, NULL,
                 "IPv6 is disabled, and the UET test programs listen on an IPv6 socket");
        row_evidence(context, "there is no /proc/net/tcp6");
        row_fix(context, "boot without ipv6.disable=1");
    }
}

static void judge_link(const struct check_context *context, const struct uet_link *link)
{
    if (link->xdp_program.value) {
        row_add(context, RESULT_INFO, CAUSE_UET_SETTING, link->netdev,
                "an XDP program is attached, and sees UET's frames first");
        row_evidence(context, "its id is %" PRIu64, link->xdp_program.value);
        row_fix(context, "if a killed run left it:");
        row_command(context, AS_ROOT, "ip", "link", "set", "dev", link->netdev, "xdp", "off");
    }
    if (link->rx_queues.value > 1 && text_equal(facts_env(context->facts, "UET_NIC_SHIM"), "xdp")) {
        row_add(context, RESULT_INFO, CAUSE_UET_SETTING, link->netdev,
                "UET_NIC_SHIM=xdp reads one queue, and the netdev has %" PRIu64,
                link->rx_queues.value);
        row_command(context, AS_ROOT, "ethtool", "-L", link->netdev, "combined", "1");
    }
}

static void judge_uprot(const struct check_context *context)
{
    const struct fact_u64 *cpus = &context->facts->identity.cpu_count;

    judge_next_hop_tools(context);
    FOR_EACH (link, &context->facts->uet.links)
        judge_link(context, link);
    if (KNOWN(*cpus) && cpus->value == 1 &&
        !(uet_runs_pds(context->facts) && facts_env(context->facts, "UET_PDS_TX_TIMEOUT")))
        row_info(context, NULL,
                 "one CPU, and uprot gives up after 30 ms: to poll, %sraise UET_PDS_TX_TIMEOUT",
                 uet_runs_pds(context->facts) ? "" : "set UET_PDS=pds and ");
}

static void run(const struct check_context *context)
{
    const struct fact_named_texts *programs = &context->facts->uet.programs;

    if (!ANY_OF(view, context->ports, view->fabric == FABRIC_UET))
        return;
    FOR_EACH (device, context->devices) {
        if (device_has_fabric(*device, FABRIC_UET))
            judge_provider(context, *device);
    }
    if (!KNOWN(*programs)) {
        row_unknown(context, NULL, "programs and sockets", programs->presence);
        return;
    }
    judge_test_programs(context);
    judge_exchange(context);
    if (ANY_OF(view, context->ports, port_is_uprot(view)))
        judge_uprot(context);
}

const struct check uet_stack_check = {
    .name = "uet-stack",
    .set = SET_UET,
    .title = "the UET provider and test programs are there, and nothing is in their way",
    .explanation =
        {
            .meaning =
                "libibverbs has the device's provider; ibv_ru_pingpong, ibv_ru_rma, ip and ping "
                "can be found; TCP port 18515 is free; and no test or XDP program is left over.",
            .usual_causes = "The distribution's libibverbs is loaded in place of the fork's, or a "
                            "run that hung was never ended.",
            .next_step = "Add --env LD_LIBRARY_PATH=FORK/build/lib --bin-dir FORK/build/bin.",
        },
    .rules = "Where libibverbs does not list a uprot device, the provider is looked for on "
             "LD_LIBRARY_PATH, beside --bin-dir, in `build/lib` under the working directory, in "
             "`/opt/*/lib` and in `/usr/local/lib`. The fix gives the --env that finds it.",
    .nothing_to_judge = "no UET device",
    .run = run,
};
