/* The outside-program probe, with the stand-ins of tests/standin over TCP on loopback. */
#include "core/base/arguments.h"
#include "tests/unit/support/cluster.h"
#include "tests/unit/support/probe_pair.h"
#include "tests/unit/support/scratch_tree.h"

#include <errno.h>
#include <libgen.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define PATIENT_MS 60000
#define IMPATIENT_MS 100

static const char *standins;
static struct probe_pair pair;
static const struct probe_outcome *const client = &pair.outcomes[ROLE_REQUESTER];
static const struct probe_outcome *const server = &pair.outcomes[ROLE_RESPONDER];

/* Binds a free port, and has the programs use it. */
static int take_port(void)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    const int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

    assert_int_equal(bind(fd, (struct sockaddr *)&address, sizeof(address)), 0);
    assert_int_equal(getsockname(fd, (struct sockaddr *)&address, &(socklen_t){sizeof(address)}),
                     0);
    pair.spec.program.arguments = (struct text_list){0};
    arguments_add(&scratch.arena, &pair.spec.program.arguments, "-p", "%u",
                  ntohs(address.sin_port));
    return fd;
}

static void stage(enum test test, const char *faults)
{
    pair = (struct probe_pair){
        .spec = {.test = test,
                 .engine = ENGINE_UET,
                 .size_bytes = 64,
                 .iterations = 20,
                 .timeout_ms = PATIENT_MS,
                 .program = {.bin_dir = standins, .server = "127.0.0.1"}},
        .endpoints = {{.host = "a", .device = "tcp", .port = 1, .fabric = FABRIC_UET},
                      {.host = "b", .device = "tcp", .port = 1, .fabric = FABRIC_UET}},
    };
    close(take_port());
    setenv("STANDIN_FAULT", faults, 1);
}

/* Every run must leave no child, not even one to be reaped. */
static bool passes(void)
{
    const bool passed = probe_pair_run(&pair);

    assert_true(waitpid(-1, NULL, WNOHANG) < 0 && errno == ECHILD);
    return passed;
}

static void assert_fails(const struct probe_outcome *end, enum stage at, enum cause cause,
                         const char *fragment)
{
    assert_false(passes());
    assert_text_has(end->message, fragment);
    assert_int_equal(end->error.stage, at);
    assert_int_equal(end->error.cause, cause);
}

static void write_program(const char *name, const char *script)
{
    scratch_write(name, arena_printf(&scratch.arena, "#!/bin/sh\n%s\n", script));
    assert_int_equal(chmod(scratch_path(name), 0755), 0);
    pair.spec.program.bin_dir = scratch.root;
}

static void the_client_waits_for_a_late_server_and_keeps_its_one_accept(void **state)
{
    (void)state;
    stage(TEST_RU_PINGPONG, "server:listens-late");
    assert_true(passes());
    assert_int_equal(client->measurement.iterations, 20);
    assert_true(client->measurement.latency_us.mean > 0 && client->measurement.latency_us.p50 == 0);
    assert_int_equal(server->measurement.iterations, 0);
}

static void megabytes_of_log_block_nobody(void **state)
{
    (void)state;
    stage(TEST_RU_RMA, "any:chatters");
    assert_true(passes());
    assert_int_equal(client->measurement.iterations, 20);
    assert_int_equal(client->measurement.method.retransmits, 1);
    assert_int_equal(server->measurement.method.retransmits, 1);
}

static void bad_data_fails_whatever_the_exit_status(void **state)
{
    (void)state;
    stage(TEST_RU_PINGPONG, "client:corrupts");
    assert_fails(server, STAGE_VERIFY, CAUSE_DATA_CORRUPTION,
                 "status 0 after \"invalid data in page 0\"");
    stage(TEST_RU_RMA, "server:corrupts");
    assert_fails(client, STAGE_VERIFY, CAUSE_DATA_CORRUPTION, "status 255 after \"[error]");
}

