#include "runner/fabric/files.h"

#include "core/base/decode.h"
#include "runner/sources.h"

#include <errno.h>
#include <string.h>

#define MOST_BYTES ((size_t)64 << 20) /* the largest subnet takes half of that */
#define BLOCK_BYTES (64 << 10)

struct text_file {
    struct arena *arena;
    byte_source *source;
    void *stream;
    char *text;
};

static ssize_t give_bytes(void *owner, char *bytes, size_t room)
{
    struct text_file *file = owner;

    return file->source(file->stream, bytes, room);
}

static const char *take_text(void *owner, const char *name, byte_source *source, void *stream)
{
    struct text_file *file = owner;
    struct text_list blocks = {0};
    size_t length = 0;
    bool is_text = true;

    (void)name;
    if (file->text)
        return "only one file can be given";
    *file = (struct text_file){file->arena, source, stream, NULL};
    FILE *decoded =
        decoded_stream(fopencookie(file, "r", (cookie_io_functions_t){.read = give_bytes}));

    if (!decoded)
        out_of_memory();
    while (length <= MOST_BYTES && !feof(decoded) && is_text) {
        char *block = arena_alloc(file->arena, BLOCK_BYTES + 1);
        const size_t count = fread(block, 1, BLOCK_BYTES, decoded);

        *LIST_ADD(file->arena, &blocks) = block;
        length += count;
        is_text = !ferror(decoded) && strlen(block) == count;
    }
    (void)fclose(decoded);
    if (!is_text || length > MOST_BYTES)
        return is_text ? "it holds more than 64 MiB" : "it is not text";
    file->text = text_list_join(file->arena, &blocks, "");
    return NULL;
}

static int read_text(struct arena *arena, const char *path, char **text, struct error *error)
{
    struct text_file file = {.arena = arena};
    struct text_list unread = {0};

    if (sources_read(arena, &(struct text_list){&path, 1, 1},
                     &(struct consumer){take_text, &file, &unread}, error) < 0)
        return -EINVAL;
    if (unread.count > 0)
        return FAIL_WITH(error, EINVAL, "cannot read %s", unread.items[0]);
    *text = file.text ?: arena_alloc(arena, 1);
    return 0;
}

int ib_dump_read(struct arena *arena, const char *path, struct ib_fabric *fabric,
                 struct error *error)
{
    struct arena scratch = {0};
    char *text = NULL;
    int status = read_text(&scratch, path, &text, error);

    fabric->from_dump = true;
    if (status == 0 &&
        (status = ib_dump_parse(arena, text, LIST_ADD(arena, &fabric->now.subnets), error)) < 0)
        error_prefix(error, "%s", path);
    arena_free(&scratch);
    return status;
}

int node_names_read(struct arena *arena, const char *path, struct node_names *names,
                    struct error *error)
{
    char *text = NULL;
    int status = read_text(arena, path, &text, error);

    if (status == 0 && (status = node_names_parse(arena, text, names, error)) < 0)
        error_prefix(error, "%s", path);
    return status;
}

void node_names_apply(struct arena *arena, const struct node_names *names, struct ib_fabric *fabric)
{
    struct ib_survey *const surveys[] = {&fabric->now, &fabric->earlier, &fabric->last_good};
    size_t index = 0;

    FOR_EACH_IN_ARRAY (survey, surveys) {
        FOR_EACH (subnet, &(*survey)->subnets) {
            FOR_EACH (node, &subnet->nodes) {
                if (map_find(&names->by_guid, node->guid, &index))
                    node->rack_label = arena_strdup(arena, names->names.items[index]);
            }
        }
    }
}
