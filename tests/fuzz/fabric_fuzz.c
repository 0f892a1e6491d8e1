/* --fabric FILE. Form feeds part the dump, a baseline's dump, and --node-name-map. */
#include "runner/fabric/files.h"
#include "tests/fuzz/fuzz.h"

#include <string.h>

static bool parse(struct arena *arena, const char *text, struct ib_survey *survey)
{
    struct ib_subnet subnet;
    struct error error;

    if (!text || ib_dump_parse(arena, arena_strdup(arena, text), &subnet, &error) < 0)
        return false;
    REQUIRE(ib_subnet_check(&subnet, &error) == 0);
    *LIST_ADD(arena, &survey->subnets) = subnet;
    return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct ib_fabric fabric = {.from_dump = true};
    struct report report = {.mode = MODE_FABRIC, .fabric = &fabric};
    struct node_names names = {0};
    struct error error;
    char *rest = arena_strndup(&report.arena, (const char *)data, size);
    const char *now = strsep(&rest, "\f");

    parse(&report.arena, strsep(&rest, "\f"), &fabric.earlier);
    if (parse(&report.arena, now, &fabric.now)) {
        if (rest && node_names_parse(&report.arena, rest, &names, &error) == 0)
            node_names_apply(&report.arena, &names, &fabric);
        fuzz_judge(&report, size);
    }
    arena_free(&report.arena);
    return 0;
}
