/* Turns the bytes of a log, in pieces of any size, into the lines of a job_log. */
#ifndef RUNNER_LOGS_SCAN_H
#define RUNNER_LOGS_SCAN_H

#include "core/report/job_log.h"
#include "runner/sources.h"

struct scanner;

struct scanner *scanner_new(struct arena *arena, struct job_log *log);
void scanner_free(struct scanner *scanner);

/* Reads one file to its end. Where the source fails, what came before is kept, and it is false. */
bool scanner_read(struct scanner *scanner, const char *name, byte_source *source, void *owner);

#endif