static void a_server_that_fails_after_the_results_fails_the_cell(void **state)
{
    (void)state;
    stage(TEST_RU_PINGPONG, "server:fails-to-close");
    assert_fails(server, STAGE_RUN, CAUSE_NONE, "Couldn't destroy QP");
}

static void a_peer_that_dies_is_named_and_the_other_end_is_ended(void **state)
{
    (void)state;
    stage(TEST_RU_PINGPONG, "server:dies");
    assert_fails(server, STAGE_AGENT, CAUSE_PROGRAM_UNUSABLE, "server died of signal 9");
    assert_int_equal(client->status, -ECANCELED);
}

static void lost_packets_are_decoded(void **state)
{
    (void)state;
    stage(TEST_RU_RMA, "client:times-out");
    assert_fails(client, STAGE_RUN, CAUSE_NONE, "IP protocol 253");
    assert_int_equal(client->error.status.value, 12);
}

static void a_server_that_is_ended_keeps_the_line_that_it_never_flushed(void **state)
{
    (void)state;
    stage(TEST_RU_PINGPONG, "server:rejects-size,client:times-out");
    assert_fails(server, STAGE_RUN, CAUSE_UET_SIZE_REJECTED, "IPv4 total length too small");
}

static void a_server_that_never_listens_is_ended(void **state)
{
    (void)state;
    stage(TEST_RU_PINGPONG, "server:never-listens");
    pair.spec.timeout_ms = IMPATIENT_MS;
    assert_fails(server, STAGE_PREPARE, CAUSE_PROGRAM_UNUSABLE, "never listened");
}

static void a_hang_is_ended_without_a_counter_to_watch(void **state)
{
    (void)state;
    stage(TEST_RU_PINGPONG, "any:hangs");
    pair.spec.timeout_ms = IMPATIENT_MS;
    assert_false(passes());
    assert_text_has(client->status == -ETIMEDOUT ? client->message : server->message,
                    "was still running after 3 s, and was ended");
}

static void what_keeps_a_program_from_starting_is_its_hosts_fault(void **state)
{
    (void)state;
    stage(TEST_RU_RMA, "");
    const int holder = take_port();
    assert_int_equal(listen(holder, 1), 0);
    assert_fails(server, STAGE_PREPARE, CAUSE_PROGRAM_UNUSABLE, "Address already in use");
    close(holder);

    text_list_add(&scratch.arena, &pair.spec.program.arguments, "--$(true)");
    assert_fails(server, STAGE_PREPARE, CAUSE_PROGRAM_UNUSABLE, "unrecognized option '--$(true)'");
    pair.spec.program.bin_dir = scratch.root;
    assert_fails(client, STAGE_OPEN, CAUSE_PROGRAM_UNUSABLE, "there is no ibv_ru_rma in /");
    scratch_write("ibv_ru_rma", "");
    assert_fails(server, STAGE_OPEN, CAUSE_PROGRAM_UNUSABLE, "Permission denied");
    write_program("ibv_ru_rma", "exit 0");
    assert_fails(server, STAGE_PREPARE, CAUSE_PROGRAM_UNUSABLE, "and exited with status 0");
}

static void the_ru_programs_have_no_loopback(void **state)
{
    (void)state;
    stage(TEST_RU_PINGPONG, "");
    pair.endpoints[1] = pair.endpoints[0];
    assert_false(passes());
    assert_true(client->error.unsupported);
}

/* By RDMA CM there is no listener to wait for, so a script can stand for perftest. */
static void stage_perftest(const char *client_script)
{
    stage(TEST_READ_LAT, "");
    pair.spec.engine = ENGINE_PERFTEST;
    pair.spec.cm = true;
    write_program("ib_read_lat", arena_printf(&scratch.arena,
                                              "case $* in --version) echo Version: 6.06; exit 1;;\n"
                                              "*127.0.0.1) %s;; esac",
                                              client_script));
}

#define PRINT_ROW(row) "echo '#bytes #iterations t_avg[usec] tps average'; echo " row

static void change_version(json_t *address, enum role from)
{
    if (from == ROLE_RESPONDER)
        json_object_set_new(address, "version", json_string("6.24"));
}

