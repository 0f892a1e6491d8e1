#include "checks/check.h"

static void judge_port(const struct check_context *context, const struct port_view *view)
{
    const char *role = port_role_names[view->role];
    /* A port that could not be read is taken for fabric, to be on the safe side. */
    const bool guessed =
        view->role == ROLE_FABRIC && !view->named && port_state(view->port) == PORT_UNKNOWN;

    row_add(context, guessed ? RESULT_SKIP : RESULT_INFO, CAUSE_NONE, view->subject, "%s: %s", role,
            view->role_reason)
        ->role = role;
}

const struct check port_role_check = {
    .name = "port-role",
    .set = SET_INFORMATION,
    .title = "what each port is taken to be for, and why",
    .explanation =
        {
            .meaning = "A port is fabric, management, spare, pool (it waits for pods or guests) or "
                       "internal. Only a fabric port fails the host when it is down, or is "
                       "measured without being named.",
            .usual_causes = "The role follows from the default route, the ports' speeds, links and "
                            "addresses, and what the other cards of the same model do.",
            .next_step = "If a role is wrong, name the fabric ports with --device, or leave the "
                         "others out with --exclude.",
        },
    .rules =
        "The first of these rules that fits a port decides. A card is the functions that share a "
        "PCI device or a sys_image_guid, and a model is a board id.\n"
        "A port that --device names is fabric. Ports that --exclude leaves out play no part in the "
        "roles of the others.\n"
        "A port is internal if it manages NVSwitches, or is an smi sub-device, a switchdev "
        "representor, or a switchdev uplink whose card has a usable function. A virtual function "
        "with no address, beside its physical function, is in the pool.\n"
        "A port that holds the default route is management if the host has a better port. That is "
        "one which is faster, is not Ethernet while this one is, or is a rail of another model. "
        "Without that route, a port is management if it is Ethernet at under a quarter of another "
        "model's rate, or is the one Ethernet card beside several InfiniBand cards on a host with "
        "no default route.\n"
        "A port on a rail that the other hosts use is fabric. The other ports of a management card "
        "are management where they are usable, and otherwise spare.\n"
        "A port that is down is fabric if it has carried traffic, has lost its link before, or has "
        "an address or virtual functions. It is also fabric if its card has fewer live ports than "
        "most of its model, or no other fabric port has a link. Otherwise it is spare.\n"
        "A port with no address is in the pool if it has virtual functions or a kubelet runs on "
        "the host. It is fabric if no other port is usable. It is spare if its card has a usable "
        "port, or its netdev is in a bond, a bridge or another namespace. If no card of its model "
        "has an address, it is in the pool, or spare where it is the only one.\n"
        "Any other port is fabric. A physical port in the pool is still judged for its rate, its "
        "bond and its PCIe link.",
    .judge_port = judge_port,
};
