/* What the outside programs print, and what they are told. Nothing is run. */
#include "core/base/arguments.h"
#include "perf/probe/program/transcript.h"
#include "runner/measure/engine.h"
#include "tests/unit/support/testing.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#define LAT_HEADER                                                                          \
    " #bytes #iterations    t_min[usec]    t_max[usec]  t_typical[usec]    t_avg[usec]    " \
    "t_stdev[usec]   99% percentile[usec]   99.9% percentile[usec] \n"
#define BW_HEADER(unit) \
    " #bytes     #iterations    BW peak[" unit "]    BW average[" unit "]   MsgRate[Mpps]\n"

static struct arena arena;
static struct transcript transcript;

/* A byte at a time, since a pipe may cut anywhere. */
static const struct measurement *hear(const struct family *family, const char *output)
{
    transcript = (struct transcript){.family = family};
    for (const char *byte = output; *byte; byte++)
        transcript_feed(&transcript, 0, byte, 1);
    transcript_close(&transcript);
    return &transcript.figures.measurement;
}

static void the_ping_pong_gives_only_a_mean(void **state)
{
    const struct measurement *heard =
        hear(&ru_family,
             "  local address:  LID 0x0000, QPN 0x00f00a, PSN 0x1a2b3c, GID ::ffff:10.0.0.1\n"
             "1280000 bytes in 0.43 seconds = 23.81 Mbit/sec\n"
             "\033[0mrx done 10000 iters in 0.43 seconds = 43.01 usec/iter");

    (void)state;
    assert_int_equal(heard->iterations, 10000);
    assert_memory_equal(&heard->latency_us, &(struct latency_us){.mean = 43.01},
                        sizeof(struct latency_us));
    assert_null(transcript.pattern);
    assert_int_equal(hear(&ru_family, "5 iters in 0.00 seconds = nan usec/iter\n")->iterations, 0);
    heard = hear(&ru_family, "\nRMA Read/Write Test (32b imm)\n====\nCompleted 100 iterations\n");
    assert_int_equal(heard->iterations, 100);
    assert_true(heard->latency_us.mean == 0);
}

static void each_documented_failure_is_decoded(void **state)
{
    static const struct {
        const char *output;
        enum stage stage;
        enum cause cause;
        enum sign sign;
    } cases[] = {
        {"9 iters in 0.1 seconds = 4.0 usec/iter\ninvalid data in page 0\n", STAGE_VERIFY,
         CAUSE_DATA_CORRUPTION, SIGN_FAULT},
        {"[error] ru_rma.c:912 : Invalid buffer data 0x00\nCompleted 3 iterations", STAGE_VERIFY,
         CAUSE_DATA_CORRUPTION, SIGN_FAULT},
        {"bad imm64 0x1 (expected 0x2)", STAGE_VERIFY, CAUSE_DATA_CORRUPTION, SIGN_FAULT},
        {"Couldn't get context for uprot0\nUET_API: socket(): nic.c:9, ret = 1 (Operation not "
         "permitted)",
         STAGE_OPEN, CAUSE_NO_PRIVILEGE, SIGN_FAULT},
        {"UET API: api.c:3: invalid UET_PDS environment variable", STAGE_OPEN, CAUSE_UET_SETTING,
         SIGN_FAULT},
        {"IB device uprot0 not found", STAGE_OPEN, CAUSE_PROVIDER_MISSING, SIGN_FAULT},
        {"x: error while loading shared libraries: libuet_verbs.so", STAGE_OPEN,
         CAUSE_PROGRAM_UNUSABLE, SIGN_FAULT},
        {"device does not support RU (UET) queue pairs", STAGE_PREPARE, CAUSE_NONE, SIGN_UNABLE},
        {"can't read sgid of index 9", STAGE_PREPARE, CAUSE_GID_UNUSABLE, SIGN_FAULT},
        {"Couldn't create job key", STAGE_PREPARE, CAUSE_PROGRAM_UNUSABLE, SIGN_FAULT},
        {"Couldn't listen to port 18515", STAGE_PREPARE, CAUSE_PROGRAM_UNUSABLE, SIGN_FAULT},
        {"UET API: nic.c:1: Unable to resolve next-hop MAC addr\nFailed to create address handle",
         STAGE_CONNECT, CAUSE_NO_ROUTE, SIGN_FAULT},
        {"Couldn't connect to 10.0.0.2:18515", STAGE_CONNECT, CAUSE_NONE, SIGN_REFUSED},
        {"Couldn't connect to remote QP", STAGE_CONNECT, CAUSE_NONE, SIGN_FAULT},
        {"server read: Success\n0/57: Couldn't read remote address", STAGE_CONNECT, CAUSE_NONE,
         SIGN_PEER},
        {"\033[31m[pds.c:7] ERROR: [PDS] \033[0mPDC 1 PSN 9 retry exceeded", STAGE_RUN, CAUSE_NONE,
         SIGN_FAULT},
        {"Couldn't destroy QP", STAGE_RUN, CAUSE_NONE, SIGN_FAULT},
    };

    (void)state;
    FOR_EACH_IN_ARRAY (known, cases) {
        hear(&ru_family, known->output);
        if (!transcript.pattern || transcript.pattern->stage != known->stage ||
            transcript.pattern->cause != known->cause || transcript.pattern->sign != known->sign)
            fail_msg("misread: %s", known->output);
    }
}

