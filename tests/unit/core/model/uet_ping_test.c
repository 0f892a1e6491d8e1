/* The ping and its answers, against a vector that a transcription of the reference stack answered.
 */
#include "core/model/uet_ping.h"
#include "tests/unit/support/testing.h"

#include <stdlib.h>

#define PSN 0x11223344

static const struct uet_ping ping = {{IP_V4, {192, 0, 2, 3}}, {IP_V4, {192, 0, 2, 2}}, 0x1234};

static const char *const answers[] = {
    "1234000050000e00112233440000fffe00000000248ae3c3",
    "123400003a00000011223344fffe0000011b000700fffffe00000000ae3dcca9",
};

static size_t from_hex(const char *hex, uint8_t *bytes)
{
    size_t count = 0;

    for (; *hex; hex += 2)
        bytes[count++] = (uint8_t)strtoul((char[]){hex[0], hex[1], 0}, NULL, 16);
    return count;
}

static void the_request_is_the_vector_byte_for_byte(void **state)
{
    uint8_t expected[64];
    uint8_t written[64];
    uint32_t psn = 0;

    (void)state;
    assert_int_equal(from_hex("123400001188ffff11223344fffe0000000b000700fffffe0fff0fff"
                              "0000000000000000000000000000000000000000000000000000000000000000"
                              "20c6974e",
                              expected),
                     sizeof(expected));
    assert_int_equal(uet_ping_write(&ping, PSN, UET_IPV4_OVERHEAD_BYTES, written), sizeof(written));
    assert_memory_equal(written, expected, sizeof(expected));
    /* One that the network reflects is no answer. */
    assert_false(uet_ping_read_answer(&(struct uet_ping){ping.to, ping.from, ping.entropy}, written,
                                      sizeof(written), &psn));
}

static void both_answers_count_and_no_changed_or_shortened_one_does(void **state)
{
    uint8_t bytes[64];

    (void)state;
    FOR_EACH_IN_ARRAY (answer, answers) {
        const size_t count = from_hex(*answer, bytes);
        uint32_t psn = 0;

        assert_true(uet_ping_read_answer(&ping, bytes, count, &psn));
        assert_int_equal(psn, PSN);
        for (size_t bit = 0; bit < 8 * count; bit++) {
            bytes[bit / 8] ^= (uint8_t)(1U << bit % 8);
            assert_false(uet_ping_read_answer(&ping, bytes, count, &psn));
            bytes[bit / 8] ^= (uint8_t)(1U << bit % 8);
            assert_false(uet_ping_read_answer(&ping, bytes, bit / 8, &psn));
        }
    }
}

static void a_length_is_fitted_only_over_ipv4(void **state)
{
    (void)state;
    assert_int_equal(uet_ping_fit(IP_V4, 1500), 1500);
    assert_int_equal(uet_ping_fit(IP_V4, 1280), 1279);
    assert_int_equal(uet_ping_fit(IP_V4, 1315), 1279);
    assert_int_equal(uet_ping_fit(IP_V4, 1316), 1316);
    assert_int_equal(uet_ping_fit(IP_V6, 1280), 1280);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_request_is_the_vector_byte_for_byte),
        cmocka_unit_test(both_answers_count_and_no_changed_or_shortened_one_does),
        cmocka_unit_test(a_length_is_fitted_only_over_ipv4),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
