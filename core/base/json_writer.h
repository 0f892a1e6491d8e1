/* Writes a JSON document as it goes: only one item of a list is ever held as a tree. */
#ifndef CORE_BASE_JSON_WRITER_H
#define CORE_BASE_JSON_WRITER_H

#include "core/base/text_editor.h"

#include <stdio.h>

struct json_writer {
    FILE *file;
    size_t flags; /* json_dumpf()'s. With no indentation, each item of a list is one line */
    void (*edit_item)(void *owner, const struct codec *codec, json_t *item); /* or NULL */
    void (*add_items)(struct json_writer *writer,
                      const struct codec *codec); /* after a list's own */
    void *owner;
    const struct text_editor *editor; /* for all that a codec writes; or NULL */
    unsigned int level;
    bool has_member; /* the innermost open object or list does */
    int status;
};

/* Opens the document's object. */
void json_writer_begin(struct json_writer *writer);

/* Closes it. Returns a negative errno if any write failed. */
int json_writer_end(struct json_writer *writer);

/* `bracket` is one of {}[]. In a list, here and below, `key` is NULL. */
void json_write_open(struct json_writer *writer, const char *key, char bracket);
void json_write_close(struct json_writer *writer, char bracket);

/* Releases the value. */
void json_write_value(struct json_writer *writer, const char *key, json_t *value);

/* One that is JSON already. */
void json_write_text(struct json_writer *writer, const char *key, const char *json);

/* Adds the fields of a struct to the open object. */
void json_write_fields(struct json_writer *writer, const struct codec *codec, const void *value);

#endif
