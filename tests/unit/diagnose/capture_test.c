/* From the frames of a capture to its findings. */
#include "core/base/clock.h"
#include "diagnose/diagnose.h"
#include "runner/capture_files.h"
#include "tests/unit/support/log_reading.h"
#include "tests/unit/support/made_up_capture.h"
#include "tests/unit/support/testing.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define TIMEOUT_NS (5 * NS_PER_MS)
#define PAIR " 10.0.0.1,10.0.0.2?"

static struct report report;
static struct recording wire;
static struct sender one; /* from host 1 to host 2 */
static struct text_list paths;
static FILE *files[2];

static void next_file(void)
{
    wire.file = files[paths.count] = fdopen(memfd_create("capture", 0), "w");
    wire.bytes = 0;
    text_list_add(&report.arena, &paths, "/proc/self/fd/%d", fileno(wire.file));
}

static int end(void **state)
{
    (void)state;
    for (size_t i = 0; i < paths.count; i++)
        (void)fclose(files[i]);
    paths = (struct text_list){0};
    arena_free(&report.arena);
    return 0;
}

static int begin(void **state)
{
    end(state);
    report = (struct report){.mode = MODE_PCAP};
    wire = (struct recording){0};
    one = sender_at(1, 2, 1000);
    next_file();
    return 0;
}

static const char *judge(void)
{
    struct capture_files *captures = ARENA_NEW(&report.arena, struct capture_files);
    struct error error;

    fflush(NULL);
    assert_int_equal(capture_files_read(&report.arena, &paths, captures, &error), 0);
    report.captures = captures;
    diagnose(&report);
    return findings_in_brief(&report);
}

static const struct capture *capture(void)
{
    return report.captures->files.items;
}

static const struct capture_flow *flow(void)
{
    return capture()->flows.items;
}

static const struct detail *detail(const char *key)
{
    return LIST_FIND(&report.findings.items->details, key, key);
}

static void assert_says(const struct text_list *lines, const char *fragment)
{
    const char *text = text_list_join(&report.arena, lines, "\n");

    if (!strstr(text, fragment))
        fail_msg("'%s' is not in:\n%s", fragment, text);
}

static void assert_cites(const char *fragment)
{
    assert_says(&report.findings.items->evidence, fragment);
}

static void exchange(struct sender *sender, unsigned int count)
{
    while (count--)
        record_exchange(&wire, sender, 1);
}

/* `answer` may be NULL. */
static void resend(const struct sender *sender, uint32_t psn, unsigned int times,
                   const struct made_up_packet *answer)
{
    while (times--) {
        wire.time_ns += TIMEOUT_NS;
        record(&wire, request_of(sender, psn, PDS_RETRANSMIT));
        if (answer)
            record(&wire, *answer);
    }
}

static void lose_one(struct sender *sender)
{
    record(&wire, request_of(sender, sender->psn, 0));
    resend(sender, sender->psn, 1, NULL);
    record(&wire, ack_of(sender, sender->psn++, SES_CODE_OK));
    sender->cleared++;
}

static void give_up(struct sender *sender)
{
    record(&wire, request_of(sender, sender->psn, 0));
    resend(sender, sender->psn, 5, NULL);
}

static void every_carrier_gives_the_same_counts(void **state)
{
    for (unsigned int choice = 0; choice < 24; choice++) {
        begin(state);
        wire.ipv6 = choice & 1;
        wire.udp = choice & 2;
        wire.snap_bytes = choice & 4 ? 112 : 0;
        wire.vlan_tags = choice / 8;
        exchange(&one, 10);
        assert_string_equal(judge(), "");
        assert_int_equal(report.verdict, RESULT_PASS);
        assert_int_equal(capture()->flows.count, 1);
        assert_true(flow()->requests == 10 && flow()->acks == 10 && flow()->answered == 10);
        assert_int_equal(flow()->good_crcs + capture()->cut_before_crc, 20);
        assert_float_equal(flow()->round_trips.mean_us, 10, 0.001);
        assert_string_equal(ip_text(&report.arena, &flow()->to),
                            wire.ipv6 ? "fd00::2" : "10.0.0.2");
    }
}

