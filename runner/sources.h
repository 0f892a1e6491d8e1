/* Streams files, folders, compressed files, archives and stdin. Nothing is unpacked to disk. */
#ifndef RUNNER_SOURCES_H
#define RUNNER_SOURCES_H

#include "core/base/error.h"
#include "core/base/text.h"

#include <sys/types.h>

/* As read(): 0 at the end, and negative for a failure. */
typedef ssize_t byte_source(void *stream, void *bytes, size_t room);

struct consumer {
    /* Takes one file. Returns what is wrong with its content, or NULL. */
    const char *(*read)(void *owner, const char *name, byte_source *source, void *stream);
    void *owner;
    struct text_list *unread; /* gets "NAME (why)" for what was not read to its end */
};

/* Fails only where a path that was named cannot be opened. */
int sources_read(struct arena *arena, const struct text_list *paths,
                 const struct consumer *consumer, struct error *error);

#endif
