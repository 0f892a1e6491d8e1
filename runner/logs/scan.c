#include "runner/logs/scan.h"

#include "runner/logs/anchors.h"
#include "runner/logs/parse.h"
#include "runner/logs/tally.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define BUFFER_BYTES (256 << 10)
#define PREFIX_BYTES 512   /* of a longer line, only so much before the anchor is read */
#define MESSAGE_BYTES 1024 /* and so much from it on */
#define BLOCK_BYTES 4096
#define AHEAD_BYTES (16 << 10) /* in which other ranks may come between a line and its sequel */
#define RECENT_LINES 8192
#define HASH_FACTOR UINT64_C(0x9e3779b97f4a7c15)

/* A line that came before, so that a flood of it is counted and not parsed. */
struct recent_line {
    uint64_t hash;
    uint64_t *count;
};

struct scanner {
    struct tally tally;
    const struct anchors *anchors;
    struct recent_line recent[RECENT_LINES];
    size_t prefix_bytes; /* of the last line that was hashed */

    const char *name;
    const char *end;     /* of what is in the buffer */
    const char *counted; /* the line ends before this are in `line_ends` */
    uint64_t line_ends;
    char buffer[BUFFER_BYTES + 2 * ANCHOR_PADDING];
};

struct scanner *scanner_new(struct arena *arena, struct job_log *log)
{
    struct scanner *scanner = calloc(1, sizeof(*scanner));

    if (!scanner)
        out_of_memory();
    tally_open(&scanner->tally, arena, log);
    scanner->anchors = anchors_new(&scanner->tally.scratch);
    return scanner;
}

void scanner_free(struct scanner *scanner)
{
    arena_free(&scanner->tally.scratch);
    free(scanner);
}

static void count_lines_to(struct scanner *scanner, const char *end)
{
    typedef uint8_t lanes __attribute__((vector_size(16)));
    const char *at = scanner->counted;

    while (end - at >= (ptrdiff_t)(2 * sizeof(lanes))) {
        lanes sums = {0};

        for (size_t rounds = MIN((size_t)(end - at) / (2 * sizeof(lanes)), INT8_MAX); rounds > 0;
             rounds--, at += 2 * sizeof(lanes)) {
            lanes first;
            lanes second;

            memcpy(&first, at, sizeof(first));
            memcpy(&second, at + sizeof(first), sizeof(second));
            sums -= (lanes)(first == '\n') + (lanes)(second == '\n');
        }
        for (size_t lane = 0; lane < sizeof(sums); lane++)
            scanner->line_ends += sums[lane];
    }
    for (; at < end; at++)
        scanner->line_ends += *at == '\n';
    scanner->counted = at;
}

/* The byte that an escape of JSON, or of Python's repr(), stands for. Moves `*at` to its end. */
static char unescaped(const char **at, const char *end)
{
    static const char letters[] = "nrt\"/\\'";
    static const char values[] = "\n\n \"/\\'";
    const char *escape = *at + 1;
    const ptrdiff_t digits = escape == end ? 0 : *escape == 'u' ? 4 : *escape == 'x' ? 2 : 0;
    const char *letter = escape < end && *escape ? strchr(letters, *escape) : NULL;
    char number[5] = {0};
    uint64_t code = 0;

    if (letter) {
        *at = escape;
        return values[letter - letters];
    }
    if (!digits || end - escape <= digits ||
        !text_to_u64(memcpy(number, escape + 1, (size_t)digits), 16, &code))
        return '\\';
    *at = escape + digits;
    return (char)(code <= INT8_MAX ? code : ' ');
}

/* Copies without colours, escapes and NULs, and returns the NUL that it puts at the end. */
static char *copy_plain(char *to, struct span span)
{
    const size_t length = span_length(span);
    enum escape_state state = ESCAPE_NONE;

    if (!memchr(span.start, '\033', length) && !memchr(span.start, '\\', length) &&
        !memchr(span.start, '\0', length)) {
        to = mempcpy(to, span.start, length);
        span.start = span.end;
    }
    for (const char *at = span.start; at < span.end; at++) {
        const char byte = (char)(*at == '\\' ? unescaped(&at, span.end) : *at);

        if ((byte != '\033' && state == ESCAPE_NONE) || !escape_takes(&state, (unsigned char)byte))
            *to++ = (char)(byte ?: ' ');
    }
    *to = '\0';
    return to;
}

