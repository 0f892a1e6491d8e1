/* Setters for flags, text and numbers. */
#include "runner/cli/values.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define MOST_SIZES 256

static void *place(const struct option_use *use)
{
    return (char *)use->options + use->info->offset;
}

int set_true(const struct option_use *use, struct error *error)
{
    (void)error;
    *(bool *)place(use) = true;
    return 0;
}

int set_text(const struct option_use *use, struct error *error)
{
    (void)error;
    *(const char **)place(use) = use->values.items[0];
    return 0;
}

int set_texts(const struct option_use *use, struct error *error)
{
    (void)error;
    *(struct text_list *)place(use) = use->values;
    return 0;
}

static int parse_bounded(const struct option_use *use, uint64_t *number, struct error *error)
{
    const struct option_info *info = use->info;

    if (text_to_u64(use->values.items[0], 0, number) && *number >= info->min &&
        *number <= info->max)
        return 0;
    return FAIL_WITH(error, EINVAL, "'%s' is not a whole number from %" PRIu64 " to %" PRIu64,
                     use->values.items[0], info->min, info->max);
}

int set_u64(const struct option_use *use, struct error *error)
{
    return parse_bounded(use, place(use), error);
}

int set_u32(const struct option_use *use, struct error *error)
{
    uint64_t number = 0;
    const int status = parse_bounded(use, &number, error);

    *(uint32_t *)place(use) = (uint32_t)number;
    return status;
}

int set_setting(const struct option_use *use, struct error *error)
{
    uint64_t number = 0;
    const int status = parse_bounded(use, &number, error);

    *(struct setting *)place(use) = (struct setting){true, (uint32_t)number};
    return status;
}

/* A positive number, alone or with its unit. */
static bool parse_quantity(const char *text, const char *unit, double *number)
{
    char *end = NULL;

    *number = strtod(text, &end);
    return (isdigit((unsigned char)*text) || *text == '.') && isfinite(*number) && *number > 0 &&
           (!*end || strcasecmp(end, unit) == 0);
}

int set_milliseconds(const struct option_use *use, struct error *error)
{
    const double min_s = (double)use->info->min / 1e3;
    const double max_s = (double)use->info->max / 1e3;
    double seconds = 0;

    if (!parse_quantity(use->values.items[0], "s", &seconds) || seconds < min_s || seconds > max_s)
        return FAIL_WITH(error, EINVAL, "'%s' is not a number of seconds from %g to %g",
                         use->values.items[0], min_s, max_s);
    *(uint32_t *)place(use) = (uint32_t)lround(seconds * 1e3);
    return 0;
}

static int parse_size(struct arena *arena, const char *text, uint64_t *bytes, struct error *error)
{
    static const struct {
        const char *suffix;
        unsigned int shift;
    } units[] = {{"", 0},     {"b", 0},   {"k", 10},   {"kb", 10}, {"kib", 10},
                 {"m", 20},   {"mb", 20}, {"mib", 20}, {"g", 30},  {"gb", 30},
                 {"gib", 30}, {"t", 40},  {"tb", 40},  {"tib", 40}};
    const size_t digits = strspn(text, "0123456789");
    uint64_t number = UINT64_MAX;

    FOR_EACH_IN_ARRAY (unit, units) {
        if (!digits || strcasecmp(text + digits, unit->suffix) != 0)
            continue;
        text_to_u64(arena_strndup(arena, text, digits), 10, &number);
        if (!number || number > LARGEST_MESSAGE_BYTES >> unit->shift)
            return FAIL_WITH(error, EINVAL, "%s is outside 1 byte to 1 GiB", text);
        *bytes = number << unit->shift;
        return 0;
    }
    return FAIL_WITH(error, EINVAL, "'%s' is not a size such as 64, 4k or 1M", text);
}

static void add_size(const struct option_use *use, uint64_t bytes)
{
    FOR_EACH (known, &use->options->sizes) {
        if (*known == bytes)
            return;
    }
    *LIST_ADD(use->arena, &use->options->sizes) = bytes;
}

int set_sizes(const struct option_use *use, struct error *error)
{
    FOR_EACH (value, &use->values) {
        char *last_text = arena_strdup(use->arena, *value);
        const char *first_text = strsep(&last_text, ":");
        uint64_t first = 0;
        uint64_t last = 0;

        if (parse_size(use->arena, first_text, &first, error) < 0 ||
            parse_size(use->arena, last_text ?: first_text, &last, error) < 0)
            return -EINVAL;
        if (last < first)
            return FAIL_WITH(error, EINVAL, "the sweep %s runs backwards", *value);
        for (uint64_t bytes = first; bytes < last; bytes *= 2)
            add_size(use, bytes);
        add_size(use, last);
        if (use->options->sizes.count > MOST_SIZES)
            return FAIL_WITH(error, EINVAL, "more than %d sizes", MOST_SIZES);
    }
    return 0;
}

int set_mtu(const struct option_use *use, struct error *error)
{
    uint64_t bytes = 0;

    if (parse_size(use->arena, use->values.items[0], &bytes, error) < 0 || bytes < 256 ||
        bytes > 4096 || (bytes & (bytes - 1)))
        return FAIL_WITH(error, EINVAL, "'%s' is not 256, 512, 1024, 2048 or 4096",
                         use->values.items[0]);
    use->options->spec.path.mtu_bytes = (struct setting){true, (uint32_t)bytes};
    return 0;
}

static int set_expectation(const struct option_use *use, const char *text, struct error *error)
{
    struct expectations *expect = &use->options->criteria.expect;
    double ports = 0;
    const struct {
        const char *key;
        const char *unit;
        double *value;
    } keys[] = {{"ports", "", &ports},
                {"rate", "G", &expect->rate_gbps},
                {"latency", "us", &expect->latency_us},
                {"bandwidth", "G", &expect->bandwidth_gbps}};
    char *value = arena_strdup(use->arena, text);
    const char *name = strsep(&value, "=");

    FOR_EACH_IN_ARRAY (key, keys) {
        if (!text_same_name(name, key->key))
            continue;
        if (!value || !parse_quantity(value, key->unit, key->value) || ports != floor(ports) ||
            ports > UINT16_MAX)
            return FAIL_WITH(error, EINVAL, "'%s' needs a positive number, as in %s=8", text,
                             key->key);
        if (ports > 0)
            expect->ports = (uint32_t)ports;
        return 0;
    }
    return FAIL_WITH(error, EINVAL, "'%s' is not ports, rate, latency or bandwidth", name);
}

int set_expectations(const struct option_use *use, struct error *error)
{
    FOR_EACH (value, &use->values) {
        if (set_expectation(use, *value, error) < 0)
            return -EINVAL;
    }
    return 0;
}

int set_watch(const struct option_use *use, struct error *error)
{
    use->options->watch = true;
    return use->values.count ? set_milliseconds(use, error) : 0;
}
