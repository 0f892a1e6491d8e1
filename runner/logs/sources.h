/* Reads the logs that --logs names. */
#ifndef RUNNER_LOGS_SOURCES_H
#define RUNNER_LOGS_SOURCES_H

#include "core/report/job_log.h"

/* Fails where a path that was named cannot be opened. What else cannot be read is log->unread. */
int logs_read(struct arena *arena, const struct text_list *paths, struct job_log *log,
              struct error *error);

#endif
