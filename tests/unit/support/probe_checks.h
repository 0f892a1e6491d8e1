/* What the tests of the verbs probe share: two fake hosts, and assertions on a run between them. */
#ifndef TESTS_UNIT_SUPPORT_PROBE_CHECKS_H
#define TESTS_UNIT_SUPPORT_PROBE_CHECKS_H

#include "tests/unit/support/fake_verbs.h"
#include "tests/unit/support/probe_pair.h"

#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define PAIR_ITERATIONS 40

extern struct probe_pair pair;
extern struct fake_device *requester, *responder;

/* Starts afresh with the test's default size. With `to` NULL it is loopback. */
void pair_of(const struct fake_profile *from, const struct fake_profile *to, enum test test);

/* Each runs the pair, and also asserts that no rule was broken and nothing was left behind. */
const struct measurement *assert_measured(void);
const struct probe_error *assert_fails(enum role role, enum stage stage, const char *fragment);
void assert_skipped(const char *fragment);

#endif
