#include "core/model/call.h"

#include <stdio.h>
#include <string.h>

struct call_token call_draw_token(void)
{
    unsigned char bytes[CALL_TOKEN_DIGITS / 2];
    struct call_token token;

    randombytes_buf(bytes, sizeof(bytes));
    sodium_bin2hex(token.hex, sizeof(token.hex), bytes, sizeof(bytes));
    return token;
}

static void write_greeting(char greeting[CALL_GREETING_BYTES], const char *kind, const char *first,
                           const char *second)
{
    const int length =
        snprintf(greeting, CALL_GREETING_BYTES, "%.8s %.255s %.64s", kind, first, second);

    memset(greeting + length, ' ', CALL_GREETING_BYTES - (size_t)length);
}

void call_greet(struct call_opening *opening, const char *identity)
{
    const struct call_token nonce = call_draw_token();

    write_greeting(opening->greeting, CALL_FOR_STREAM, identity, nonce.hex);
}

void call_prove(const struct call_opening *opening, const char *secret, struct seal *seal,
                unsigned char proof[CALL_PROOF_BYTES])
{
    seal_begin(seal, secret, opening, sizeof(*opening), true);
    seal_record(seal, "", 0, proof);
}

bool call_asks_for_agent(const struct call_opening *opening, const struct call_token *ticket,
                         const char *sha256)
{
    char expected[CALL_GREETING_BYTES];

    write_greeting(expected, CALL_FOR_AGENT, ticket->hex, sha256);
    return sodium_memcmp(opening->greeting, expected, sizeof(expected)) == 0;
}

bool call_is_proved(const struct call_opening *opening, const char *secret, struct seal *seal,
                    const unsigned char proof[CALL_PROOF_BYTES])
{
    char nothing[CALL_PROOF_BYTES];
    size_t length = 0;

    seal_begin(seal, secret, opening, sizeof(*opening), false);
    return seal_open(seal, proof, CALL_PROOF_BYTES, nothing, &length) > 0;
}