static void the_librarys_and_the_newer_programs_failures_are_told_apart(void **state)
{
    static const struct {
        const char *output;
        enum cause cause;
        const char *words; /* of the meaning or the fix */
    } cases[] = {
        {"[PDS] Invalid env variable UET_PDS_ACK_TYPE=x", CAUSE_UET_SETTING, "refuses a setting"},
        {"[PDS] unknown UET_PDS_PSN_METHOD=x", CAUSE_UET_SETTING, "refuses a setting"},
        {"UET API: UET_LOCAL_IP is not an IPv4 address: x", CAUSE_UET_SETTING, "refuses a setting"},
        {"[PDS] IPv4 total length too small", CAUSE_UET_SIZE_REJECTED, "172 to 207"},
        {"UET API: a.c:1: RX: Bad Job ID", CAUSE_UET_JOB_MISMATCH, "job ids"},
        {"UET API: a.c:1: Msg Rsp: Bad Job ID\nFailed status general error (21) for wr_id 2",
         CAUSE_UET_JOB_MISMATCH, "job ids"},
        {"UET API: a.c:1: Msg Rsp: Bad PID", CAUSE_NONE, "refused its message"},
        {"[PDS] PDC 1 PSN 2 NACK retries exhausted", CAUSE_NONE, "kept refusing"},
        {"[PDS] PDC 1 closing in error", CAUSE_NONE, "gave up"},
        {"[PDS] no free PDCs", CAUSE_NONE, "in use"},
        {"[PDS] PDC 1 PSN 2 retry exceeded", CAUSE_NONE, "UET_PDS=pds and a higher"},
        {"[PDS] Rx packet CRC mismatch", CAUSE_NONE, "trimmed"},
        {"QP state-recovery cycle failed(): a.c:1, ret = 22", CAUSE_PROGRAM_UNUSABLE, "its queues"},
        {"Post send of read failed(): a.c:1, ret = 12", CAUSE_NONE, "refused a request"},
        {"PP_MAX_SGE (8) exceeds device max_sge (4)", CAUSE_NONE, "by hand"},
        {"poll CQ failed -5", CAUSE_NONE, "cannot be read"},
        {"start_poll failed 5", CAUSE_NONE, "cannot be read"},
        {"Failed to get cq_event", CAUSE_NONE, "--no-events"},
        {"Couldn't parse remote address", CAUSE_NONE, "one version"},
    };

    (void)state;
    FOR_EACH_IN_ARRAY (known, cases) {
        hear(&ru_family, known->output);

        const struct log_pattern *row = transcript.pattern;
        if (!row || row->cause != known->cause || row->sign == SIGN_PEER ||
            !(text_contains(row->meaning, known->words) ||
              text_contains(row->advice.text, known->words)))
            fail_msg("misread: %s", known->output);
    }
    hear(&ru_family, "device does not support 64-bit immediate data (IMM64)");
    assert_string_equal(transcript.pattern->advice.text, "use --rma-test rma");
}

