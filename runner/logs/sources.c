#include "runner/logs/sources.h"

#include "runner/logs/scan.h"

#include <errno.h>

static const char *read_log(void *scanner, const char *name, byte_source *source, void *stream)
{
    return scanner_read(scanner, name, source, stream) ? NULL : "it cannot be read";
}

int logs_read(struct arena *arena, const struct text_list *paths, struct job_log *log,
              struct error *error)
{
    const struct consumer consumer = {read_log, scanner_new(arena, log), &log->unread};
    int status = sources_read(arena, paths, &consumer, error);

    if (status == 0 && log->line_count == 0 && log->unread.count > 0)
        status = FAIL_WITH(error, EINVAL, "cannot read %s", log->unread.items[0]);
    scanner_free(consumer.owner);
    return status;
}
