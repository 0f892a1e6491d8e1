/* The stack checks, on hosts that neither the lab nor a copied tree can show. */
#include "tests/unit/support/facts_builder.h"

#include <errno.h>
#include <string.h>

static void a_host_without_rdma_has_one_finding(void **state)
{
    (void)state;
    struct facts *facts = build_host("n1");

    build_netdev(facts, "eth0", "10.0.0.1/24");
    SET(facts->verbs.loaded, false);
    SET(facts->process.memlock_bytes, 65536);
    build_env(facts, "NCCL_IB_HCA", "mlx5");
    assert_findings("FAIL no-device n1");
    assert_true(first_finding_says("rdma link add rxe0 type rxe netdev eth0"));
    assert_string_equal(built_result("port-active", NULL), "SKIP");
    assert_string_equal(built_result("memlock", NULL), "SKIP");
    build_module(facts, "rdma_uprot");
    assert_findings("FAIL no-device n1");
    assert_true(first_finding_says("uprot0 type uprot"));
}

static void a_driver_that_was_not_rebuilt_explains_the_missing_device(void **state)
{
    (void)state;
    struct facts *facts = build_host("n1");
    struct kernel_module *module = build_module(facts, "mlx5_ib");

    build_adapter(facts);
    SET(module->loaded, false);
    SET(module->installed, false);
    text_list_add(&built.arena, &module->other_kernels, "6.1.0-17-amd64");
    built.criteria.expect.ports = 1;
    assert_findings("FAIL module-missing n1");
    assert_true(first_finding_says("dkms autoinstall"));
    assert_true(first_finding_says("6.1.0-17-amd64"));
    assert_true(first_finding_says("no RDMA device"));
}

static void an_adapter_without_a_device_fails_unless_it_has_another_use(void **state)
{
    (void)state;
    struct facts *facts = build_host("n1");
    const struct built_card card = build_ib(facts, "mlx5_0");
    struct pci_function *idle = build_adapter(facts);

    assert_findings("FAIL no-device n1");
    assert_true(first_finding_says(idle->address));
    idle->virtual_function = true;
    assert_findings("");
    idle->virtual_function = false;
    SET(idle->driver, "vfio-pci");
    assert_findings("");
    SET(idle->driver, "ice");
    idle->rdma_optional = true;
    idle->rdma_module = "irdma";
    SET(build_module(facts, "irdma")->loaded, false);
    assert_findings("");
    *idle = *card.function;
    idle->address = "0000:11:00.1";
    assert_findings("");
}

static void a_container_needs_only_its_own_nodes(void **state)
{
    (void)state;
    struct facts *facts = build_host("n1");
    const struct built_card own = build_ib(facts, "mlx5_0");
    const struct built_card other = build_ib(facts, "mlx5_1");

    UNSET(other.device->uverbs_node, FACT_NOT_THERE);
    SET(other.device->verbs.listed, false);
    assert_findings("FAIL device-node n1");
    SET(facts->identity.in_container, true);
    assert_findings("");
    UNSET(own.device->uverbs_node, FACT_NOT_THERE);
    SET(own.device->verbs.listed, false);
    assert_findings("FAIL device-node n1");
    assert_true(first_finding_says("--device=/dev/infiniband"));
}

static void a_device_cgroup_that_refuses_is_not_a_missing_provider(void **state)
{
    (void)state;
    SET(build_ib(build_host("n1"), "mlx5_0").device->verbs.open_errno, EPERM);
    assert_findings("FAIL device-node n1");
}

static void the_package_is_that_of_the_distribution(void **state)
{
    (void)state;
    struct facts *facts = build_host("n1");

    SET(build_ib(facts, "mlx5_0").device->verbs.listed, false);
    assert_findings("FAIL provider-missing n1");
    assert_true(first_finding_says("apt-get install --reinstall ibverbs-providers"));
    assert_true(first_finding_says("libmlx5-rdmav"));
    SET(facts->identity.os_id, "rocky rhel centos fedora");
    assert_findings("FAIL provider-missing n1");
    assert_true(first_finding_says("dnf install libibverbs"));
}

static void a_uet_device_is_not_sent_to_the_stock_providers(void **state)
{
    (void)state;
    const struct built_card card =
        build_software(build_host("n1"), "rdma_uprot", "uprot0", "eth1", "10.0.0.1/24");

    SET(card.device->verbs.listed, false);
    assert_findings("FAIL provider-missing n1");
    assert_true(first_finding_says("UET"));
    assert_false(first_finding_says("ibverbs-providers"));
}

static void only_iwarp_cannot_do_without_librdmacm(void **state)
{
    (void)state;
    struct facts *facts = build_host("n1");

    build_ib(facts, "mlx5_0");
    SET(facts->verbs.cm_present, false);
    assert_findings("INFO library-missing n1");
    build_software(facts, "siw", "siw0", "eth1", "10.0.0.1/24");
    assert_findings("FAIL library-missing n1");
}

