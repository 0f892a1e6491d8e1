#include "core/model/result.h"

#include "core/model/capture/capture.h"

static const char *const role_names[ROLE_COUNT] = {
    [ROLE_REQUESTER] = "requester", [ROLE_RESPONDER] = "responder", [ROLE_LOOPBACK] = "loopback"};

const char *const stage_names[STAGE_COUNT] = {
    [STAGE_PLAN] = "plan",       [STAGE_AGENT] = "agent",     [STAGE_OPEN] = "open",
    [STAGE_PREPARE] = "prepare", [STAGE_CONNECT] = "connect", [STAGE_RUN] = "run",
    [STAGE_VERIFY] = "verify",
};

static CODEC_ENUM(role_codec, enum role, role_names);
static CODEC_ENUM(stage_codec, enum stage, stage_names);

#define OWNER struct probe_request
CODEC_STRUCT(probe_request_codec, CODEC_FIELD(probe), CODEC_FIELD_AS(role, role_codec),
             CODEC_FIELD_AS(spec, test_spec_codec), CODEC_FIELD_AS(local, endpoint_codec),
             CODEC_FIELD_AS(peer, endpoint_codec));
#undef OWNER

#define OWNER struct program_log
static CODEC_STRUCT(program_log_codec, CODEC_FIELD(host), CODEC_FIELD(role), CODEC_FIELD(command),
                    CODEC_FIELD(outcome), CODEC_FIELD(lines),
                    CODEC_OPTIONAL_AS(packets, capture_pointer_codec));
#undef OWNER

CODEC_LIST(program_log_list_codec, struct program_log_list, program_log_codec);

#define OWNER struct probe_error
CODEC_STRUCT(probe_error_codec, CODEC_FIELD_AS(stage, stage_codec), CODEC_FIELD(message),
             CODEC_OPTIONAL(host), CODEC_ENTRY("errno", code, &codec_i32, true),
             CODEC_OPTIONAL_AS(status, setting_codec), CODEC_OPTIONAL_AS(vendor_err, setting_codec),
             CODEC_OPTIONAL_AS(cause, cause_codec), CODEC_OPTIONAL(unsupported),
             CODEC_OPTIONAL(secondary), CODEC_FIX_FOR_SCRIPTS(fix, true),
             /* Last, so that it is what is read back. */
             CODEC_ENTRY("fix_steps", fix, &fix_codec, true),
             CODEC_OPTIONAL_AS(logs, program_log_list_codec));
#undef OWNER

CODEC_POINTER(probe_error_pointer_codec, probe_error_codec);

#define OWNER struct latency_us
CODEC_STRUCT(latency_us_codec, CODEC_OPTIONAL_AS(min, codec_figure),
             CODEC_OPTIONAL_AS(p50, codec_figure), CODEC_OPTIONAL_AS(mean, codec_figure),
             CODEC_OPTIONAL_AS(p99, codec_figure), CODEC_OPTIONAL_AS(p999, codec_figure),
             CODEC_OPTIONAL_AS(max, codec_figure));
#undef OWNER

#define OWNER struct probe_method
CODEC_STRUCT(probe_method_codec, CODEC_OPTIONAL(mtu_bytes), CODEC_OPTIONAL(inline_bytes),
             CODEC_OPTIONAL(qps), CODEC_OPTIONAL(depth), CODEC_OPTIONAL(cm),
             CODEC_OPTIONAL(relaxed_ordering), CODEC_OPTIONAL_AS(cpu, setting_codec),
             CODEC_OPTIONAL(warmup_iterations), CODEC_OPTIONAL_AS(engine, engine_codec),
             CODEC_OPTIONAL(retransmits), CODEC_OPTIONAL(lost),
             CODEC_OPTIONAL(largest_packet_bytes), CODEC_OPTIONAL(provider));
#undef OWNER

#define OWNER struct wait_span
CODEC_STRUCT(wait_span_codec, CODEC_ENTRY("started", started_unix_ms, &codec_unix_ms, true),
             CODEC_OPTIONAL(length_ms));
#undef OWNER

#define OWNER struct measurement
CODEC_STRUCT(measurement_codec, CODEC_OPTIONAL(iterations), CODEC_OPTIONAL(elapsed_ns),
             CODEC_OPTIONAL_AS(latency_us, latency_us_codec),
             CODEC_OPTIONAL_AS(distribution, distribution_codec),
             CODEC_OPTIONAL_AS(bandwidth_gbps, codec_figure),
             CODEC_OPTIONAL_AS(msg_rate_mpps, codec_figure),
             CODEC_OPTIONAL_AS(method, probe_method_codec),
             CODEC_OPTIONAL_AS(prior_load_gbps, codec_figure), CODEC_OPTIONAL(far_cpus),
             CODEC_OPTIONAL_AS(longest_wait, wait_span_codec));
#undef OWNER

#define OWNER struct end_counts
CODEC_STRUCT(end_counts_codec, CODEC_FIELD(completed_bytes), CODEC_FIELD(served_bytes),
             CODEC_OPTIONAL(by_port));
#undef OWNER
