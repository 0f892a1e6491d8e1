#include "perf/probe/program/transcript.h"

#include "core/base/units.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define KEPT_LINES (TRANSCRIPT_FIRST_LINES + TRANSCRIPT_LAST_LINES)

static bool holds(const char *line, const char *fragment)
{
    return *fragment == '*' ? fnmatch(fragment, line, 0) == 0 : strstr(line, fragment) != NULL;
}

static const struct log_pattern *pattern_of(const struct family *family, const char *line)
{
    for (size_t i = 0; i < family->pattern_count; i++) {
        const char *const *fragments = family->patterns[i].fragments;

        if (strstr(line, fragments[0]) && (!fragments[1] || holds(line, fragments[1])))
            return &family->patterns[i];
    }
    return NULL;
}

/* The last lines go round in the slots after the first ones. */
static size_t slot_of(uint64_t line_index)
{
    if (line_index < TRANSCRIPT_FIRST_LINES)
        return line_index;
    return TRANSCRIPT_FIRST_LINES + (line_index - TRANSCRIPT_FIRST_LINES) % TRANSCRIPT_LAST_LINES;
}

/* "Failed status TEXT (12) for wr_id 2", or "Failed status 12: wr_id 0 syndrom 0x81". */
static void read_completion(struct transcript *transcript, const char *line)
{
    static const char syndrome[] = "syndrom ";
    const char *status = strstr(line, "Failed") ? strstr(line, " status") : NULL;
    const char *number = status ? strpbrk(status, "0123456789") : NULL;
    const char *vendor = strstr(line, syndrome);

    if (transcript->status.given || !number || !strstr(number, "wr_id"))
        return;
    transcript->status = (struct setting){true, (uint32_t)strtoul(number, NULL, 10)};
    if (vendor)
        transcript->vendor_err =
            (struct setting){true, (uint32_t)strtoul(vendor + strlen(syndrome), NULL, 16)};
}

static void take_line(struct transcript *transcript, const char *line)
{
    const struct log_pattern *pattern = pattern_of(transcript->family, line);

    transcript->family->read_line(line, &transcript->figures);
    if (pattern && pattern->sign == SIGN_NOISE)
        return;
    snprintf(transcript->kept[slot_of(transcript->line_count++)], TRANSCRIPT_LINE_BYTES, "%s",
             line);
    if (!pattern)
        return;
    if (pattern->sign == SIGN_RESEND) {
        transcript->resends++;
        return;
    }
    read_completion(transcript, line);
    if (!transcript->pattern || pattern < transcript->pattern) {
        transcript->pattern = pattern;
        snprintf(transcript->pattern_line, TRANSCRIPT_LINE_BYTES, "%s", line);
    }
}

static void end_line(struct transcript *transcript, struct unfinished_line *line)
{
    line->text[line->length] = '\0';
    line->length = 0;

    const char *text = text_trim(line->text);
    if (*text)
        take_line(transcript, text);
}

void transcript_feed(struct transcript *transcript, size_t stream, const char *bytes, size_t count)
{
    struct unfinished_line *line = &transcript->streams[stream];

    for (size_t i = 0; i < count; i++) {
        const unsigned char byte = (unsigned char)bytes[i];

        if (escape_takes(&line->escape, byte))
            continue;
        if (byte == '\n' || byte == '\r' || line->length == TRANSCRIPT_LINE_BYTES - 1)
            end_line(transcript, line);
        if (byte != '\n' && byte != '\r')
            line->text[line->length++] = (char)(iscntrl(byte) ? ' ' : byte);
    }
}

void transcript_close(struct transcript *transcript)
{
    FOR_EACH_IN_ARRAY (line, transcript->streams)
        end_line(transcript, line);
}

struct text_list transcript_lines(struct arena *arena, const struct transcript *transcript)
{
    const uint64_t left_out = transcript->line_count - MIN(transcript->line_count, KEPT_LINES);
    struct text_list lines = {0};

    for (uint64_t index = 0; index < transcript->line_count; index++) {
        if (index == TRANSCRIPT_FIRST_LINES && left_out > 0) {
            text_list_add(arena, &lines, "[%s left out]", units_count(arena, left_out, "line"));
            index += left_out;
        }
        *LIST_ADD(arena, &lines) = arena_strdup(arena, transcript->kept[slot_of(index)]);
    }
    return lines;
}