static const char *line_start(const struct scanner *scanner, const char *at)
{
    const size_t room = MIN((size_t)(at - scanner->buffer), PREFIX_BYTES);
    const char *newline = memrchr(at - room, '\n', room);

    return newline ? newline + 1 : at - room;
}

static const char *line_end(const struct scanner *scanner, const char *at)
{
    const size_t room = MIN((size_t)(scanner->end - at), MESSAGE_BYTES);

    return memchr(at, '\n', room) ?: at + room;
}

/* Ranks write over each other, so another's message may follow on the same line. */
static const char *message_end(struct span message)
{
    static const char *const marks[] = {"\r", "\\n", "NCCL WARN ", "NCCL INFO ", "UCX  "};

    FOR_EACH_IN_ARRAY (mark, marks)
        message.end = span_find(message, *mark) ?: message.end;
    return message.end;
}

static void read_sequel(const struct scanner *scanner, const struct log_format *format,
                        struct span own_prefix, struct parsed_line *parsed, const char *from)
{
    struct span ahead = {from, from + MIN(scanner->end - from, AHEAD_BYTES)};
    const struct span host = prefix_host(own_prefix, format);
    /* With the PID, which the colon after the host leads to. */
    const size_t length = span_length(host) + (*host.end == ':') +
                          (*host.end == ':' ? strspn(host.end + 1, "0123456789") : 0);
    char text[PREFIX_BYTES + MESSAGE_BYTES + 1];

    for (const char *mark; (mark = span_find(ahead, format->sequel));) {
        ahead.start = MIN(line_end(scanner, mark), ahead.end);
        char *anchor = copy_plain(text, (struct span){line_start(scanner, mark), mark});
        const struct span other = prefix_host((struct span){text, anchor}, format);

        copy_plain(anchor, (struct span){mark, ahead.start});
        if (!span_length(other) || strncmp(other.start, host.start, length) == 0) {
            parse_cues(parsed, format->cues, anchor, anchor);
            return;
        }
    }
}

static uint64_t hash_span(uint64_t hash, struct span span)
{
    uint64_t word = 0;

    for (; span_length(span) >= sizeof(word); span.start += sizeof(word)) {
        memcpy(&word, span.start, sizeof(word));
        hash = ((hash << 23 | hash >> 41) ^ word) * HASH_FACTOR;
    }
    for (word = 1; span.start < span.end; span.start++)
        word = word << 8 | (uint8_t)*span.start;
    hash = ((hash << 23 | hash >> 41) ^ word) * HASH_FACTOR;
    return hash ^ hash >> 32;
}

/*
 * Of all that does not change in a flood: the last `prefix_bytes` before the anchor, which leave
 * out a time stamp, and the message. With 0 it is the whole line.
 */
static uint64_t hash_line(const struct scanner *scanner, const struct log_format *format,
                          struct span line, const char *anchor, size_t prefix_bytes)
{
    const uint64_t seed = HASH_FACTOR * ((scanner->tally.log->file_count << 32) +
                                         (prefix_bytes << 16) + (uint64_t)(format - log_formats));
    const char *steady = format->steady_from
                             ? span_find((struct span){anchor, line.end}, format->steady_from)
                             : NULL;

    line.start = prefix_bytes ? anchor - prefix_bytes : line.start;
    if (!steady)
        return hash_span(seed, line);
    return hash_span(hash_span(seed, (struct span){line.start, anchor}),
                     (struct span){steady, line.end});
}

/* From the byte before the library's HOST:PID on. Finding that costs more than the hash. */
static uint64_t hash_as_before(struct scanner *scanner, const struct log_format *format,
                               struct span line, const char *anchor)
{
    const size_t guess =
        scanner->prefix_bytes <= (size_t)(anchor - line.start) ? scanner->prefix_bytes : 0;
    const uint64_t hash = hash_line(scanner, format, line, anchor, guess);

    if (scanner->recent[hash % RECENT_LINES].hash == hash)
        return hash;
    const struct span host = prefix_host((struct span){line.start, anchor}, format);

    scanner->prefix_bytes =
        span_length(host) && host.start > line.start ? (size_t)(anchor - host.start) + 1 : 0;
    return scanner->prefix_bytes == guess
               ? hash
               : hash_line(scanner, format, line, anchor, scanner->prefix_bytes);
}