/* Begun in mid-flow, across the wrap of the PSN, with copies and gaps, and ended at any moment. */
static void no_flaw_of_a_capture_is_a_finding(void **state)
{
    for (unsigned int seed = 0; seed < 150; seed++) {
        struct sender senders[6];
        unsigned int random = seed;

        begin(state);
        wire.seed = seed;
        wire.more_copies = seed % 3;
        wire.drops_one_in = seed % 2 ? 2 + seed % 7 : 0;
        for (uint32_t i = 0; i < ARRAY_SIZE(senders); i++) {
            senders[i] = sender_at(1 + i % 2, 2 + i % 2, i < 3 ? UINT32_MAX - 20 : INT32_MAX - 20);
            senders[i].context = (uint16_t)(i + 1);
            record(&wire, ack_of(&senders[i], senders[i].psn - 1, SES_CODE_OK));
        }
        for (int turn = 0; turn < 30; turn++)
            record_exchange(&wire, &senders[rand_r(&random) % 6],
                            1 + (unsigned)rand_r(&random) % 40);
        for (int left = rand_r(&random) % 20; left > 0; left--)
            record(&wire, request_of(senders, senders->psn++, 0));
        assert_string_equal(judge(), "");
        assert_int_equal(report.verdict, RESULT_PASS);
        if (!wire.drops_one_in) {
            assert_int_equal(capture()->duplicates * (wire.more_copies + 1),
                             capture()->packets * wire.more_copies);
            assert_int_equal(capture()->missed, 0);
        }
    }
}

static void resends_are_counted_once_however_many_copies_there_are(void **state)
{
    for (unsigned int seed = 0; seed < 30; seed++) {
        unsigned int random = seed;
        unsigned int lost = 0;

        begin(state);
        wire.more_copies = seed % 3;
        one = sender_at(1, 2, UINT32_MAX - seed);
        for (; lost < 3 + seed; lost++) {
            record_exchange(&wire, &one, (unsigned)rand_r(&random) % 9);
            lose_one(&one);
        }
        assert_string_equal(judge(), "packet-loss" PAIR);
        assert_int_equal(detail("resends")->number, lost);
        assert_int_equal(flow()->needless_resends, 0);
        assert_int_equal(flow()->requests, one.psn - (UINT32_MAX - seed));
    }
}

static void a_rare_loss_or_a_late_ack_is_only_told(void **state)
{
    exchange(&one, 2);
    lose_one(&one);
    assert_string_equal(judge(), "(packet-loss" PAIR ")");
    assert_cites("1 resend for 3 requests (frame 6)");
    for (int i = 0; i < 4; i++) {
        lose_one(&one);
        exchange(&one, 2000);
    }
    assert_string_equal(judge(), "(packet-loss" PAIR ")");

    begin(state);
    record(&wire, request_of(&one, one.psn, 0));
    resend(&one, one.psn, 4, NULL);
    for (int i = 0; i < 5; i++)
        record(&wire, ack_of(&one, one.psn, i ? SES_CODE_NONE : SES_CODE_OK));
    assert_string_equal(judge(), "(tail-latency" PAIR ")");
    assert_int_equal(report.verdict, RESULT_PASS);
}

static void silence_names_no_cause_unless_icmp_does(void **state)
{
    static const struct {
        bool ipv6;
        uint8_t sender, type, code;
        const char *cause, *evidence;
    } cases[] = {
        {false, 2, 8, 0, "peer-silent", "it fits uet-filtered"},
        {false, 2, 3, 2, "peer-silent", "148 bytes reached it"},
        {false, 2, 3, 10, "peer-silent",
         "reached it"}, /* a host's firewall does not stop the stack */
        {false, 7, 3, 13, "uet-filtered", "10.0.0.7 tells by ICMP"},
        {false, 7, 3, 1, "no-route", "cannot be delivered (frame 2)"},
        {false, 7, 3, 4, "path-mtu", "for an MTU of 1000"},
        {true, 2, 4, 1, "peer-silent", "168 bytes reached it"},
        {true, 7, 1, 1, "uet-filtered", "is prohibited"},
        {true, 7, 2, 0, "path-mtu", "for an MTU of 1000"},
        {true, 7, 3, 0, "no-route", "cannot be delivered"},
    };

    FOR_EACH_IN_ARRAY (each, cases) {
        begin(state);
        wire.ipv6 = each->ipv6;
        record(&wire, request_of(&one, one.psn, PDS_SYN));
        record_icmp(&wire, each->sender, each->type, each->code,
                    request_of(&one, one.psn, PDS_SYN));
        resend(&one, one.psn, 5, NULL);
        judge();
        assert_int_equal(report.findings.count, 1);
        assert_string_equal(cause_names[report.findings.items->cause], each->cause);
        assert_cites("was resent 5 times (frames 1 to 7)");
        assert_cites(each->evidence);
    }
}

