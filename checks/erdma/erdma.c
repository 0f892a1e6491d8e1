/* The settings of Alibaba's eRDMA driver. */
#include "checks/check.h"
#include "checks/health/ranges.h"

#include <inttypes.h>
#include <stdlib.h>

#define MODULE "erdma"
#define NO_ERDMA "no eRDMA device"

/* A boolean parameter of the module; FACT_NOT_THERE under the upstream driver. */
static struct fact_bool erdma_switch(const struct facts *facts, const char *name)
{
    const char *value = facts_module_parameter(facts, MODULE, name);

    if (text_equal(value, "Y") || text_equal(value, "1"))
        return (struct fact_bool){FACT_PRESENT, true};
    if (text_equal(value, "N") || text_equal(value, "0"))
        return (struct fact_bool){FACT_PRESENT, false};
    return (struct fact_bool){.presence = value ? FACT_UNREADABLE : FACT_NOT_THERE};
}

#define COMPAT "Compat mode: it presents as RoCEv2"
#define STANDARD "Standard mode: iWARP, which connects by RDMA CM"

static void judge_install_mode(const struct check_context *context,
                               const struct rdma_device *device)
{
    const struct fact_bool compat = erdma_switch(context->facts, "compat_mode");

    if (KNOWN(compat)) {
        row_info(context, device->name, compat.value ? COMPAT : STANDARD);
        row_evidence(context, "compat_mode: %s", compat.value ? "Y" : "N");
    } else if (text_contains(device->node_type.value, "RNIC")) {
        row_info(context, device->name, STANDARD);
        row_evidence(context, "no compat_mode parameter, as in the upstream driver; node_type: %s",
                     device->node_type.value);
    } else {
        row_unknown(context, device->name, "compat_mode", compat.presence);
    }
}

const struct check install_mode_check = {
    .name = "install-mode",
    .aliases = WORDS("erdma install mode"),
    .set = SET_ERDMA,
    .title = "whether the eRDMA driver is in Standard or Compat mode",
    .explanation =
        {
            "Standard mode presents as iWARP, and connects only by RDMA CM. Compat mode presents "
            "as RoCEv2, so programs that exchange queue pair numbers themselves work too.",
            "The mode is chosen when the driver is installed, and hosts may end up differing.",
            "Load erdma with the same compat_mode on every host.",
        },
    .nothing_to_judge = NO_ERDMA,
    .judge_device = judge_install_mode,
    .only_driver = MODULE,
};

/* As Alibaba's driver numbers them; only it answers the query. Upstream, 4 is hpcc_int. */
static const char *const algorithms[] = {"newreno", "cubic", "hpcc_rtt", "hpcc_ecn", "mpcc"};

static void judge_cc_algorithm(const struct check_context *context,
                               const struct rdma_device *device)
{
    const struct fact_u64 *live = &device->erdma.cc_algorithm;
    const char *asked = facts_module_parameter(context->facts, MODULE, "default_cc");

    if (KNOWN(*live))
        row_info(context, device->name, "congestion control is %s (%" PRIu64 ")",
                 live->value < ARRAY_SIZE(algorithms) ? algorithms[live->value] : "unknown",
                 live->value);
    else
        row_unknown(context, device->name, "the driver's answer", live->presence);
    if (asked)
        row_evidence(context, "default_cc: %s, which need not be the live value", asked);
}

const struct check cc_algorithm_check = {
    .name = "cc-algorithm",
    .set = SET_ERDMA,
    .also_hpc = true,
    .title = "the eRDMA device's congestion control",
    .explanation =
        {
            "Shows the algorithm in use. None is wrong by itself, so this never fails.",
            "The default depends on the installer's version and the mode. The upstream driver "
            "cannot be asked.",
            "Use the same one on every host: `eadm conf -d erdma_0 -t cc -v NUMBER`.",
        },
    .nothing_to_judge = NO_ERDMA,
    .judge_device = judge_cc_algorithm,
    .only_driver = MODULE,
};

/* The driver's only on/off attribute. That it means go-back-N is an inference. */
#define ATTRIBUTE_LEGACY_MODE 0x4

static void judge_go_back_n(const struct check_context *context, const struct rdma_device *device)
{
    const struct fact_u64 *mask = &device->erdma.attr_mask;
    const struct fact_bool legacy = erdma_switch(context->facts, "legacy_mode");

    if (KNOWN(*mask) && (mask->value & ATTRIBUTE_LEGACY_MODE)) {
        row_pass(context, device->name, "go-back-N is supported (attr_mask 0x%" PRIx64 ")",
                 mask->value);
    } else if (KNOWN(*mask)) {
        row_add(context, HPC_RESULT(context), CAUSE_ERDMA_SETTING, device->name,
                "no go-back-N (attr_mask 0x%" PRIx64 ")", mask->value);
        row_fix(context, "update the eRDMA driver, and load it with legacy_mode=Y");
    } else if (KNOWN(legacy) && legacy.value) {
        /* A device that refuses the mode is never registered. */
        row_pass(context, device->name, "go-back-N is supported (legacy_mode Y)");
    } else {
        row_unknown(context, device->name, "the driver's attr_mask", mask->presence);
        return;
    }
    row_evidence(context, "unconfirmed: legacy mode, attr_mask bit 0x4, is taken as go-back-N");
}