static void only_the_senders_resends_are_counted(void **state)
{
    (void)state;
    hear(&ru_family, "[a.c:1] WARN: [PDS] PDC 1 PSN 17 retransmit\033[0m \n"
                     "[a.c:2] WARN: [PDS] duplicate PSN 17 on PDC 1 (ACK retransmit)\n"
                     "[a.c:3] WARN: [PDS] duplicate PSN 17 on PDC 1, no ACK to retransmit\n"
                     "[a.c:4] ERROR: [PDS] PDC 1 PSN 18 retransmit failed\n"
                     "[a.c:1] WARN: [PDS] PDC 1 PSN 19 retransmit\n");
    assert_int_equal(transcript.resends, 2);
}

static void a_failed_completion_gives_its_status(void **state)
{
    static const char *const lines[] = {
        "Failed status transport retry counter exceeded (12) for wr_id 2\n"
        "Failed status Work Request Flushed Error (5) for wr_id 1\n",
        "[error] ru_rma.c:77  : Failed completion status retry exceeded (12) for wr_id 0x3\n",
        " Failed status-transport retry counter exceeded (12): wr_id 0 syndrom 0x81\n",
        " Failed status 12: wr_id 0 syndrom 0x81\n"};

    (void)state;
    for (size_t i = 0; i < ARRAY_SIZE(lines); i++) {
        hear(i < 2 ? &ru_family : &perftest_family, lines[i]);
        assert_int_equal(transcript.status.value, 12);
        assert_int_equal(transcript.vendor_err.value, i < 2 ? 0 : 0x81);
    }
}

static void a_long_log_keeps_its_ends_and_its_symptom(void **state)
{
    char line[128];

    (void)state;
    hear(&ru_family, "");
    for (int i = 0; i < 20000; i++) {
        const int length = snprintf(line, sizeof(line),
                                    "\033[1;36m%s %d%s\033(B\033[m\r\n[PDS] dest MAC mismatch\n",
                                    i == 9000 ? "invalid data in page"
                                    : i == 15 ? "[PDS] PSN"
                                              : "line",
                                    i, i == 15 ? " retransmit" : "");

        transcript_feed(&transcript, 0, line, 8);
        transcript_feed(&transcript, 1, "\n", 1);
        transcript_feed(&transcript, 0, line + 8, (size_t)length - 8);
    }
    const struct text_list lines = transcript_lines(&arena, &transcript);
    assert_int_equal(lines.count, 41);
    assert_string_equal(lines.items[9], "line 9");
    assert_string_equal(lines.items[10], "[19960 lines left out]");
    assert_string_equal(lines.items[11], "line 19970");
    assert_string_equal(lines.items[40], "line 19999");
    assert_string_equal(transcript.pattern_line, "invalid data in page 9000");
    assert_int_equal(transcript.resends, 1);

    hear(&ru_family, arena_printf(&arena, "%05000d\a\bCouldn't post send", 0));
    assert_non_null(strstr(transcript.pattern_line, "0  Couldn't post send"));
}

static void perftests_latency_rows(void **state)
{
    const struct measurement *heard =
        hear(&perftest_family, " Number of qps   : 1\n" LAT_HEADER
                               "Conflicting CPU frequency values detected: 1200.0 != 2400.0\n"
                               " 2       1000          1.10           9.50         1.20     \t     "
                               "  1.30        \t0.10   \t\t1.90    \t\t4.00   \n");

    (void)state;
    assert_int_equal(heard->iterations, 1000);
    assert_memory_equal(&heard->latency_us, &((struct latency_us){1.1, 1.2, 1.3, 1.9, 4, 9.5}),
                        sizeof(struct latency_us));
    assert_true(hear(&perftest_family, LAT_HEADER " 2 999 1 9 2 3 0 8 9\n")->latency_us.p999 == 0);
    heard = hear(&perftest_family, " #bytes        #iterations       t_avg[usec]    tps average\n"
                                   " 2             412000            2.43           205761.32\n");
    assert_memory_equal(&heard->latency_us, &(struct latency_us){.mean = 2.43},
                        sizeof(struct latency_us));
    assert_int_equal(hear(&perftest_family, " 2 1000 1 9 2 3 0 8 9\n")->iterations, 0);
    assert_int_equal(hear(&perftest_family, LAT_HEADER " 2 1000 -nan inf\n")->iterations, 0);
    hear(&perftest_family, "Version: 6.06\n");
    assert_string_equal(transcript.figures.version, "6.06");
}

