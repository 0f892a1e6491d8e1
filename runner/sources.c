#include "runner/sources.h"

#include "core/base/debug.h"
#include "core/base/map.h"
#include "runner/libarchive.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <stdint.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#define HEAD_BYTES 512
#define BLOCK_BYTES (64 << 10)
#define MOST_NESTED 3
#define MOST_UNREAD 20
#define LONGEST_MEMBER_NAME 256
/* Of one file, against a small one that unpacks for ever. A 100 GiB log is read in minutes. */
#define MOST_UNPACKED_BYTES (UINT64_C(256) << 30)

struct reading {
    struct arena *arena;
    struct arena scratch;
    const struct consumer *consumer;
    struct libarchive lib;
    bool has_lib;
    uint64_t unpacked_bytes;
    struct map seen; /* files, by device and inode */
};

/* A file, or a member of an archive. Its head is read first, to tell what it is. */
struct stream {
    struct reading *reading;
    int fd;
    struct archive *archive; /* or NULL */
    const char *failure;
    size_t head_length;
    size_t head_taken;
    char head[HEAD_BYTES];
    char *block; /* for libarchive, where the stream is packed */
};

static void note_unread(struct reading *reading, const char *name, const char *why)
{
    struct text_list *unread = reading->consumer->unread;

    if (unread->count < MOST_UNREAD)
        text_list_add(reading->arena, unread, "%s (%s)", name, why);
    else if (unread->count == MOST_UNREAD)
        text_list_add(reading->arena, unread, "more files that could not be read");
}

static ssize_t read_stream(void *owner, void *bytes, size_t room)
{
    struct stream *stream = owner;
    struct reading *reading = stream->reading;
    ssize_t count = (ssize_t)MIN(room, stream->head_length - stream->head_taken);

    if (count > 0) {
        memcpy(bytes, stream->head + stream->head_taken, (size_t)count);
        stream->head_taken += (size_t)count;
    } else if (stream->failure) {
        count = -1;
    } else if (!stream->archive) {
        count = TEMP_FAILURE_RETRY(read(stream->fd, bytes, room));
        stream->failure = count < 0 ? strerror(errno) : NULL;
    } else if (reading->unpacked_bytes > MOST_UNPACKED_BYTES) {
        stream->failure = "it unpacks to more than 256 GiB";
        count = -1;
    } else {
        count = reading->lib.read_data(stream->archive, bytes, room);
        reading->unpacked_bytes += (uint64_t)MAX(count, 0);
        stream->failure = count < 0 ? "the rest is damaged or cut short" : NULL;
    }
    return count;
}

static la_ssize_t read_block(struct archive *archive, void *owner, const void **block)
{
    struct stream *stream = owner;

    (void)archive;
    *block = stream->block;
    return read_stream(stream, stream->block, BLOCK_BYTES);
}

/* A plain file does not go through libarchive, which would copy it and need not be installed. */
static bool is_packed(const struct stream *stream)
{
    static const struct {
        size_t offset;
        const char *bytes;
    } marks[] = {{0, "\x1f\x8b"},    {0, "\x1f\x9d"},         {0, "BZh"},
                 {0, "\xfd\x37zXZ"}, {0, "\x28\xb5\x2f\xfd"}, {0, "\x04\x22\x4d\x18"},
                 {0, "PK\x03\x04"},  {1, "\x2a\x4d\x18"},     {257, "ustar"}};

    FOR_EACH_IN_ARRAY (mark, marks) {
        const size_t length = strlen(mark->bytes);

        if (stream->head_length >= mark->offset + length &&
            memcmp(stream->head + mark->offset, mark->bytes, length) == 0)
            return true;
    }
    return false;
}

static void read_any(struct stream *stream, const char *name, int depth);

