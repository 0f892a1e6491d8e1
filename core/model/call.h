/*
 * How a host that srun or mpirun started calls back. It begins with a greeting: words, and then
 * spaces. All that passes in the clear has a fixed size, so no changed byte leaves an end waiting.
 *
 *   "agent TICKET SHA256"     from bash. It gets the agent's file that has this hash.
 *   "stream IDENTITY NONCE"   from the agent. It gets a random challenge, and proves with an empty
 *                             sealed record that it holds the secret. All that follows is sealed.
 */
#ifndef CORE_MODEL_CALL_H
#define CORE_MODEL_CALL_H

#include "core/base/seal.h"

#define CALL_FLAG "--call" /* the agent's: ADDRESS PORT IDENTITY follow; the secret is on stdin */
#define CALL_FOR_AGENT "agent"
#define CALL_FOR_STREAM "stream"
#define CALL_TOKEN_DIGITS 64
#define CALL_GREETING_BYTES 384
#define CALL_CHALLENGE_BYTES 32
#define CALL_PROOF_BYTES SEAL_MOST_ADDED_BYTES

/* Lines that the agent's end of the sealed stream adds to the protocol's. */
#define CALL_LOG_MARK "uetdiag-log " /* then a line of the agent's stderr */
#define CALL_ALTERED_LINE "uetdiag-altered"

/* In what a host prints, which comes through the launcher, when its call has failed. */
#define CALL_UNANSWERED_MARK "cannot connect to "
#define CALL_CUT_MARK "the call was cut off or altered"

struct call_token {
    char hex[CALL_TOKEN_DIGITS + 1];
};

/* The stream's keys depend on every byte of it. */
struct call_opening {
    char greeting[CALL_GREETING_BYTES];
    unsigned char challenge[CALL_CHALLENGE_BYTES];
};

/* All of these come after sodium_init(). */
struct call_token call_draw_token(void);

/* The caller's side, before the challenge and after it. */
void call_greet(struct call_opening *opening, const char *identity);
void call_prove(const struct call_opening *opening, const char *secret, struct seal *seal,
                unsigned char proof[CALL_PROOF_BYTES]);

/* The listener's side. */
bool call_asks_for_agent(const struct call_opening *opening, const struct call_token *ticket,
                         const char *sha256);
bool call_is_proved(const struct call_opening *opening, const char *secret, struct seal *seal,
                    const unsigned char proof[CALL_PROOF_BYTES]);

#endif
