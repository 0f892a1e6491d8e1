/* What the agent declares of libibnetdisc, against the library's own header. */
#include "checks/collect/fabric/ibmad.h"
#include "tests/unit/support/testing.h"

#include <infiniband/ibnetdisc.h>

#define ASSERT_ALIKE(ours, member, theirs, counterpart) \
    assert_int_equal(offsetof(struct ours, member), offsetof(theirs, counterpart))

static void the_structs_are_laid_out_as_the_librarys(void **state)
{
    (void)state;
    assert_int_equal(sizeof(struct mad_address), sizeof(ib_portid_t));
    assert_int_equal(sizeof(struct discovery_settings), sizeof(ibnd_config_t));
    ASSERT_ALIKE(mad_address, hops, ib_portid_t, drpath.p);
    ASSERT_ALIKE(discovered_node, route, ibnd_node_t, path_portid);
    ASSERT_ALIKE(discovered_node, info, ibnd_node_t, info);
    ASSERT_ALIKE(discovered_node, description, ibnd_node_t, nodedesc);
    ASSERT_ALIKE(discovered_port, peer, ibnd_port_t, remoteport);
    ASSERT_ALIKE(discovered_port, vendor_info, ibnd_port_t, ext_info);
    ASSERT_ALIKE(discovery, requests, ibnd_fabric_t, total_mads_used);
    ASSERT_ALIKE(discovery_settings, flags, ibnd_config_t, flags);
    ASSERT_ALIKE(discovery_settings, m_key, ibnd_config_t, mkey);
}

static void the_ports_are_found_in_the_old_layout_and_in_the_new(void **state)
{
    struct discovered_port *ports[1];
    struct discovered_port *chassis[1];
    union {
        ibnd_node_t theirs;
        struct discovered_node ours;
    } node = {.theirs.ports = (ibnd_port_t **)ports};

    (void)state;
    assert_ptr_equal(ibnd_ports_of(&node.ours), ports);
    assert_ptr_equal(ibnd_ports_of(&(struct discovered_node){.ports = {ports, chassis}}), ports);
    assert_ptr_equal(ibnd_ports_of(&(struct discovered_node){.ports = {NULL, ports}}), ports);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_structs_are_laid_out_as_the_librarys),
        cmocka_unit_test(the_ports_are_found_in_the_old_layout_and_in_the_new),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