/* The first request of a message is never answered, and the second is. */
static const char *judge_sizes(void **state, unsigned int stuck_bytes, unsigned int other_bytes)
{
    struct made_up_packet close = request_of(&one, 1002, 0);

    begin(state);
    one.payload_bytes = stuck_bytes;
    record(&wire, request_of(&one, 1000, 0));
    one.payload_bytes = other_bytes;
    record(&wire, request_of(&one, 1001, 0));
    record(&wire, ack_of(&one, 1001, SES_CODE_OK));
    one.payload_bytes = stuck_bytes;
    resend(&one, 1000, 5, NULL);
    close.header.type = PDS_CONTROL;
    close.header.next = 4;
    record(&wire, close);
    one.cleared = 1002; /* the ACK of a close covers all */
    record(&wire, ack_of(&one, 1002, SES_CODE_NONE));
    return judge();
}

static void sizes_tell_an_mtu_from_the_size_rule(void **state)
{
    assert_string_equal(judge_sizes(state, 1024, 76), "path-mtu" PAIR);
    assert_int_equal(detail("packet_bytes")->number, 1108);
    assert_string_equal(judge_sizes(state, 176, 1024), "uet-size-rejected" PAIR);
    assert_string_equal(judge_sizes(state, 1024, 1024), "peer-silent" PAIR);
    assert_cites("other requests passed meanwhile");
    assert_string_equal(judge_sizes(state, 176, 176), "peer-silent" PAIR);

    begin(state);
    exchange(&one, 3);
    one.payload_bytes = 1024;
    give_up(&one);
    assert_string_equal(judge(), "peer-silent" PAIR);
    assert_cites("path-mtu fits too");

    begin(state);
    one.payload_bytes = 200;
    give_up(&one);
    assert_string_equal(judge(), "peer-silent" PAIR);
    assert_cites("172 to 207");
    record_icmp(&wire, 2, 3, 2, request_of(&one, one.psn, 0));
    assert_string_equal(judge(), "uet-size-rejected" PAIR);
}

static void the_receivers_end_shows_that_acks_are_lost(void **state)
{
    const struct made_up_packet ack = ack_of(&one, one.psn, SES_CODE_OK);

    (void)state;
    give_up(&one);
    next_file();
    record(&wire, request_of(&one, one.psn, 0));
    record(&wire, ack);
    resend(&one, one.psn, 5, &ack);
    assert_string_equal(judge(), "peer-silent" PAIR);
    assert_string_equal(detail("direction")->text, "returning");
    assert_cites(paths.items[1]);

    struct sender back = sender_at(2, 1, 7);

    exchange(&back, 1);
    assert_string_equal(judge(), "uet-filtered" PAIR);
    assert_cites("DSCP 46");
}

static void answers_give_their_codes(void **state)
{
    static const struct {
        bool is_nack;
        uint8_t code;
        const char *findings, *evidence;
    } cases[] = {
        {false, 0x1b, "uet-job-mismatch" PAIR, "are of job 42"},
        {false, 0x1c, "uet-refused" PAIR, "SES error 0x1c, wrong memory key (frame 4)"},
        {false, 0x05, "(uet-refused" PAIR ")", "no matching receive"},
        {true, 0x0e, "uet-refused" PAIR, "1 NACK with code 0x0e, unknown context"},
        {true, 0x07, "(uet-refused" PAIR ")", "no free packet buffer"},
        {true, 0x02, "(load-limit" PAIR ")", "trimmed at the last hop"},
        {true, 0x17, "", NULL},
    };

    FOR_EACH_IN_ARRAY (each, cases) {
        begin(state);
        exchange(&one, 1);
        record(&wire, request_of(&one, one.psn, 0));
        record(&wire, (each->is_nack ? nack_of : ack_of)(&one, one.psn, each->code));
        if (each->is_nack && each->code != 0x0e) {
            resend(&one, one.psn, 1, NULL);
            record(&wire, ack_of(&one, one.psn, SES_CODE_OK));
        }
        assert_string_equal(judge(), each->findings);
        if (each->evidence)
            assert_cites(each->evidence);
    }
}

