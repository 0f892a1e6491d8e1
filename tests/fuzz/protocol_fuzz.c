/* The lines between coordinator and agent, in both directions. Facts are judged and printed too. */
#include "core/base/wire.h"
#include "core/model/mesh.h"
#include "core/model/protocol.h"
#include "core/model/result.h"
#include "core/model/trial.h"
#include "perf/probe/rdma/cm.h"
#include "perf/probe/rdma/qp.h"
#include "perf/probe/tcp/connection.h"
#include "tests/fuzz/fuzz.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

static const struct codec *const codecs[] = {
    &hello_codec,
    &request_codec,
    &reply_codec,
    &collect_request_codec,
    &probe_request_codec,
    &enter_request_codec,
    &stage_request_codec,
    &device_request_codec,
    &setup_outcome_codec,
    &trial_list_codec,
    &trial_answer_codec,
    &end_counts_codec,
    &program_log_list_codec,
    &invitation_codec,
    &qp_address_list_codec,
    &port_address_codec,
    &mesh_settings_codec,
    &mesh_address_codec,
    &mesh_table_codec,
    &mesh_answer_codec,
    &facts_codec,
};

/* What is accepted must be accepted again when it is passed on, or saved. */
static void decode(const json_t *json, size_t choice)
{
    struct arena arena = {0};
    struct error error;

    FOR_EACH_IN_ARRAY (codec, codecs) {
        void *value = arena_alloc(&arena, (*codec)->bytes);

        if (codec_decode(*codec, json, value, &arena, &error) < 0)
            continue;
        if (*codec == &facts_codec && json_object_get(json, "identity"))
            fuzz_judge_facts(value, NULL, choice);
        json_t *again = codec_encode(*codec, value);
        REQUIRE(codec_decode(*codec, again, value, &arena, &error) == 0);
        json_decref(again);
    }
    arena_free(&arena);
}

static void take_line(const char *line)
{
    static const char *const parts[] = {"body", "address"};
    json_t *json = json_loads(line, 0, NULL);

    decode(json, strlen(line));
    FOR_EACH_IN_ARRAY (part, parts) {
        if (json_object_get(json, *part))
            decode(json_object_get(json, *part), strlen(line));
    }
    json_decref(json);
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned int seed)
{
    const size_t length = fuzz_mutate_json(data, size, max_size, seed);

    if (length == max_size || (length && data[length - 1] == '\n'))
        return length;
    data[length] = '\n';
    return length + 1;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct wire wire = {.read_fd = open(fuzz_file(data, size), O_RDONLY | O_CLOEXEC)};

    REQUIRE(wire.read_fd >= 0);
    while (wire_fill(&wire) == 0) {
        for (const char *line; (line = wire_next_line(&wire));)
            take_line(line);
    }
    close(wire.read_fd);
    wire_free(&wire);
    return 0;
}
