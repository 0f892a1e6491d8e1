#include "checks/health/wires.h"

struct wire_list wires_of(const struct check_context *context, const struct port_view *view)
{
    const struct net_facts *net = &context->facts->net;
    struct wire_list wires = {0};

    if (!view->netdev)
        return wires;
    FOR_EACH (netdev, &net->netdevs.value) {
        if (!netdev->kind && netdev != view->netdev && net_sits_on(net, view->netdev, netdev))
            *LIST_ADD(context->arena, &wires) = (struct wire){netdev, netdev->name};
    }
    if (wires.count == 0)
        LIST_ADD(context->arena, &wires)->netdev = view->netdev;
    if (wires.count == 1)
        wires.items[0].subject = view->subject;
    return wires;
}

void wires_judge(const struct check_context *context, const struct port_view *view,
                 void (*judge)(const struct check_context *, const struct wire *))
{
    const struct wire_list wires = wires_of(context, view);

    FOR_EACH (wire, &wires)
        judge(context, wire);
    if (wires.count == 0)
        row_skip(context, view->subject, "its netdev is not known");
}

bool port_is_cabled_ethernet(const struct port_view *view)
{
    return text_equal(view->port->link_layer.value, "Ethernet") &&
           device_rate_is_real(view->device);
}