static void nacks_until_the_sender_gives_up_are_a_failure(void **state)
{
    for (uint8_t code = 0x01; code <= 0x18; code++) {
        const struct made_up_packet nack = nack_of(&one, one.psn, code);

        begin(state);
        record(&wire, request_of(&one, one.psn, 0));
        resend(&one, one.psn, 5, &nack);
        judge();
        assert_int_equal(report.verdict, RESULT_FAIL);
    }
}

static void a_ping_is_no_fault_answered_or_not(void **state)
{
    struct made_up_packet ping = request_of(&one, 5, 0);
    struct made_up_packet nack = nack_of(&one, 4, UET_NACK_UNKNOWN_CONTEXT);
    struct made_up_packet echo = ack_of(&one, 5, SES_CODE_BAD_JOB);

    (void)state;
    ping.header.destination_context = 0;
    ping.header.ses.opcode = 0;
    record(&wire, ping);
    assert_string_equal(judge(), "");
    assert_int_equal(report.verdict, RESULT_SKIP);
    nack.header.source_context = 0;
    record(&wire, nack); /* of a ping from before the capture */
    echo.header.source_context = one.context;
    echo.header.destination_context = 0;
    record(&wire, echo);
    assert_string_equal(judge(), "");
    assert_int_equal(report.verdict, RESULT_PASS);
    assert_true(flow()->pings == 1 && flow()->pings_answered == 2 && flow()->requests == 0);
}

static void only_a_crc_that_is_wrong_among_right_ones_is_corruption(void **state)
{
    struct made_up_packet packet;

    /* As where the adapter fills in the CRC of what it sends. */
    for (; one.psn < 1005; one.cleared = ++one.psn) {
        packet = request_of(&one, one.psn, 0);
        packet.has_bad_crc = true;
        record(&wire, packet);
        record(&wire, ack_of(&one, one.psn, SES_CODE_OK));
    }
    assert_string_equal(judge(), "");
    assert_says(&report.untested, "5 CRCs");

    begin(state);
    exchange(&one, 2);
    packet = request_of(&one, one.psn, 0);
    packet.has_bad_crc = true;
    packet.traffic_class = 11 << 2 | 3;
    record(&wire, packet);
    assert_string_equal(judge(), "(load-limit" PAIR ")");
    assert_true(flow()->trimmed.count == 1 && flow()->ecn_marks == 1);
    packet.traffic_class = 0;
    record(&wire, packet);
    assert_string_equal(judge(), "data-corruption" PAIR "; (load-limit" PAIR ")");
    assert_cites("(frame 6)");
}

static void what_cannot_be_followed_is_counted_and_never_passes(void **state)
{
    struct made_up_packet packet = request_of(&one, 1, 0);

    packet.header.type = PDS_ENCRYPTED;
    record(&wire, packet);
    packet.header.type = 20;
    record(&wire, packet);
    wire.snap_bytes = 44;
    exchange(&one, 2);
    wire.snap_bytes = 0;
    record(&wire, request_of(&one, one.psn, 0));
    assert_string_equal(judge(), "");
    assert_int_equal(report.verdict, RESULT_SKIP);
    assert_says(&report.untested, "1 encrypted packet\n1 packet on UET's protocol");
    assert_says(&report.untested, "4 packets cut within the headers");
    assert_says(&report.untested, "1 request with no answer");

    begin(state);
    record_icmp(&wire, 2, 0, 0, packet);
    assert_string_equal(judge(), "");
    assert_non_null(strstr(report.unjudged, "no UET packet"));
}

