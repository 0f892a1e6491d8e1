/* How a test's traffic was sent, in one line, so that its figures can be set beside others. */
#include "ui/layout/matrix.h"

#include <inttypes.h>

enum quantity {
    SAMPLES,
    WARMUP,
    RUNS,
    MTU,
    INLINE,
    QPS,
    DEPTH,
    CPU,
    RETRANSMITS,
    LARGEST_PACKET,
    LOST,
    PERFTEST,
    CM,
    RELAXED_ORDERING,
    QUANTITY_COUNT
};

enum shown {
    SHOWN_ALWAYS,
    SHOWN_IF_ANY,
    SHOWN_IF_SEVERAL,
    SHOWN_AS_FLAG
};

static const struct {
    const char *before;
    const char *after;
    enum shown shown;
} phrases[QUANTITY_COUNT] = {
    [SAMPLES] = {"", " iterations", SHOWN_ALWAYS},
    [WARMUP] = {"warm-up ", "", SHOWN_ALWAYS},
    [RUNS] = {"median of ", " runs", SHOWN_IF_SEVERAL},
    [MTU] = {"MTU ", "", SHOWN_IF_ANY},
    [INLINE] = {"inline ", "", SHOWN_IF_ANY},
    [QPS] = {"", " queue pairs", SHOWN_IF_SEVERAL},
    [DEPTH] = {"depth ", "", SHOWN_IF_SEVERAL},
    [CPU] = {"CPU ", "", SHOWN_ALWAYS},
    [RETRANSMITS] = {"", " retransmits logged", SHOWN_IF_ANY},
    [LARGEST_PACKET] = {"answered up to ", " bytes", SHOWN_IF_ANY},
    [LOST] = {"", " lost", SHOWN_IF_ANY},
    [PERFTEST] = {"measured by perftest", "", SHOWN_AS_FLAG},
    [CM] = {"RDMA CM", "", SHOWN_AS_FLAG},
    [RELAXED_ORDERING] = {"relaxed ordering", "", SHOWN_AS_FLAG},
};

struct extent {
    bool seen;
    uint64_t min;
    uint64_t max;
};

static void widen(struct extent *extent, uint64_t value)
{
    if (!extent->seen || value < extent->min)
        extent->min = value;
    if (value > extent->max)
        extent->max = value;
    extent->seen = true;
}

static void note_cell(struct extent extents[QUANTITY_COUNT], const struct cell *cell)
{
    const struct probe_method *method = &cell->measurement.method;

    widen(&extents[SAMPLES], cell->loss.sent ?: cell->measurement.iterations);
    /* What an outside program does before it starts its clock is not known. */
    if (!engine_runs_programs(method->engine) && !test_has(cell->test, TEST_IS_MESH))
        widen(&extents[WARMUP], method->warmup_iterations);
    widen(&extents[RETRANSMITS], method->retransmits);
    widen(&extents[LARGEST_PACKET], method->largest_packet_bytes);
    widen(&extents[LOST], method->lost);
    widen(&extents[PERFTEST], method->engine == ENGINE_PERFTEST);
    widen(&extents[RUNS], cell->spread.runs);
    widen(&extents[MTU], method->mtu_bytes);
    widen(&extents[INLINE], method->inline_bytes);
    widen(&extents[QPS], method->qps);
    widen(&extents[DEPTH], method->depth);
    widen(&extents[CM], method->cm);
    widen(&extents[RELAXED_ORDERING], method->relaxed_ordering);
    if (method->cpu.given)
        widen(&extents[CPU], method->cpu.value);
}

static const char *phrase(struct page *page, enum quantity quantity, const struct extent *extent)
{
    const enum shown shown = phrases[quantity].shown;
    const char *before = phrases[quantity].before;
    const char *after = phrases[quantity].after;

    if (!extent->seen || (shown != SHOWN_ALWAYS && extent->max <= (shown == SHOWN_IF_SEVERAL)))
        return NULL;
    if (shown == SHOWN_AS_FLAG)
        return extent->min ? before : page_format(page, "%s on some pairs", before);
    if (extent->min == extent->max)
        return page_format(page, "%s%" PRIu64 "%s", before, extent->min, after);
    return page_format(page, "%s%" PRIu64 "-%" PRIu64 "%s", before, extent->min, extent->max,
                       after);
}

const char *method_text(struct page *page, const struct cell_run_list *sizes)
{
    struct extent extents[QUANTITY_COUNT] = {0};
    struct text_list providers = {0};
    struct text_list parts = {0};

    FOR_EACH (cells, sizes) {
        FOR_EACH (cell, cells) {
            if (cell_measured(cell))
                note_cell(extents, cell);
            if (cell->measurement.method.provider)
                text_list_add_unique(&page->arena, &providers, cell->measurement.method.provider);
        }
    }
    FOR_EACH (provider, &providers)
        text_list_add(&page->arena, &parts, "libfabric %s%s", *provider,
                      provider_uses_sockets(*provider) ? " (sockets, not RDMA)" : "");
    for (enum quantity quantity = 0; quantity < QUANTITY_COUNT; quantity++) {
        const char *text = phrase(page, quantity, &extents[quantity]);

        if (text)
            *LIST_ADD(&page->arena, &parts) = text;
    }
    return text_list_join(&page->arena, &parts, ", ");
}