static uint64_t *parse_line(struct scanner *scanner, const struct log_format *format,
                            const char *start, struct span message)
{
    char text[PREFIX_BYTES + BLOCK_BYTES + 1];
    char *anchor = copy_plain(text, (struct span){start, message.start});
    const struct span prefix = {text, anchor};
    struct parsed_line parsed;

    copy_plain(anchor, message);
    if (format->needs && !strstr(text, format->needs))
        return NULL;
    if (format->block) {
        const size_t length = MIN((size_t)(scanner->end - message.start), BLOCK_BYTES);

        copy_plain(anchor, (struct span){message.start, message.start + length});
        *(strstr(anchor, "-----") ?: anchor + strlen(anchor)) = '\0';
    }
    count_lines_to(scanner, message.start);
    parsed.used = 0;
    parsed.line = (struct job_line){format->kind, format->library, scanner->name,
                                    .number = scanner->line_ends + 1};
    /* What came before the library's own prefix is another's. */
    const struct span host = prefix_host(prefix, format);

    parse_cues(&parsed, format->cues, span_length(host) ? host.start : text, anchor);
    parse_prefix(&parsed, format, prefix);
    if (format->sequel && !strstr(anchor, format->sequel))
        read_sequel(scanner, format, prefix, &parsed, message.end);
    return tally_add(&scanner->tally, parsed.line);
}

static const char *take_line(void *owner, const struct log_format *format, const char *anchor)
{
    struct scanner *scanner = owner;
    const struct span line = {line_start(scanner, anchor), line_end(scanner, anchor)};
    const uint64_t hash = hash_as_before(scanner, format, line, anchor);
    struct recent_line *recent = &scanner->recent[hash % RECENT_LINES];

    if (recent->count && recent->hash == hash) {
        ++*recent->count;
        return line.end;
    }
    const struct span message = {anchor, message_end((struct span){anchor, line.end})};
    uint64_t *count = parse_line(scanner, format, line.start, message);

    if (count && !format->sequel && !format->block && line.end - message.end < SHORTEST_ANCHOR)
        *recent = (struct recent_line){hash, count};
    return count ? MAX(message.end, anchor + 1) : NULL;
}

/* As a shell of Windows saves a command's output. */
enum encoding {
    ENCODING_BYTES,
    ENCODING_UTF16_LE,
    ENCODING_UTF16_BE
};

static enum encoding encoding_of(const char *bytes, size_t length)
{
    if (length < 4)
        return ENCODING_BYTES;
    if (memcmp(bytes, "\xff\xfe", 2) == 0 || (bytes[0] && !bytes[1] && bytes[2] && !bytes[3]))
        return ENCODING_UTF16_LE;
    if (memcmp(bytes, "\xfe\xff", 2) == 0 || (!bytes[0] && bytes[1] && !bytes[2] && bytes[3]))
        return ENCODING_UTF16_BE;
    return ENCODING_BYTES;
}

/* Only ASCII is ever matched, so every other character may as well be a space. */
static size_t narrow(char *bytes, size_t length, enum encoding encoding)
{
    const size_t low = encoding == ENCODING_UTF16_BE;

    for (size_t i = 0; i < length / 2; i++)
        bytes[i] = (char)(bytes[2 * i + 1 - low] ? ' ' : bytes[2 * i + low]);
    return length / 2;
}

bool scanner_read(struct scanner *scanner, const char *name, byte_source *source, void *owner)
{
    char *buffer = scanner->buffer;
    const char *from = buffer;
    enum encoding encoding = ENCODING_BYTES;
    size_t kept = 0;
    ssize_t count = 1;

    scanner->name = name;
    scanner->counted = buffer;
    scanner->line_ends = 0;
    for (;;) {
        const size_t room = (BUFFER_BYTES - kept) & ~(size_t)1;
        size_t fresh = 0;

        while (fresh < room && (count = source(owner, buffer + kept + fresh, room - fresh)) > 0)
            fresh += (size_t)count;
        encoding = kept ? encoding : encoding_of(buffer, fresh);
        kept += encoding == ENCODING_BYTES ? fresh : narrow(buffer + kept, fresh, encoding);
        scanner->end = buffer + kept;
        const char *until = count > 0 ? scanner->end - AHEAD_BYTES - MESSAGE_BYTES : scanner->end;

        from = anchors_search(scanner->anchors, from, until, scanner->end, take_line, scanner);
        count_lines_to(scanner, until);
        if (count <= 0)
            break;
        const size_t done = (size_t)(until - buffer) - PREFIX_BYTES;

        kept -= done;
        memmove(buffer, buffer + done, kept);
        from -= done;
        scanner->counted -= done;
    }
    scanner->tally.log->file_count++;
    scanner->tally.log->line_count += scanner->line_ends + (kept && buffer[kept - 1] != '\n');
    return count == 0;
}
