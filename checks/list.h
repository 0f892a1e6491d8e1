/* One line a check, in the order of the report. X(foo) names `const struct check foo_check`. */
#ifndef CHECKS_LIST_H
#define CHECKS_LIST_H

// clang-format off
#define ALL_CHECKS(X) \
    /* Stack */ \
    /* Port */ \
    /* Information */ \
    /* eRDMA */ \
    /* Between hosts */ \
    /* Physical */ \
    /* HPC */ \
    /* Site */
// clang-format on

#endif
