#include "core/model/trial.h"

static const char *const outcome_names[TRIAL_OUTCOME_COUNT] = {
    [TRIAL_PASSED] = "passed",           [TRIAL_LOST] = "lost",
    [TRIAL_REJECTED] = "rejected",       [TRIAL_CORRUPT] = "corrupt",
    [TRIAL_UNCONNECTED] = "unconnected", [TRIAL_NOT_RUN] = "not run",
    [TRIAL_UNSUPPORTED] = "unsupported",
};

static CODEC_ENUM(outcome_codec, enum trial_outcome, outcome_names);

static const char *const carrier_names[CARRIER_COUNT] = {
    [CARRIER_NONE] = "none", [CARRIER_UET_IP] = "uet ip", [CARRIER_UET_UDP] = "uet udp"};

static CODEC_ENUM(carrier_codec, enum carrier, carrier_names);

#define OWNER struct trial
CODEC_STRUCT(trial_codec, CODEC_FIELD_AS(verb, verb_codec), CODEC_OPTIONAL(size_bytes),
             CODEC_OPTIONAL(count), CODEC_OPTIONAL(depth), CODEC_OPTIONAL(duration_ms),
             CODEC_OPTIONAL(limit_ms), CODEC_OPTIONAL(stall_ms), CODEC_OPTIONAL(mtu_bytes),
             CODEC_OPTIONAL(flow_label), CODEC_OPTIONAL(qp_timeout), CODEC_OPTIONAL(retry),
             CODEC_OPTIONAL(in_turn), CODEC_OPTIONAL(cm), CODEC_OPTIONAL(verify),
             CODEC_OPTIONAL(register_bytes), CODEC_OPTIONAL_AS(carrier, carrier_codec),
             CODEC_OPTIONAL(tos), CODEC_OPTIONAL(own_class), CODEC_OPTIONAL(counts_arrivals),
             CODEC_OPTIONAL(libfabric), CODEC_OPTIONAL(small_universe));
#undef OWNER

#define OWNER struct corruption
static CODEC_STRUCT(corruption_codec, CODEC_FIELD(offset), CODEC_FIELD(expected),
                    CODEC_FIELD(received), CODEC_FIELD(wrong_bytes));
#undef OWNER

#define OWNER struct trial_result
CODEC_STRUCT(trial_result_codec, CODEC_OPTIONAL_AS(outcome, outcome_codec),
             CODEC_OPTIONAL_AS(error, probe_error_pointer_codec), CODEC_OPTIONAL(completed),
             CODEC_OPTIONAL(elapsed_ns), CODEC_OPTIONAL(mtu_bytes), CODEC_OPTIONAL(header_bytes),
             CODEC_OPTIONAL(qp_number), CODEC_OPTIONAL_AS(corruption, corruption_codec),
             CODEC_OPTIONAL(tos), CODEC_OPTIONAL(connect_ms), CODEC_OPTIONAL(rejected_by),
             CODEC_OPTIONAL(provider));
#undef OWNER

CODEC_LIST(trial_list_codec, struct trial_list, trial_codec);
static CODEC_LIST(result_list_codec, struct trial_result_list, trial_result_codec);

#define OWNER struct trial_answer
CODEC_STRUCT(trial_answer_codec, CODEC_FIELD_AS(results, result_list_codec),
             CODEC_FIELD(sequence_errors), CODEC_FIELD(received_packets));
#undef OWNER