static void perftests_megabytes_are_binary_and_its_gigabits_decimal(void **state)
{
    static const struct {
        const char *output;
        double gbps;
    } cases[] = {
        {BW_HEADER("MB/sec") " 65536      5000       11800.00           11750.00\t\t   0.188000\n",
         98.566},
        {BW_HEADER("MiB/sec") " 65536      5000       0.00           11750.00\t\t   0.188000\n",
         98.566},
        {BW_HEADER("Gb/sec") " 65536      5000       99.00           98.57\t\t   0.188000\n",
         98.57},
        {BW_HEADER("Gb/sec") " 65536      5000       0.02           0.01\t\t   0.000025\n", 0.0131},
    };

    (void)state;
    FOR_EACH_IN_ARRAY (known, cases) {
        assert_true(fabs(hear(&perftest_family, known->output)->bandwidth_gbps / known->gbps - 1) <
                    1e-3);
        assert_int_equal(transcript.figures.size_bytes, 65536);
    }
}

static const char *command(const struct family *family, const struct probe_request *request)
{
    struct text_list words = {0};

    *LIST_ADD(&arena, &words) = family->program(request->spec.test);
    family->add_arguments(&arena, request, PROGRAM_TCP_PORT, &words);
    return text_list_join(&arena, &words, " ");
}

static const char *default_command(const struct options *options, enum test test,
                                   enum fabric fabric)
{
    struct probe_request request = {.spec = options->spec,
                                    .local = {.device = "d0",
                                              .port = 1,
                                              .fabric = fabric,
                                              .gid_index = fabric == FABRIC_INFINIBAND ? 0 : 3}};

    request.spec.test = test;
    request.spec.size_bytes = test_infos[test].default_size_bytes;
    engine_settle(options, &request.spec);
    return command(request.spec.engine == ENGINE_UET ? &ru_family : &perftest_family, &request);
}

static void the_ru_programs_get_the_usual_command(void **state)
{
    struct options options = {0};

    (void)state;
    assert_string_equal(default_command(&options, TEST_RU_PINGPONG, FABRIC_UET),
                        "ibv_ru_pingpong -d d0 -g 3 -s 64 -n 10000 -e -c");
    assert_string_equal(default_command(&options, TEST_RU_RMA, FABRIC_UET),
                        "ibv_ru_rma -d d0 -g 3 -s 64 -n 10000 -e -c -t rma_ex64");
    options = (struct options){.engine.polls = true,
                               .spec = {.iterations = 7,
                                        .path.mtu_bytes = {true, 2048},
                                        .post = POST_WR,
                                        .program.rma_test = RMA_TEST_CLASSIC}};
    assert_string_equal(default_command(&options, TEST_RU_PINGPONG, FABRIC_UET),
                        "ibv_ru_pingpong -d d0 -g 3 -s 64 -n 7 -c -N");
    assert_string_equal(default_command(&options, TEST_RU_RMA, FABRIC_UET),
                        "ibv_ru_rma -d d0 -g 3 -s 64 -n 7 -m 2048 -c -t rma");
}

static void perftest_gets_what_its_fabric_needs_and_no_option_twice(void **state)
{
    struct options options = {.spec.engine = ENGINE_PERFTEST};
    struct error error;

    (void)state;
    assert_string_equal(default_command(&options, TEST_ATOMIC_LAT, FABRIC_INFINIBAND),
                        "ib_atomic_lat -d d0 -i 1 -p 18515 -n 1000 -F");
    assert_string_equal(default_command(&options, TEST_UD_LAT, FABRIC_ROCE),
                        "ib_send_lat -d d0 -i 1 -x 3 -p 18515 -s 2 -n 1000 -F --connection=UD");
    assert_string_equal(default_command(&options, TEST_SEND_BW, FABRIC_EFA),
                        "ib_send_bw -d d0 -i 1 -x 3 -p 18515 -s 65536 -D 1 -F --connection=SRD");
    options.spec.path.tos = (struct setting){true, 106};
    options.spec.qps = 4;
    assert_string_equal(default_command(&options, TEST_READ_BW, FABRIC_IWARP),
                        "ib_read_bw -d d0 -i 1 -p 18515 -s 65536 -D 1 -q 4 -T 106 -F -R");
    assert_int_equal(arguments_split(&arena, "-q8 --CPU-freq --port=20000",
                                     &options.spec.program.arguments, &error),
                     0);
    assert_string_equal(default_command(&options, TEST_WRITE_BW, FABRIC_ROCE),
                        "ib_write_bw -d d0 -i 1 -x 3 -s 65536 -D 1 --tclass=106");
}

