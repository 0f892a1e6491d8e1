/* The environment variables of uprot's library. */
#ifndef CHECKS_UET_VARIABLES_H
#define CHECKS_UET_VARIABLES_H

#include <stdbool.h>
#include <stddef.h>

#define UET_ANY_NUMBER "a number"

struct uet_variable {
    const char *name;
    const char *values; /* with a space between them; UET_ANY_NUMBER; or NULL for any text */
    const char *unset;  /* for one that both ends must set alike, what its absence means */
    bool fatal;         /* the library refuses to start with another value */
    bool injects_faults;
};

extern const struct uet_variable uet_variables[];
extern const size_t uet_variable_count;

#endif
