#ifndef CHECKS_HEALTH_GLOBS_H
#define CHECKS_HEALTH_GLOBS_H

#include <stdbool.h>

/* Whether one of the space-separated patterns, in which * and ? are special, is all of `text`. */
bool globs_match(const char *patterns, const char *text);

#endif