static void a_context_that_is_used_again_hides_nothing(void **state)
{
    for (int with_syn = 0; with_syn < 2; with_syn++) {
        begin(state);
        record(&wire, request_of(&one, one.psn, with_syn ? PDS_SYN : 0));
        exchange(&one, 50);
        one = sender_at(1, 2, 1000 + (uint32_t)with_syn);
        wire.time_ns += with_syn ? 0 : 3 * NS_PER_S;
        record(&wire, request_of(&one, one.psn, with_syn ? PDS_SYN : 0));
        resend(&one, one.psn, 5, NULL);
        assert_string_equal(judge(), "peer-silent" PAIR);
        assert_cites("and no ACK came");
    }
}

static void rudi_and_selective_acks_answer_requests(void **state)
{
    struct made_up_packet packet = request_of(&one, 77, 0);

    (void)state;
    packet.header.type = PDS_RUDI_REQUEST;
    record(&wire, packet);
    packet = ack_of(&one, 77, SES_CODE_OK);
    packet.header.type = PDS_RUDI_RESPONSE;
    record(&wire, packet);
    for (uint32_t psn = 1000; psn < 1004; psn++)
        record(&wire, request_of(&one, psn, 0));
    packet = ack_of(&one, 1003, SES_CODE_OK);
    packet.header.type = PDS_ACK_CC;
    packet.header.sack_psn = 1000;
    packet.header.sack_bits = 0xe;
    record(&wire, packet);
    assert_string_equal(judge(), "");
    assert_true(flow()->requests == 5 && flow()->answered == 4 && flow()->in_flight == 1);
}

static void a_mirror_port_places_a_dead_host_but_not_a_wrong_job(void **state)
{
    for (int is_dead = 0; is_dead < 2; is_dead++) {
        begin(state);
        for (uint32_t from = 1; from <= 4; from++) {
            for (uint32_t to = from + 1; to <= 5; to++) {
                struct sender sender = sender_at(from, to, 0);

                exchange(&sender, to < 5);
                if (to == 5 && is_dead)
                    give_up(&sender);
                else if (to == 5)
                    record(&wire, ack_of(&sender, 0, SES_CODE_BAD_JOB));
            }
        }
        if (is_dead)
            assert_string_equal(judge(), "peer-silent 10.0.0.5");
        else
            assert_true(*judge() && !report.findings.items->placed);
    }
}

static void one_bad_flow_is_found_among_more_than_there_is_room_for(void **state)
{
    (void)state;
    record(&wire, request_of(&one, one.psn, 0));
    for (uint32_t host = 10; host < 60010; host++) {
        struct sender sender = sender_at(3, host, host);

        exchange(&sender, 1);
        resend(&one, one.psn, host % 15000 == 0, NULL);
    }
    assert_string_equal(judge(), "peer-silent" PAIR);
    assert_in_range(capture()->unlisted + capture()->flows.count, 60000, 60002);
}

static void flows_that_cannot_all_be_judged_never_pass(void **state)
{
    (void)state;
    for (uint32_t host = 10; host < 1500; host++) {
        struct sender sender = sender_at(3, host, host);

        lose_one(&sender);
    }
    judge();
    assert_int_equal(report.verdict, RESULT_SKIP);
    assert_says(&report.untested, "beyond the limit");
}

int main(void)
{
#define TEST(name) cmocka_unit_test_setup_teardown(name, begin, end)
    const struct CMUnitTest tests[] = {
        TEST(every_carrier_gives_the_same_counts),
        TEST(no_flaw_of_a_capture_is_a_finding),
        TEST(resends_are_counted_once_however_many_copies_there_are),
        TEST(a_rare_loss_or_a_late_ack_is_only_told),
        TEST(silence_names_no_cause_unless_icmp_does),
        TEST(sizes_tell_an_mtu_from_the_size_rule),
        TEST(the_receivers_end_shows_that_acks_are_lost),
        TEST(answers_give_their_codes),
        TEST(nacks_until_the_sender_gives_up_are_a_failure),
        TEST(a_ping_is_no_fault_answered_or_not),
        TEST(only_a_crc_that_is_wrong_among_right_ones_is_corruption),
        TEST(what_cannot_be_followed_is_counted_and_never_passes),
        TEST(a_context_that_is_used_again_hides_nothing),
        TEST(rudi_and_selective_acks_answer_requests),
        TEST(a_mirror_port_places_a_dead_host_but_not_a_wrong_job),
        TEST(one_bad_flow_is_found_among_more_than_there_is_room_for),
        TEST(flows_that_cannot_all_be_judged_never_pass),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
