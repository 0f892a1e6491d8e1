/* A directory that a test fills with files, to stand for a host's / or to hold programs. */
#ifndef TESTS_UNIT_SUPPORT_SCRATCH_TREE_H
#define TESTS_UNIT_SUPPORT_SCRATCH_TREE_H

#include "checks/collect/collect.h"

#include <setjmp.h>

/* After <setjmp.h>, which it needs. */
#include <cmocka.h>

struct scratch_tree {
    struct arena arena;
    const char *root;
    struct control control;
    struct collect_request request; /* its sysroot starts as `root` */
};

/* The running test's. */
extern struct scratch_tree scratch;

int scratch_setup(void **state);
int scratch_teardown(void **state);
#define SCRATCH_TEST(test) cmocka_unit_test_setup_teardown(test, scratch_setup, scratch_teardown)

/* The full path, with the directories above it made. */
const char *scratch_path(const char *path);

void scratch_write(const char *path, const char *text);
void scratch_write_bytes(const char *path, const void *bytes, size_t length);
void scratch_link(const char *path, const char *target);

/* Collects by `scratch.request`, and gives the facts as they are after a trip through JSON. */
const struct facts *scratch_collect(void);

#endif
