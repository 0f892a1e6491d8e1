/* The kernel's lists of CPUs and of ports: "0-3,8". */
#ifndef CHECKS_HEALTH_RANGES_H
#define CHECKS_HEALTH_RANGES_H

#include <stdbool.h>

struct range {
    unsigned long first;
    unsigned long last;
};

bool range_list_meets(const char *list, struct range range);
bool range_lists_overlap(const char *one, const char *other);

#endif