/* NOLINTNEXTLINE(misc-no-recursion): archives nest MOST_NESTED deep */
static void read_members(struct stream *stream, const char *name, int depth)
{
    struct reading *reading = stream->reading;
    const struct libarchive *lib = &reading->lib;
    struct archive *archive = libarchive_reader(lib);
    struct archive_entry *entry = NULL;
    char block[BLOCK_BYTES];

    stream->block = block;
    lib->read_support_format_zip_streamable(archive);
    lib->read_support_format_empty(archive);
    lib->read_support_format_raw(archive);
    int outcome = lib->read_open(archive, stream, NULL, read_block, NULL);

    /* A warning is about such things as a name's character set. */
    while (outcome == ARCHIVE_OK || outcome == ARCHIVE_WARN) {
        outcome = lib->read_next_header(archive, &entry);
        if ((outcome != ARCHIVE_OK && outcome != ARCHIVE_WARN) ||
            lib->entry_filetype(entry) != AE_IFREG)
            continue;
        struct arena arena = {0};
        struct stream member = {reading, .archive = archive};

        read_any(&member,
                 lib->format(archive) == ARCHIVE_FORMAT_RAW
                     ? name
                     : arena_printf(&arena, "%s/%.*s", name, LONGEST_MEMBER_NAME,
                                    lib->entry_pathname(entry) ?: "?"),
                 depth + 1);
        arena_free(&arena);
        outcome = member.failure ? ARCHIVE_EOF : outcome;
    }
    if (outcome != ARCHIVE_EOF)
        note_unread(reading, name, stream->failure ?: "it is damaged or cut short");
    lib->read_free(archive);
    stream->block = NULL;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static void read_any(struct stream *stream, const char *name, int depth)
{
    struct reading *reading = stream->reading;
    struct error error;
    size_t length = 0;

    debug_log("reading %s", name);
    for (ssize_t count; length < HEAD_BYTES && (count = read_stream(stream, stream->head + length,
                                                                    HEAD_BYTES - length)) > 0;)
        length += (size_t)count;
    stream->head_length = length;
    if (!is_packed(stream)) {
        const struct consumer *consumer = reading->consumer;
        const char *complaint = consumer->read(consumer->owner, name, read_stream, stream);

        if (complaint || stream->failure)
            note_unread(reading, name, stream->failure ?: complaint);
    } else if (depth == MOST_NESTED) {
        note_unread(reading, name, "it is packed too many times over; unpack it");
    } else if (reading->has_lib || libarchive_load(&reading->lib, &error)) {
        reading->has_lib = true;
        read_members(stream, name, depth);
    } else {
        note_unread(reading, name, error.text);
    }
}

/* A file that is named twice, or through a link, would be two witnesses. */
static void read_file(struct reading *reading, int fd, const char *name)
{
    const size_t unread = reading->consumer->unread->count;
    struct error error;
    struct stat status;
    char identity[64];

    if (fstat(fd, &status) == 0) {
        (void)snprintf(identity, sizeof(identity), "%jx %jx", (uintmax_t)status.st_dev,
                       (uintmax_t)status.st_ino);
        if (map_find(&reading->seen, identity, NULL))
            return;
        map_add(&reading->scratch, &reading->seen, identity, 0);
    }
    reading->unpacked_bytes = 0;
    read_any(&(struct stream){reading, .fd = fd}, name, 0);
    if (reading->consumer->unread->count == unread &&
        gzip_verify(fd, MOST_UNPACKED_BYTES, &error) < 0)
        note_unread(reading, name, error.text);
}

static int compare_entries(const FTSENT **a, const FTSENT **b)
{
    return strverscmp((*a)->fts_name, (*b)->fts_name);
}

/* Only regular files, and links to them: a pipe or a device in a folder might never end. */
static void read_folder(struct reading *reading, const char *path)
{
    FTS *walk = fts_open((char *[]){arena_strdup(&reading->scratch, path), NULL},
                         FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, compare_entries);
    struct stat status;

    if (!walk)
        out_of_memory();
    for (const FTSENT *entry; (entry = fts_read(walk));) {
        if (entry->fts_info == FTS_DNR || entry->fts_info == FTS_ERR || entry->fts_info == FTS_NS)
            note_unread(reading, entry->fts_path, strerror(entry->fts_errno));
        if (stat(entry->fts_path, &status) < 0 || !S_ISREG(status.st_mode))
            continue;
        const int fd = open(entry->fts_path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

        if (fd < 0) {
            note_unread(reading, entry->fts_path, strerror(errno));
            continue;
        }
        read_file(reading, fd, entry->fts_path);
        close(fd);
    }
    fts_close(walk);
}

static int read_path(struct reading *reading, const char *path, struct error *error)
{
    struct stat status;

    if (text_equal(path, "-")) {
        read_file(reading, STDIN_FILENO, "stdin");
        return 0;
    }
    const int fd = open(path, O_RDONLY | O_CLOEXEC);

    if (fd < 0)
        return error_from_errno(error, "cannot read %s", path);
    if (fstat(fd, &status) == 0 && S_ISDIR(status.st_mode))
        read_folder(reading, path);
    else
        read_file(reading, fd, path);
    close(fd);
    return 0;
}

int sources_read(struct arena *arena, const struct text_list *paths,
                 const struct consumer *consumer, struct error *error)
{
    struct reading reading = {arena, .consumer = consumer};
    int status = 0;

    FOR_EACH (path, paths)
        status = status ?: read_path(&reading, *path, error);
    arena_free(&reading.scratch);
    return status;
}
