#include "runner/measure/tracing.h"

#include "runner/measure/measure.h"
#include "runner/measure/scheduler.h"
#include "runner/run.h"

struct tracing {
    struct run *run;
    struct path_trace *trace;
    struct arena arena; /* of the volley that is under way */
    struct volley volley;
};

static void send_volley(struct tracing *tracing);

/* NULL where all went well. */
static const char *read_echoes(struct tracing *tracing, const struct flow_outcome *outcome,
                               struct echo_list echoes[WAY_COUNT])
{
    struct arena *arena = &tracing->run->report->arena;
    struct error error;

    if (outcome->error)
        return arena_printf(arena, "on %s, %s", outcome->error->host ?: tracing->trace->from.host,
                            outcome->error->message);
    for (enum way way = WAY_OUT; way < WAY_COUNT; way++) {
        const json_t *details = outcome->details[way == WAY_OUT ? END_FROM : END_TO];

        if (codec_decode(&echo_list_codec, details, &echoes[way], &tracing->arena, &error) < 0 ||
            echoes[way].count != tracing->volley.ways[way].count)
            return arena_printf(arena, "the answer of the agent on %s is malformed",
                                trace_sender(tracing->trace, way)->host);
    }
    return NULL;
}

static void take_echoes(const struct flow *flow, const struct flow_outcome *outcome)
{
    struct tracing *tracing = flow->owner;
    struct path_trace *trace = tracing->trace;
    struct echo_list echoes[WAY_COUNT];

    trace->reason = read_echoes(tracing, outcome, echoes);
    if (trace->reason)
        trace->obstacle = OBSTACLE_ERROR;
    else
        trace_record(&tracing->run->report->arena, trace, &tracing->volley, echoes);
    send_volley(tracing);
}

static void send_volley(struct tracing *tracing)
{
    struct run *run = tracing->run;

    arena_free(&tracing->arena);
    if (run->report->interrupted ||
        !trace_next_volley(&tracing->arena, run->report, tracing->trace, &tracing->volley))
        return;
    scheduler_submit(run->scheduler,
                     &(struct flow){.probe = TRACE_PROBE,
                                    .spec = measure_spec(run, TEST_WRITE_BW, 0),
                                    .from = &tracing->trace->from,
                                    .to = &tracing->trace->to,
                                    .arguments = codec_encode(&volley_codec, &tracing->volley),
                                    .sleeps = true,
                                    .done = take_echoes,
                                    .owner = tracing});
}

void trace_paths(struct run *run, const struct path_trace_list *traces)
{
    struct tracing *tracings = ARENA_ARRAY(&run->report->arena, struct tracing, traces->count);

    if (traces->count > 0)
        run->report->progress.activity = "tracing the flows that fail";
    for (size_t i = 0; i < traces->count; i++) {
        tracings[i] = (struct tracing){.run = run, .trace = traces->items[i]};
        send_volley(&tracings[i]);
    }
    scheduler_wait(run->scheduler, 0);
    for (size_t i = 0; i < traces->count; i++)
        arena_free(&tracings[i].arena);
}
