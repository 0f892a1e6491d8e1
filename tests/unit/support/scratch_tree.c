#include "tests/unit/support/scratch_tree.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct scratch_tree scratch;

int scratch_setup(void **state)
{
    (void)state;
    umask(022);
    scratch = (struct scratch_tree){0};
    scratch.root = mkdtemp(arena_strdup(&scratch.arena, "/tmp/uetdiag-test-XXXXXX"));
    scratch.request.sysroot = scratch.root;
    return scratch.root ? 0 : -1;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status;
    (void)type;
    (void)place;
    return remove(path);
}

int scratch_teardown(void **state)
{
    const int status = nftw(scratch.root, remove_entry, 16, FTW_DEPTH | FTW_PHYS);

    (void)state;
    arena_free(&scratch.arena);
    return status;
}

const char *scratch_path(const char *path)
{
    char *full = arena_printf(&scratch.arena, "%s/%s", scratch.root, path);

    for (char *slash = full + strlen(scratch.root); (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(full, 0755);
        *slash = '/';
    }
    return full;
}

void scratch_write_bytes(const char *path, const void *bytes, size_t length)
{
    FILE *file = fopen(scratch_path(path), "we");

    assert_non_null(file);
    assert_int_equal(fwrite(bytes, 1, length, file), length);
    assert_int_equal(fclose(file), 0);
}

void scratch_write(const char *path, const char *text)
{
    scratch_write_bytes(path, text, strlen(text));
}

void scratch_link(const char *path, const char *target)
{
    assert_int_equal(symlink(target, scratch_path(path)), 0);
}

const struct facts *scratch_collect(void)
{
    struct facts *decoded = ARENA_NEW(&scratch.arena, struct facts);
    struct facts collected;
    struct error error;

    if (collect_facts(&scratch.arena, &scratch.request, &scratch.control, &collected, &error) < 0)
        fail_msg("%s", error.text);
    json_t *json = codec_encode(&facts_codec, &collected);
    const int status = codec_decode(&facts_codec, json, decoded, &scratch.arena, &error);
    json_decref(json);
    if (status < 0)
        fail_msg("%s", error.text);
    return decoded;
}