static void memlock_fails_under_64_mib_and_root_is_exempt(void **state)
{
    (void)state;
    struct facts *facts = build_host("n1");

    build_ib(facts, "mlx5_0");
    SET(facts->process.memlock_bytes, 64U << 20);
    assert_findings("INFO memlock n1");
    SET(facts->process.memlock_bytes, (64U << 20) - 1);
    assert_findings("FAIL memlock n1");
    SET(facts->process.uid, 0);
    assert_findings("FAIL memlock n1"); /* root in a container, without the capability */
    SET(facts->identity.in_container, true);
    assert_findings("FAIL memlock n1");
    assert_non_null(strstr(built_row("memlock", NULL)->fix.items[0].text, "IPC_LOCK"));
    SET(facts->process.ipc_lock, true);
    assert_findings("");

    struct process_limits *service = LIST_ADD(&built.arena, &facts->services);
    service->name = "containerd";
    SET(service->memlock_bytes, 8U << 20);
    assert_findings("INFO memlock n1");
    service->name = "slurmd";
    assert_findings("FAIL memlock n1");
    assert_true(first_finding_says("LimitMEMLOCK=infinity"));
}

static void independent_faults_stay_apart(void **state)
{
    (void)state;
    struct facts *facts = build_host("n1");
    const struct built_card card = build_roce(facts, "mlx5_0", "eth1", "10.0.0.1/24");

    take_port_down(&card);
    SET(facts->process.memlock_bytes, 65536);
    SET(card.device->verbs.listed, false);
    assert_findings("FAIL provider-missing n1; FAIL memlock n1; FAIL port-down n1");
}

static void devices_that_cannot_be_listed_are_hung(void **state)
{
    (void)state;
    struct facts *facts = build_host("n1");

    build_ib(facts, "mlx5_0");
    UNSET(facts->devices, FACT_TIMED_OUT);
    assert_findings("FAIL device-hung n1");
    assert_true(first_finding_says("timed out"));
    assert_string_equal(built_result("port-active", NULL), "SKIP");
    UNSET(facts->devices, FACT_UNREADABLE);
    assert_findings("FAIL device-hung n1");
    UNSET(facts->devices, FACT_NOT_PERMITTED);
    assert_findings("");
}

static void only_the_device_whose_port_does_not_answer_is_hung(void **state)
{
    static const enum presence forms[] = {FACT_TIMED_OUT, FACT_UNREADABLE};
    struct facts *facts = build_host("n1");
    const struct built_card card = build_ib(facts, "mlx5_0");

    (void)state;
    build_ib(facts, "mlx5_1");
    SET(card.device->verbs.open_errno, EIO);
    FOR_EACH_IN_ARRAY (form, forms) {
        UNSET(card.port->state, *form);
        assert_findings("FAIL device-hung n1");
        assert_string_equal(built_result("device-present", "mlx5_0"), "FAIL");
        assert_string_equal(built_result("device-present", "mlx5_1"), "PASS");
        assert_string_equal(built_result("port-active", "mlx5_0/1"), "SKIP");
        assert_string_equal(built_result("provider", "mlx5_0"), "SKIP");
    }
    built.criteria.basic_set = false;
    text_list_add(&built.arena, &built.criteria.checks, "port-active");
    assert_findings("FAIL device-hung n1");
    text_list_add(&built.arena, &built.criteria.devices, "mlx5_1");
    assert_findings("");
}

static void a_read_that_is_refused_or_was_not_copied_is_no_hang(void **state)
{
    (void)state;
    const struct built_card card = build_ib(build_host("n1"), "mlx5_0");

    UNSET(card.port->rate, FACT_UNREADABLE);
    UNSET(card.port->state, FACT_NOT_PERMITTED);
    assert_findings("");
    UNSET(card.port->state, FACT_NOT_COLLECTED);
    assert_findings("");
    SET(card.port->state, "4: ACTIVE");
    UNSET(card.device->firmware, FACT_TIMED_OUT);
    assert_findings("FAIL device-hung n1");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        BUILT_TEST(a_host_without_rdma_has_one_finding),
        BUILT_TEST(a_driver_that_was_not_rebuilt_explains_the_missing_device),
        BUILT_TEST(an_adapter_without_a_device_fails_unless_it_has_another_use),
        BUILT_TEST(a_container_needs_only_its_own_nodes),
        BUILT_TEST(a_device_cgroup_that_refuses_is_not_a_missing_provider),
        BUILT_TEST(the_package_is_that_of_the_distribution),
        BUILT_TEST(a_uet_device_is_not_sent_to_the_stock_providers),
        BUILT_TEST(only_iwarp_cannot_do_without_librdmacm),
        BUILT_TEST(memlock_fails_under_64_mib_and_root_is_exempt),
        BUILT_TEST(independent_faults_stay_apart),
        BUILT_TEST(devices_that_cannot_be_listed_are_hung),
        BUILT_TEST(only_the_device_whose_port_does_not_answer_is_hung),
        BUILT_TEST(a_read_that_is_refused_or_was_not_copied_is_no_hang),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