const struct check go_back_n_check = {
    .name = "go-back-n",
    .aliases = WORDS("go-back-n support"),
    .set = SET_ERDMA,
    .also_hpc = true,
    .title = "whether the eRDMA device can resend by go-back-N",
    .explanation =
        {
            "Some HPC programs need data to arrive in order. The rule reads the driver's legacy "
            "mode as go-back-N, which is unconfirmed, so the row shows the raw value.",
            "An older driver, or an instance type without the feature.",
            "Compare with `eadm info -t ext_attr -d erdma_0`, and update the driver.",
        },
    .rules = "It reads bit 0x4 of attr_mask from `/dev/erdma`, or the parameter legacy_mode. The "
             "upstream driver has neither, so it is SKIP there.",
    .nothing_to_judge = NO_ERDMA,
    .judge_device = judge_go_back_n,
    .only_driver = MODULE,
};

static void judge_delay_ack(const struct check_context *context, const struct rdma_device *device)
{
    const struct fact_u64 *count = &device->erdma.delayed_ack_count;
    const struct log_line *refusal = FIRST_OF(line, &context->facts->log.value.lines,
                                              text_contains(line->text, "failed to disable dack"));

    if (!KNOWN(*count)) {
        row_unknown(context, device->name, "the driver's dack_count", count->presence);
    } else if (count->value == 0) {
        row_pass(context, device->name, "delayed ACK is off (dack_count 0)");
        return;
    } else {
        row_add(context, HPC_RESULT(context), CAUSE_ERDMA_SETTING, device->name,
                "delayed ACK is on (dack_count %" PRIu64 ")", count->value);
        row_evidence(context, "unconfirmed: HPC is taken to need 0, the driver's own choice");
        row_fix(context, "reload the erdma driver, which turns it off, or use eadm conf");
    }
    if (refusal)
        row_evidence(context, "%s", refusal->text);
}

const struct check delay_ack_check = {
    .name = "delay-ack",
    .set = SET_HPC,
    .title = "whether the eRDMA device delays its acknowledgements",
    .explanation =
        {
            "Delayed acknowledgements slow small messages. That HPC needs a count of 0 is "
            "unconfirmed, so the row shows the raw count.",
            "Someone turned it on, or the device refused when the driver turned it off.",
            "Reload the erdma driver, and look for 'failed to disable dack' in `dmesg`.",
        },
    .nothing_to_judge = NO_ERDMA,
    .judge_device = judge_delay_ack,
    .only_driver = MODULE,
};

#define PORT_COUNT 16
#define DEFAULT_FIRST_PORT 0x7790

/* Whether the kernel may give one of these ports to any socket that asks for none. */
static bool any_is_ephemeral(const struct net_facts *net, struct range ports)
{
    char *rest;
    const unsigned long lowest = strtoul(net->local_port_range.value, &rest, 10);
    const unsigned long highest = strtoul(rest, NULL, 10);

    for (unsigned long port = ports.first; port <= ports.last; port++) {
        if (port >= lowest && port <= highest &&
            !range_list_meets(net->reserved_ports.value, (struct range){port, port}))
            return true;
    }
    return false;
}

static void judge_compat(const struct check_context *context, const struct net_facts *net)
{
    const char *base = facts_module_parameter(context->facts, MODULE, "reserve_ports_base");
    uint64_t first = DEFAULT_FIRST_PORT;

    if (base && (!text_to_u64(base, 0, &first) || first > UINT16_MAX)) {
        row_unknown(context, NULL, "reserve_ports_base", FACT_UNREADABLE);
        return;
    }
    const struct range ports = {first, first + PORT_COUNT - 1};
    const struct text_list ephemeral =
        text_split(context->arena, net->local_port_range.value, " \t");

    if (any_is_ephemeral(net, ports)) {
        row_add(context, HPC_RESULT(context), CAUSE_PORT_CONFLICT, NULL,
                "TCP ports %lu-%lu may go to other sockets", ports.first, ports.last);
        row_command(context, AS_ROOT, "sysctl", "-w",
                    arena_printf(context->arena, "net.ipv4.ip_local_reserved_ports=%s%s%lu-%lu",
                                 net->reserved_ports.value, *net->reserved_ports.value ? "," : "",
                                 ports.first, ports.last));
    } else {
        row_pass(context, NULL, "TCP ports %lu-%lu are kept from other sockets", ports.first,
                 ports.last);
    }
    row_evidence(context, "ip_local_port_range: %s",
                 text_list_join(context->arena, &ephemeral, "-"));
    row_evidence(context, "ip_local_reserved_ports: '%s'", net->reserved_ports.value);
}

static void judge_reserved_ports(const struct check_context *context)
{
    const struct fact_bool compat = erdma_switch(context->facts, "compat_mode");
    const struct net_facts *net = &context->facts->net;

    if (!has_device_of(context, MODULE))
        return;
    if (!KNOWN(compat))
        row_unknown(context, NULL, "compat_mode", compat.presence);
    else if (!compat.value)
        row_pass(context, NULL, "Standard mode takes no TCP ports");
    else if (!KNOWN(net->local_port_range))
        row_unknown(context, NULL, "ip_local_port_range", net->local_port_range.presence);
    else if (!KNOWN(net->reserved_ports))
        row_unknown(context, NULL, "ip_local_reserved_ports", net->reserved_ports.presence);
    else
        judge_compat(context, net);
}

const struct check reserved_ports_check = {
    .name = "reserved-ports",
    .aliases = WORDS("disable port"),
    .set = SET_HPC,
    .title = "whether other sockets can take the TCP ports of eRDMA's Compat mode",
    .explanation =
        {
            "Compat mode binds 16 TCP ports when the driver loads, and cannot if another socket "
            "has one. That diagnose.py's 'disable port' means this is unconfirmed.",
            "The range of ephemeral ports was widened to include them.",
            "Add them to the sysctl net.ipv4.ip_local_reserved_ports.",
        },
    .nothing_to_judge = NO_ERDMA,
    .run = judge_reserved_ports,
};