static void what_perftest_cannot_do_is_skipped_and_its_queue_pairs_are_counted(void **state)
{
    struct probe_request request = {.spec = {TEST_WRITE_BW, .iterations = 10000, .qps = 4},
                                    .local = {.device = "d0", .fabric = FABRIC_ROCE}};

    (void)state;
    assert_null(perftest_family.conduct(&request).obstacle);
    assert_int_equal(perftest_family.conduct(&request).qps, 4);
    assert_non_null(strstr(command(&perftest_family, &request), " -N"));
    request.local.gid_index = 65;
    assert_non_null(strstr(perftest_family.conduct(&request).obstacle, "GID index above 64"));
    request.local.gid_index = 64;
    request.spec.depth = 15001;
    assert_non_null(strstr(perftest_family.conduct(&request).obstacle, "--depth above 15000"));
    hear(&perftest_family, "Write verb is not supported with this EFA device\n");
    assert_int_equal(transcript.pattern->sign, SIGN_UNABLE);
}

static void arguments_are_split_and_never_expanded(void **state)
{
    struct text_list words = {0};
    struct error error;

    (void)state;
    assert_int_equal(
        arguments_split(&arena, " --mmap='/a b'  \"c\\\"\\d\" e\\ f '' $HOME;* ", &words, &error),
        0);
    assert_string_equal(text_list_join(&arena, &words, "|"), "--mmap=/a b|c\"\\d|e f||$HOME;*");
    assert_string_equal(arguments_find(&words, 0, "mmap"), "/a b");
    assert_null(arguments_find(&words, 'm', "mm"));
    assert_true(arguments_split(&arena, "-x 'open", &words, &error) < 0);
}

static void an_rma_iteration_is_the_difference_of_two_runs(void **state)
{
    const struct measurement short_run = {.iterations = 100, .elapsed_ns = 2105000000};
    struct measurement long_run = {.iterations = 10000, .elapsed_ns = 2600000000};

    (void)state;
    assert_true(engine_iteration_us(&short_run, &long_run) == 50);
    assert_true(engine_iteration_us(&(struct measurement){0}, &long_run) == 0);
    long_run.elapsed_ns = short_run.elapsed_ns + 1000000;
    assert_true(engine_iteration_us(&short_run, &long_run) == 0);
    long_run.elapsed_ns = short_run.elapsed_ns - 1;
    assert_true(engine_iteration_us(&short_run, &long_run) == 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_ping_pong_gives_only_a_mean),
        cmocka_unit_test(each_documented_failure_is_decoded),
        cmocka_unit_test(the_librarys_and_the_newer_programs_failures_are_told_apart),
        cmocka_unit_test(only_the_senders_resends_are_counted),
        cmocka_unit_test(a_failed_completion_gives_its_status),
        cmocka_unit_test(a_long_log_keeps_its_ends_and_its_symptom),
        cmocka_unit_test(perftests_latency_rows),
        cmocka_unit_test(perftests_megabytes_are_binary_and_its_gigabits_decimal),
        cmocka_unit_test(the_ru_programs_get_the_usual_command),
        cmocka_unit_test(perftest_gets_what_its_fabric_needs_and_no_option_twice),
        cmocka_unit_test(what_perftest_cannot_do_is_skipped_and_its_queue_pairs_are_counted),
        cmocka_unit_test(arguments_are_split_and_never_expanded),
        cmocka_unit_test(an_rma_iteration_is_the_difference_of_two_runs),
    };
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);

    arena_free(&arena);
    return failures;
}
