/* A whole call, both ends, with one byte changed on its way: every byte, and each way. */
#include "core/model/call.h"

#include "core/base/arena.h"
#include "core/base/wire.h"
#include "tests/unit/support/testing.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SECRET "0123456789abcdef0123456789abcdef"
#define NOWHERE SIZE_MAX

enum end {
    CALLER,
    LISTENER
};

static const char *const lines[] = {"", "{\"op\":\"stage\",\"command\":\"make\"}", "", "the last"};

struct path {
    enum end sender; /* of the byte that is changed */
    size_t offset;
    unsigned char mask;
    size_t carried[2];
};

static void carry(struct path *path, enum end sender, const void *sent, void *received,
                  size_t length)
{
    const size_t before = path->carried[sender];

    memmove(received, sent, length);
    if (sender == path->sender && path->offset >= before && path->offset - before < length)
        ((unsigned char *)received)[path->offset - before] ^= path->mask;
    path->carried[sender] += length;
}

static bool open_call(struct path *path, const char *callers_secret, struct seal seals[2])
{
    struct call_opening openings[2];
    unsigned char proof[CALL_PROOF_BYTES];

    call_greet(&openings[CALLER], "n1");
    carry(path, CALLER, openings[CALLER].greeting, openings[LISTENER].greeting,
          CALL_GREETING_BYTES);
    randombytes_buf(openings[LISTENER].challenge, CALL_CHALLENGE_BYTES);
    carry(path, LISTENER, openings[LISTENER].challenge, openings[CALLER].challenge,
          CALL_CHALLENGE_BYTES);
    call_prove(&openings[CALLER], callers_secret, &seals[CALLER], proof);
    carry(path, CALLER, proof, proof, sizeof(proof));
    return call_is_proved(&openings[LISTENER], SECRET, &seals[LISTENER], proof);
}

/* One line, from one wire to another. It must arrive whole and at once, or be refused at once. */
static bool say(struct path *path, enum end sender, struct seal seals[2], const char *line)
{
    char bytes[256];
    int fds[2];

    assert_int_equal(pipe(fds), 0);
    struct wire from = {.write_fd = fds[1], .seal = &seals[sender]};
    struct wire to = {.read_fd = fds[0], .seal = &seals[!sender]};
    wire_queue_line(&from, line);
    assert_int_equal(wire_flush(&from), 0);
    const size_t length = (size_t)read(fds[0], bytes, sizeof(bytes));
    assert_true(!*line || !memmem(bytes, length, line, strlen(line)));
    carry(path, sender, bytes, bytes, length);
    assert_int_equal(write(fds[1], bytes, length), length);
    const int status = wire_fill(&to);
    const char *heard = wire_next_line(&to);
    if (status == 0) {
        assert_string_equal(heard ?: "(nothing)", line);
    } else {
        assert_int_equal(status, -EBADMSG);
        assert_null(heard);
    }
    wire_free(&from);
    wire_free(&to);
    close(fds[0]);
    close(fds[1]);
    return status == 0;
}

static bool converse(struct path *path)
{
    struct seal seals[2];

    if (!open_call(path, SECRET, seals))
        return false;
    FOR_EACH_IN_ARRAY (line, lines) {
        for (int sender = LISTENER; sender >= CALLER; sender--) {
            if (say(path, sender, seals, *line))
                continue;
            assert_false(say(path, sender, seals, "and nothing after it is believed"));
            return false;
        }
    }
    return true;
}

static void every_changed_byte_is_refused_before_its_line_is_seen(void **state)
{
    static const unsigned char masks[] = {0x01, 0x80, 0xff};
    struct path clean = {.offset = NOWHERE};

    (void)state;
    assert_true(converse(&clean));
    for (enum end sender = CALLER; sender <= LISTENER; sender++) {
        for (size_t offset = 0; offset < clean.carried[sender]; offset++) {
            FOR_EACH_IN_ARRAY (mask, masks)
                assert_false(converse(&(struct path){sender, offset, *mask, {0}}));
        }
    }
}

static void another_secret_a_repeated_record_and_an_echo_are_refused(void **state)
{
    struct path clean = {.offset = NOWHERE};
    struct seal seals[2];
    unsigned char record[SEAL_MOST_ADDED_BYTES];
    char plain[sizeof(record)];
    size_t opened = 0;

    (void)state;
    assert_false(open_call(&clean, SECRET "0", seals));
    assert_true(open_call(&clean, SECRET, seals));
    const size_t length = seal_record(&seals[CALLER], "", 0, record);
    assert_int_equal(seal_open(&seals[LISTENER], record, length - 1, plain, &opened), 0);
    assert_int_equal(seal_open(&seals[LISTENER], record, length, plain, &opened), length);
    assert_int_equal(seal_open(&seals[LISTENER], record, length, plain, &opened), -EBADMSG);

    const struct call_opening opening = {0};
    call_prove(&opening, SECRET, &seals[CALLER], record);
    assert_int_equal(seal_open(&seals[CALLER], record, sizeof(record), plain, &opened), -EBADMSG);
}

static void only_the_very_request_gets_the_agents_file(void **state)
{
    const struct call_token ticket = call_draw_token();
    struct call_opening opening;

    (void)state;
    memset(&opening, ' ', sizeof(opening));
    opening.greeting[sprintf(opening.greeting, CALL_FOR_AGENT " %s 0a1b", ticket.hex)] = ' ';
    assert_true(call_asks_for_agent(&opening, &ticket, "0a1b"));
    for (size_t i = 0; i < CALL_GREETING_BYTES; i++) {
        opening.greeting[i] ^= 1;
        assert_false(call_asks_for_agent(&opening, &ticket, "0a1b"));
        opening.greeting[i] ^= 1;
    }
}

static void a_line_of_many_records_arrives_in_any_pieces(void **state)
{
    const size_t length = 3 * (size_t)SEAL_LARGEST_RECORD_BYTES;
    struct arena arena = {0};
    char *line = arena_alloc(&arena, length + 1);
    struct seal seals[2];
    const char *heard = NULL;
    int fds[2];

    (void)state;
    memset(line, 'x', length);
    line[length] = '\0';
    assert_true(open_call(&(struct path){.offset = NOWHERE}, SECRET, seals));
    assert_int_equal(pipe(fds), 0);
    descriptor_set_nonblocking(fds[1]);
    struct wire from = {.write_fd = fds[1], .seal = &seals[CALLER]};
    struct wire to = {.read_fd = fds[0], .seal = &seals[LISTENER]};
    descriptor_set_nonblocking(fds[0]);
    wire_queue_line(&from, line);
    for (int turn = 0; turn < 1000 && !heard; turn++) {
        assert_int_equal(wire_flush(&from) ?: wire_fill(&to), 0);
        heard = wire_next_line(&to);
    }
    assert_true(heard && strcmp(heard, line) == 0);
    wire_free(&from);
    wire_free(&to);
    arena_free(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_changed_byte_is_refused_before_its_line_is_seen),
        cmocka_unit_test(another_secret_a_repeated_record_and_an_echo_are_refused),
        cmocka_unit_test(only_the_very_request_gets_the_agents_file),
        cmocka_unit_test(a_line_of_many_records_arrives_in_any_pieces),
    };

    return sodium_init() < 0 ? EXIT_FAILURE : cmocka_run_group_tests(tests, NULL, NULL);
}
