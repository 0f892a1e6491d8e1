#include "checks/ports.h"

#include <string.h>

struct device_pointers select_devices(struct arena *arena, const struct criteria *criteria,
                                      const struct facts *facts)
{
    struct device_pointers devices = {0};

    FOR_EACH (device, &facts->devices.value) {
        if (criteria_selects(criteria, device->name, 0))
            *LIST_ADD(arena, &devices) = device;
    }
    return devices;
}

struct port_view_list select_ports(struct arena *arena, const struct criteria *criteria,
                                   const struct facts *facts)
{
    struct port_view_list views = {0};

    FOR_EACH (device, &facts->devices.value) {
        FOR_EACH (port, &device->ports) {
            if (!criteria_selects(criteria, device->name, port->number))
                continue;
            *LIST_ADD(arena, &views) = (struct port_view){
                .device = device,
                .port = port,
                .netdev = facts_port_netdev(facts, port),
                .fabric = port_fabric(device, port),
                .subject = port_label(arena, device, port),
            };
        }
    }
    return views;
}

bool port_is_up(const struct port_view *view)
{
    const struct netdev *netdev = view->netdev;
    const bool unplugged = netdev && ((KNOWN(netdev->carrier) && !netdev->carrier.value) ||
                                      (KNOWN(netdev->up) && !netdev->up.value));

    return port_is_active(view->port) && !(unplugged && device_is_software(view->device));
}

bool port_needs_address(const struct port_view *view)
{
    return view->fabric == FABRIC_ROCE || view->fabric == FABRIC_IWARP ||
           view->fabric == FABRIC_UET;
}

bool port_was_named(const struct check_context *context, const struct port_view *view)
{
    const char *name = view->device->name;

    if (!criteria_names(context->criteria, name, view->port->number))
        return false;
    FOR_EACH (pattern, &context->criteria->devices) {
        if (strpbrk(*pattern, ":/") && device_pattern_matches(*pattern, name, view->port->number))
            return true;
    }
    FOR_EACH (other, context->ports) {
        if (other->device == view->device && other->port != view->port && port_is_up(other))
            return false;
    }
    return true;
}

bool subjects_share_hardware(const struct facts *facts, const char *a, const char *b)
{
    if (!facts)
        return false;
    FOR_EACH (device, &facts->devices.value) {
        FOR_EACH (port, &device->ports) {
            if (port_is_named_by(device, port, a) && port_is_named_by(device, port, b))
                return true;
        }
    }
    return false;
}

const char *state_word(const struct fact_text *state)
{
    if (!KNOWN(*state) || !state->value)
        return "unknown";
    const char *separator = strstr(state->value, ": ");

    return separator ? separator + 2 : state->value;
}

const char *why_no_port(const struct check_context *context)
{
    const struct fact_rdma_devices *devices = &context->facts->devices;

    if (devices->value.count > 0)
        return "--device and --exclude leave no RDMA device";
    if (KNOWN(*devices) || devices->presence == FACT_NOT_THERE)
        return "no RDMA device";
    return arena_printf(context->arena, "RDMA devices: %s", presence_names[devices->presence]);
}