static void perftests_of_two_versions_are_not_run(void **state)
{
    (void)state;
    stage_perftest(PRINT_ROW("64 20 2.5 1"));
    assert_true(passes());
    pair.tamper = change_version;
    assert_fails(client, STAGE_CONNECT, CAUSE_HOST_DRIFT, "a has 6.06 and b has 6.24");
}

static void a_client_that_comes_before_the_cm_listener_tries_again(void **state)
{
    (void)state;
    stage_perftest("[ -e $0.tried ] || { : >$0.tried; echo Unable to perform rdma_client function; "
                   "exit 1; }; " PRINT_ROW("64 20 2.5 1"));
    assert_true(passes());
    assert_true(client->measurement.latency_us.mean == 2.5);
}

static void under_rdma_cm_the_client_leaves_by_its_own_port_or_is_skipped(void **state)
{
    (void)state;
    stage_perftest("case $* in *bind_source_ip*) exit 1;; esac; " PRINT_ROW("64 20 2.5 1"));
    pair.endpoints[0].address = pair.endpoints[1].address = "127.0.0.1";
    assert_true(passes());

    stage_perftest(
        "case $* in *'--bind_source_ip 127.0.0.2'*) " PRINT_ROW("64 20 2.5 1") ";; esac");
    pair.endpoints[0].address = "127.0.0.2";
    pair.endpoints[1].address = "127.0.0.1";
    assert_true(passes());

    stage_perftest("echo \"ib_read_lat: unrecognized option '--bind_source_ip'\"; exit 1");
    pair.endpoints[0].address = "127.0.0.2";
    pair.endpoints[1].address = "127.0.0.1";
    pair.endpoints[0].fabric = pair.endpoints[1].fabric = FABRIC_ROCE;
    assert_fails(client, STAGE_PREPARE, CAUSE_NONE, "cannot choose the port");
    assert_true(client->error.unsupported);
}

static void exit_0_without_the_asked_result_is_no_pass(void **state)
{
    (void)state;
    stage_perftest(":");
    assert_fails(client, STAGE_AGENT, CAUSE_PROGRAM_UNUSABLE, "printed no result");
    stage_perftest(PRINT_ROW("64 0 0.00 0"));
    assert_fails(client, STAGE_RUN, CAUSE_NONE, "completed no message");
    stage_perftest(PRINT_ROW("32 20 2.5 1"));
    assert_fails(client, STAGE_PREPARE, CAUSE_NONE, "sent 32 bytes a message instead of 64");
}

int main(int argc, char *argv[])
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(the_client_waits_for_a_late_server_and_keeps_its_one_accept),
        SCRATCH_TEST(megabytes_of_log_block_nobody),
        SCRATCH_TEST(bad_data_fails_whatever_the_exit_status),
        SCRATCH_TEST(a_server_that_fails_after_the_results_fails_the_cell),
        SCRATCH_TEST(a_peer_that_dies_is_named_and_the_other_end_is_ended),
        SCRATCH_TEST(lost_packets_are_decoded),
        SCRATCH_TEST(a_server_that_is_ended_keeps_the_line_that_it_never_flushed),
        SCRATCH_TEST(a_server_that_never_listens_is_ended),
        SCRATCH_TEST(a_hang_is_ended_without_a_counter_to_watch),
        SCRATCH_TEST(what_keeps_a_program_from_starting_is_its_hosts_fault),
        SCRATCH_TEST(the_ru_programs_have_no_loopback),
        SCRATCH_TEST(perftests_of_two_versions_are_not_run),
        SCRATCH_TEST(a_client_that_comes_before_the_cm_listener_tries_again),
        SCRATCH_TEST(under_rdma_cm_the_client_leaves_by_its_own_port_or_is_skipped),
        SCRATCH_TEST(exit_0_without_the_asked_result_is_no_pass),
    };
    struct arena arena = {0};

    (void)argc;
    standins = arena_printf(&arena, "%s/../../../standin", dirname(arena_strdup(&arena, argv[0])));
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    arena_free(&arena);
    return failures;
}
