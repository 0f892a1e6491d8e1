#include "runner/history.h"

#include "core/base/clock.h"
#include "core/base/hostrange.h"
#include "core/report/saved.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define TIME_PATTERN "[0-9][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9]T??????.???Z"
#define TIME_BYTES sizeof("2026-03-14T020007.412Z") /* with the dash that follows */
#define MOST_NAMES_TRIED 1000
#define FNV_OFFSET 2166136261U
#define FNV_PRIME 16777619U

static int make_folders(struct arena *arena, const char *folder, struct error *error)
{
    char *path = arena_printf(arena, "%s/", folder);

    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (access(path, F_OK) < 0 && mkdir(path, ACCESSPERMS) < 0 && errno != EEXIST)
            return error_from_errno(error, "--history: cannot make %s", path);
        *slash = '/';
    }
    if (access(path, W_OK | X_OK) < 0)
        return error_from_errno(error, "--history: cannot write in %s", folder);
    return 0;
}

static bool parse_name(struct arena *arena, const char *name, struct kept_run *run)
{
    uint64_t coverage = 0;

    if (fnmatch(TIME_PATTERN "-*.json", name, 0) != 0 || strlen(name) < TIME_BYTES)
        return false;
    const struct text_list words = text_split(arena, name + TIME_BYTES, "-.");

    if (words.count != 4 || !text_to_u64(words.items[2], 16, &coverage))
        return false;
    *run = (struct kept_run){arena_strdup(arena, name),
                             .passed = text_equal(words.items[1], result_names[RESULT_PASS]),
                             .coverage = (uint32_t)coverage};
    while (run->mode < MODE_COUNT && !text_equal(words.items[0], mode_names[run->mode]))
        run->mode++;
    return run->mode < MODE_COUNT &&
           (run->passed || text_equal(words.items[1], result_names[RESULT_FAIL]));
}

static int older_first(const void *left, const void *right)
{
    return strcmp(((const struct kept_run *)left)->name, ((const struct kept_run *)right)->name);
}

int history_open(struct arena *arena, const char *folder, struct kept_run_list *runs,
                 struct error *error)
{
    const int status = make_folders(arena, folder, error);

    if (status < 0)
        return status;
    DIR *directory = opendir(folder);

    if (!directory)
        return error_from_errno(error, "--history: cannot read %s", folder);
    for (const struct dirent *entry; (entry = readdir(directory));) {
        struct kept_run run;

        if (parse_name(arena, entry->d_name, &run))
            *LIST_ADD(arena, runs) = run;
    }
    closedir(directory);
    if (runs->items)
        qsort(runs->items, runs->count, sizeof(*runs->items), older_first);
    return 0;
}

static const char *table_text(struct arena *arena, const struct report *report,
                              const struct cell *cell)
{
    const struct test_spec *spec = &report_settings(report, cell->workload)->spec;
    const char *name =
        cell->workload ? workload_name(&report->workloads.items[cell->workload - 1]) : "";

    return arena_printf(arena, "%s %" PRIu64 " %s %d%d%d%d%d %u %u %u%s", test_names[cell->test],
                        cell->size_bytes, name, spec->engine, spec->bidirectional, spec->verify,
                        spec->events, spec->post, spec->qps, spec->depth,
                        spec->path.mtu_bytes.value, spec->provider ?: "");
}

uint32_t history_coverage(const struct report *report)
{
    const struct criteria *criteria = &report->criteria;
    struct arena arena = {0};
    struct text_list hosts = {0};
    struct text_list parts = {0};
    uint32_t hash = FNV_OFFSET;

    FOR_EACH (host, &report->hosts)
        *LIST_ADD(&arena, &hosts) = host->name;
    text_list_add(&arena, &parts, "%s %d%d %s %s %s", hostrange_fold(&arena, &hosts),
                  criteria->basic_set && !criteria->failures_only, criteria->hpc_set,
                  text_list_join(&arena, &criteria->checks, ","),
                  text_list_join(&arena, &criteria->devices, ","),
                  text_list_join(&arena, &criteria->excludes, ","));
    /* -t chooses its tables by what it finds. */
    for (size_t i = 0; report_unit(report) == UNIT_CELLS && i < report->cells.count; i++) {
        const struct cell *cell = &report->cells.items[i];

        if (!cell->follow_up && (i == 0 || !cell_same_table(cell - 1, cell)))
            *LIST_ADD(&arena, &parts) = table_text(&arena, report, cell);
    }
    for (size_t i = 0; report_unit(report) == UNIT_CELLS && i < report->meshes.count; i++) {
        const struct mesh *mesh = &report->meshes.items[i];
        const struct cell like = {.test = mesh->test, .size_bytes = mesh->size_bytes};

        if (i == 0 || !mesh_same_table(mesh - 1, mesh))
            *LIST_ADD(&arena, &parts) = table_text(&arena, report, &like);
    }
    for (const char *byte = text_list_join(&arena, &parts, "\n"); *byte; byte++)
        hash = (hash ^ (unsigned char)*byte) * FNV_PRIME;
    arena_free(&arena);
    return hash;
}

static const char *path_at(struct arena *arena, const char *folder, uint64_t unix_ms,
                           const char *ending)
{
    char time[TIME_BYTES] = "";
    struct tm parts;

    if (gmtime_r(&(time_t){(time_t)(unix_ms / MS_PER_S)}, &parts))
        (void)strftime(time, sizeof(time), "%FT%H%M%S", &parts);
    return arena_printf(arena, "%s/%s.%03" PRIu64 "Z-%s", folder, time, unix_ms % MS_PER_S, ending);
}

/* The name is taken first, by an empty file, since not every file system can link or refuse a
 * rename. */
int history_keep(const char *folder, const struct report *report, struct text_list observed_notes,
                 struct error *error)
{
    struct arena arena = {0};
    const uint64_t now_ms = clock_unix_ms();
    const char *ending =
        arena_printf(&arena, "%s-%s-%08" PRIx32 ".json", mode_names[report->mode],
                     report->interrupted ? "INTERRUPTED" : result_names[report->verdict],
                     history_coverage(report));
    const char *path = NULL;
    unsigned int tried = 0;
    int fd = -1;

    do {
        path = path_at(&arena, folder, now_ms + tried++, ending);
        fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, DEFFILEMODE);
    } while (fd < 0 && errno == EEXIST && tried < MOST_NAMES_TRIED);
    int status = fd < 0 ? error_from_errno(error, "cannot write %s", path) : 0;

    if (fd >= 0) {
        close(fd);
        status = saved_write(path, report, observed_notes, error);
        if (status < 0)
            unlink(path);
    }
    arena_free(&arena);
    return status;
}
