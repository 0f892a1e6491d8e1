#include "tests/unit/support/health_builder.h"

void set_counter(struct fact_counters *counters, const char *name, uint64_t value)
{
    counters->presence = FACT_PRESENT;
    FOR_EACH (counter, &counters->value) {
        if (text_equal(counter->name, name)) {
            SET(counter->value, value);
            return;
        }
    }
    *LIST_ADD(&built.arena, &counters->value) = (struct counter){name, {FACT_PRESENT, value}};
}

void build_log_line(struct facts *facts, int64_t uptime_s, const char *text)
{
    struct kernel_log *log = &facts->log.value;

    facts->log.presence = FACT_PRESENT;
    log->newest_us = uptime_s * 1000000;
    log->next_sequence = log->lines.count + 2;
    *LIST_ADD(&built.arena, &log->lines) =
        (struct log_line){log->next_sequence - 1, log->newest_us, 3, text};
}

struct pci_link build_link(double speed_gts, uint64_t width)
{
    return (struct pci_link){{FACT_PRESENT, speed_gts}, {FACT_PRESENT, width}};
}

struct pci_function *build_bridge(struct facts *facts, struct pci_function *function,
                                  const char *address)
{
    struct pci_function *bridge = LIST_ADD(&built.arena, &facts->pci.functions);

    *bridge = (struct pci_function){
        .address = address,
        .role = PCI_ROLE_BRIDGE,
        .link = function->link,
        .link_max = function->link_max,
        .acs_control.presence = FACT_NOT_THERE,
    };
    function->parent = address;
    return bridge;
}

void set_period(struct facts *earlier, uint64_t earlier_s, struct facts *now, uint64_t now_s)
{
    SET(earlier->identity.uptime_ms, earlier_s * 1000);
    SET(now->identity.uptime_ms, now_s * 1000);
    built.hosts.items[0].earlier = earlier;
}

void assert_fragment(const char *text, const char *fragment)
{
    if (!text_contains(text, fragment))
        fail_msg("'%s' lacks '%s'", text, fragment);
}
