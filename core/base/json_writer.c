#include "core/base/json_writer.h"

#include <errno.h>
#include <string.h>

static int put(const char *text, size_t length, void *data)
{
    struct json_writer *writer = data;
    const int indent = (int)(writer->level * (writer->flags & JSON_MAX_INDENT));
    const bool ends_line = length && text[length - 1] == '\n';

    if (writer->status == 0 && (fwrite_unlocked(text, 1, length, writer->file) != length ||
                                (ends_line && fprintf(writer->file, "%*s", indent, "") < 0)))
        writer->status = -(errno ?: EIO);
    return writer->status;
}

static void put_text(struct json_writer *writer, const char *text)
{
    put(text, strlen(text), writer);
}

/* Keys are the program's own, and need no escapes. */
static void start_member(struct json_writer *writer, const char *key)
{
    if (writer->level)
        put_text(writer, writer->has_member ? ",\n" : "\n");
    writer->has_member = true;
    if (key) {
        put_text(writer, "\"");
        put_text(writer, key);
        put_text(writer, writer->flags & JSON_COMPACT ? "\":" : "\": ");
    }
}

void json_write_open(struct json_writer *writer, const char *key, char bracket)
{
    start_member(writer, key);
    put(&bracket, 1, writer);
    writer->level++;
    writer->has_member = false;
}

void json_write_close(struct json_writer *writer, char bracket)
{
    writer->level--;
    if (writer->has_member)
        put_text(writer, "\n");
    put(&bracket, 1, writer);
    writer->has_member = true;
}

void json_write_value(struct json_writer *writer, const char *key, json_t *value)
{
    start_member(writer, key);
    if (json_dump_callback(value, put, writer, writer->flags | JSON_ENCODE_ANY) < 0)
        writer->status = writer->status ?: -EINVAL;
    json_decref(value);
}

void json_write_text(struct json_writer *writer, const char *key, const char *json)
{
    start_member(writer, key);
    put_text(writer, json);
}

static json_t *encode(const struct json_writer *writer, const char *key, const struct codec *codec,
                      const void *value)
{
    json_t *json = codec_encode(codec, value);

    if (writer->editor)
        edit_texts(writer->editor, codec, key, json);
    return json;
}

static void write_items(struct json_writer *writer, const char *key, const struct codec *codec,
                        const void *value)
{
    struct codec_any_list list;

    memcpy(&list, value, sizeof(list));
    for (size_t i = 0; i < list.count && writer->status == 0; i++) {
        json_t *item = encode(writer, key, codec, list.items + i * codec->bytes);

        if (writer->edit_item)
            writer->edit_item(writer->owner, codec, item);
        json_write_value(writer, NULL, item);
    }
    if (writer->add_items)
        writer->add_items(writer, codec);
}

/* NOLINTBEGIN(misc-no-recursion): as deep as the codecs nest */
static void write_member(struct json_writer *writer, const char *key, const struct codec *codec,
                         const void *value)
{
    if (codec->methods == &codec_list_methods) {
        json_write_open(writer, key, '[');
        write_items(writer, key, codec->inner, value);
        json_write_close(writer, ']');
    } else if (codec->methods == &codec_struct_methods) {
        json_write_open(writer, key, '{');
        json_write_fields(writer, codec, value);
        json_write_close(writer, '}');
    } else if (codec->methods == &codec_pointer_methods && *(const void *const *)value) {
        write_member(writer, key, codec->inner, *(const void *const *)value);
    } else {
        json_write_value(writer, key, encode(writer, key, codec, value));
    }
}

void json_write_fields(struct json_writer *writer, const struct codec *codec, const void *value)
{
    for (size_t i = 0; i < codec->count; i++) {
        const struct codec_field *field = &codec->fields[i];

        if (codec_writes_field(field, value))
            write_member(writer, field->key, field->codec, (const char *)value + field->offset);
    }
}
/* NOLINTEND(misc-no-recursion) */

void json_writer_begin(struct json_writer *writer)
{
    json_write_open(writer, NULL, '{');
}

int json_writer_end(struct json_writer *writer)
{
    json_write_close(writer, '}');
    put_text(writer, "\n");
    return writer->status;
}
