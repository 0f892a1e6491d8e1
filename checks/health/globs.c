#include "checks/health/globs.h"

#include <string.h>

/* Not fnmatch: this runs for every counter of every port, and needs no copy of each pattern. */
static bool word_matches(const char *pattern, const char *text)
{
    for (; *pattern && *pattern != ' '; pattern++, text++) {
        if (*pattern == '*')
            return word_matches(pattern + 1, text) || (*text && word_matches(pattern, text + 1));
        if (!*text || (*pattern != '?' && *pattern != *text))
            return false;
    }
    return !*text;
}

bool globs_match(const char *patterns, const char *text)
{
    while (!word_matches(patterns, text)) {
        patterns = strchr(patterns, ' ');
        if (!patterns)
            return false;
        patterns++;
    }
    return true;
}
