#include "checks/health/ranges.h"

#include <ctype.h>
#include <stdlib.h>

static bool next_range(const char **list, struct range *range)
{
    char *end;

    if (!isdigit((unsigned char)**list))
        return false;
    range->first = strtoul(*list, &end, 10);
    range->last = *end == '-' ? strtoul(end + 1, &end, 10) : range->first;
    *list = *end == ',' ? end + 1 : end;
    return true;
}

bool range_list_meets(const char *list, struct range range)
{
    for (struct range each; next_range(&list, &each);) {
        if (each.first <= range.last && range.first <= each.last)
            return true;
    }
    return false;
}

bool range_lists_overlap(const char *one, const char *other)
{
    for (struct range each; next_range(&one, &each);) {
        if (range_list_meets(other, each))
            return true;
    }
    return false;
}
