#include "core/model/capture/capture.h"

#include <string.h>

static CODEC_LIST(frame_list_codec, struct frame_list, codec_u64);

#define OWNER struct sighting
static CODEC_STRUCT(sighting_codec, CODEC_FIELD(count), CODEC_FIELD_AS(frames, frame_list_codec));
#undef OWNER

#define OWNER struct code_sighting
static CODEC_STRUCT(code_sighting_codec, CODEC_FIELD(code),
                    CODEC_ENTRY("count", seen.count, &codec_u64, false),
                    CODEC_ENTRY("frames", seen.frames, &frame_list_codec, false));
#undef OWNER

static CODEC_LIST(code_sighting_list_codec, struct code_sighting_list, code_sighting_codec);

static const char *const icmp_news_names[ICMP_NEWS_COUNT] = {[ICMP_SAYS_NOTHING] = "nothing",
                                                             [ICMP_SAYS_ARRIVED] = "arrived",
                                                             [ICMP_SAYS_TOO_BIG] = "too-big",
                                                             [ICMP_SAYS_PROHIBITED] = "prohibited",
                                                             [ICMP_SAYS_NO_ROUTE] = "no-route"};
static CODEC_ENUM(icmp_news_codec, enum icmp_news, icmp_news_names);

#define OWNER struct icmp_report
static CODEC_STRUCT(icmp_report_codec, CODEC_FIELD_AS(news, icmp_news_codec), CODEC_FIELD(frame),
                    CODEC_FIELD(ip_bytes), CODEC_OPTIONAL(mtu_bytes),
                    CODEC_FIELD_AS(sender, ip_address_codec));
#undef OWNER

#define OWNER struct stuck_request
static CODEC_STRUCT(stuck_request_codec, CODEC_FIELD(count), CODEC_FIELD(psn),
                    CODEC_FIELD(ip_bytes), CODEC_FIELD(resends), CODEC_FIELD(first_frame),
                    CODEC_FIELD(resent_frame), CODEC_FIELD(last_frame), CODEC_OPTIONAL(ack_frame),
                    CODEC_OPTIONAL(nacked), CODEC_OPTIONAL(later_one_answered),
                    CODEC_OPTIONAL(peer_went_on), CODEC_OPTIONAL_AS(icmp, icmp_report_codec));
#undef OWNER

static CODEC_POINTER(stuck_request_pointer_codec, stuck_request_codec);

#define OWNER struct round_trips
static CODEC_STRUCT(round_trips_codec, CODEC_FIELD(count),
                    CODEC_ENTRY("min", min_us, &codec_figure, false),
                    CODEC_ENTRY("mean", mean_us, &codec_figure, false),
                    CODEC_ENTRY("max", max_us, &codec_figure, false));
#undef OWNER

#define OWNER struct capture_flow
static CODEC_STRUCT(flow_codec, CODEC_FIELD_AS(from, ip_address_codec),
                    CODEC_FIELD_AS(to, ip_address_codec), CODEC_OPTIONAL(over_udp),
                    CODEC_OPTIONAL(request_dscp), CODEC_OPTIONAL(ack_dscp), CODEC_OPTIONAL(job),
                    CODEC_FIELD(requests), CODEC_FIELD(acks), CODEC_FIELD(answered),
                    CODEC_OPTIONAL(confirmed), CODEC_OPTIONAL(in_flight),
                    CODEC_OPTIONAL(largest_answered_bytes), CODEC_OPTIONAL(answers_every_length),
                    CODEC_OPTIONAL(pings), CODEC_OPTIONAL(pings_answered),
                    CODEC_FIELD_AS(resends, sighting_codec), CODEC_OPTIONAL(resends_after_ack),
                    CODEC_OPTIONAL(needless_resends),
                    CODEC_OPTIONAL_AS(nacks, code_sighting_list_codec),
                    CODEC_OPTIONAL_AS(ses_errors, code_sighting_list_codec),
                    CODEC_OPTIONAL_AS(trimmed, sighting_codec), CODEC_OPTIONAL(ecn_marks),
                    CODEC_OPTIONAL(ecn_echoes), CODEC_OPTIONAL(good_crcs),
                    CODEC_OPTIONAL(other_crcs), CODEC_OPTIONAL_AS(bad_crcs, sighting_codec),
                    CODEC_ENTRY("round_trip_us", round_trips, &round_trips_codec, true),
                    CODEC_OPTIONAL_AS(stuck, stuck_request_pointer_codec));
#undef OWNER

static CODEC_LIST(flow_list_codec, struct capture_flow_list, flow_codec);

#define OWNER struct capture
static CODEC_STRUCT(capture_codec, CODEC_FIELD(name), CODEC_FIELD(frames), CODEC_FIELD(packets),
                    CODEC_OPTIONAL(duplicates), CODEC_OPTIONAL(encrypted),
                    CODEC_OPTIONAL(not_understood), CODEC_OPTIONAL(cut_in_headers),
                    CODEC_OPTIONAL(cut_before_crc), CODEC_OPTIONAL(control),
                    CODEC_OPTIONAL(datagrams), CODEC_OPTIONAL(unlisted), CODEC_OPTIONAL(unjudged),
                    CODEC_OPTIONAL(missed), CODEC_OPTIONAL(ends_mid_packet),
                    CODEC_OPTIONAL_AS(seconds, codec_figure),
                    CODEC_OPTIONAL_AS(round_trip_p50_us, codec_figure),
                    CODEC_OPTIONAL_AS(round_trip_p99_us, codec_figure),
                    CODEC_FIELD_AS(flows, flow_list_codec));
#undef OWNER

CODEC_POINTER(capture_pointer_codec, capture_codec);
static CODEC_LIST(capture_list_codec, struct codec_any_list, capture_codec);

#define OWNER struct capture_files
static CODEC_STRUCT(capture_files_codec, CODEC_FIELD_AS(files, capture_list_codec),
                    CODEC_OPTIONAL(unread));
#undef OWNER

CODEC_POINTER(capture_files_pointer_codec, capture_files_codec);

uint64_t code_sightings_total(const struct code_sighting_list *codes)
{
    uint64_t total = 0;

    FOR_EACH (code, codes)
        total += code->seen.count;
    return total;
}

static int gravity(const struct capture_flow *flow)
{
    return 4 * (flow->stuck != NULL) + 2 * (flow->ses_errors.count > 0) + flow_has_trouble(flow);
}

static int larger_first(uint64_t a, uint64_t b)
{
    return (a < b) - (a > b);
}

int flow_compare_trouble(const void *a, const void *b)
{
    const struct capture_flow *left = a;
    const struct capture_flow *right = b;

    return gravity(right) - gravity(left)
               ?: larger_first(left->resends.count, right->resends.count)
               ?: larger_first(left->requests, right->requests)
               ?: memcmp(&left->from, &right->from, sizeof(left->from))
                      ?: memcmp(&left->to, &right->to, sizeof(left->to));
}
