#include "core/model/capture/tracker.h"

#include "core/base/big_endian.h"
#include "core/model/capture/state.h"

#include <netinet/ip.h>
#include <stdlib.h>
#include <sys/param.h>

#define UDP_BYTES 8U

/* An error from the path says more than the usual one from the host; a larger packet, likewise. */
static void take_icmp(struct tracker *tracker, const struct uet_packet *packet)
{
    struct flow *flow = find_flow(tracker, &packet->source, &packet->destination, IF_KNOWN);

    if (flow &&
        (packet->icmp.news != ICMP_SAYS_ARRIVED || packet->icmp.ip_bytes >= flow->icmp.ip_bytes)) {
        flow->icmp = packet->icmp;
        flow->icmp.frame = tracker->capture.frames;
    }
}

enum integrity {
    INTACT,
    UNCHECKED,
    TRIMMED,
    CHANGED
};

/* A switch that trims a packet also gives it another DSCP, whose value is the operator's choice. */
static enum integrity integrity_of(const struct arrival *arrival, uint32_t pds_at)
{
    const struct uet_packet *packet = arrival->packet;
    const struct uet_header *header = &arrival->header;
    const struct capture_flow *flow = &arrival->flow->seen;
    const bool is_request = header->kind == PDS_IS_REQUEST;
    const uint32_t crc_at = packet->payload_bytes - UET_CRC_BYTES;

    if (packet->was_shortened || (is_request && header->next == SES_STANDARD_REQUEST &&
                                  packet->payload_bytes < pds_at + 12 + UET_SES_REQUEST_BYTES))
        return TRIMMED;
    if (packet->captured_bytes < packet->payload_bytes)
        return UNCHECKED;
    if (uet_crc(&packet->source, &packet->destination, packet->payload, crc_at) ==
        load_be32(packet->payload + crc_at))
        return INTACT;
    return is_request && arrival->flow->has_good_crc[0] &&
                   packet->traffic_class >> 2 != flow->request_dscp
               ? TRIMMED
               : CHANGED;
}

static void take_packet(struct arrival *arrival, uint32_t pds_at)
{
    const bool is_answer = arrival->is_answer;
    struct tracker *tracker = arrival->tracker;
    const struct uet_packet *packet = arrival->packet;
    struct capture_flow *flow = &arrival->flow->seen;
    const enum integrity integrity = integrity_of(arrival, pds_at);
    const bool is_control = arrival->header.kind == PDS_IS_CONTROL;
    /* Where no CRC is right, the stack has none or another, and the headers are still its own. */
    const bool is_garbled = integrity == CHANGED && arrival->flow->has_good_crc[is_answer];

    if (!is_garbled && !(is_answer    ? take_answer(arrival)
                         : is_control ? take_control(arrival)
                                      : take_request(arrival)))
        return;
    flow->over_udp = packet->over_udp;
    flow->ecn_marks += IPTOS_ECN(packet->traffic_class) == IPTOS_ECN_CE;
    flow->good_crcs += integrity == INTACT;
    flow->other_crcs += integrity == CHANGED && !is_garbled;
    arrival->flow->has_good_crc[is_answer] |= integrity == INTACT;
    tracker->capture.cut_before_crc += integrity == UNCHECKED;
    if (integrity == TRIMMED || is_garbled)
        sight(tracker, integrity == TRIMMED ? &flow->trimmed : &flow->bad_crcs);
    if (integrity != TRIMMED && !is_garbled && !is_answer && !is_control)
        flow->request_dscp = packet->traffic_class >> 2;
}

/* Protocol 253 is for any experiment. In UET's, two zero bytes follow the entropy. */
static bool is_foreign(const struct uet_packet *packet)
{
    return packet->is_fragment ||
           (!packet->over_udp && packet->captured_bytes >= UET_ENTROPY_BYTES &&
            load_be16(packet->payload + 2));
}

void tracker_add(struct tracker *tracker, const struct uet_packet *packet, uint64_t time_ns)
{
    struct capture *capture = &tracker->capture;

    tracker->first_ns = capture->frames++ ? MIN(tracker->first_ns, time_ns) : time_ns;
    tracker->last_ns = MAX(tracker->last_ns, time_ns);
    tracker->now_ns = time_ns;
    if (!packet)
        return;
    if (packet->icmp.news) {
        take_icmp(tracker, packet);
        return;
    }
    struct arrival arrival;
    const uint32_t pds_at =
        MIN(packet->over_udp ? UDP_BYTES : UET_ENTROPY_BYTES, packet->captured_bytes);
    const uint32_t bytes = packet->captured_bytes - pds_at;
    const bool parsed = uet_header_parse(packet->payload + pds_at, bytes, &arrival.header);
    const enum pds_kind kind = arrival.header.kind;
    const bool is_answer =
        kind == PDS_IS_ACK || kind == PDS_IS_NACK || kind == PDS_IS_RUDI_RESPONSE;
    const bool is_cut = packet->captured_bytes < packet->payload_bytes;

    capture->packets++;
    if (is_foreign(packet) || (!parsed && (!is_cut || (bytes >= 2 && kind == PDS_IS_UNKNOWN)))) {
        capture->not_understood++;
        return;
    }
    /* An ACK's SES header is where an error would be. */
    capture->cut_in_headers +=
        !parsed || (is_cut && kind == PDS_IS_ACK && arrival.header.next && !arrival.header.has_ses);
    capture->encrypted += kind == PDS_IS_ENCRYPTED;
    capture->datagrams += parsed && kind == PDS_IS_DATAGRAM;
    if (!parsed || kind == PDS_IS_ENCRYPTED || kind == PDS_IS_DATAGRAM)
        return;
    const bool tells_of_trouble = is_answer
                                      ? kind == PDS_IS_NACK || arrival.header.ses.code > SES_CODE_OK
                                      : arrival.header.flags & PDS_RETRANSMIT;

    arrival.tracker = tracker;
    arrival.packet = packet;
    arrival.is_answer = is_answer;
    arrival.flow = find_flow(tracker, is_answer ? &packet->destination : &packet->source,
                             is_answer ? &packet->source : &packet->destination,
                             tells_of_trouble ? BEFORE_THE_UNTROUBLED : IF_THERE_IS_ROOM);
    if (arrival.flow)
        take_packet(&arrival, pds_at);
    else if (tells_of_trouble)
        capture->unjudged++;
    else
        capture->unlisted += !is_answer && kind != PDS_IS_CONTROL;
}

/* Its tables are large, and cost memory only where they are used. */
struct tracker *tracker_new(void)
{
    struct tracker *tracker = calloc(1, sizeof(*tracker));

    if (!tracker)
        out_of_memory();
    histogram_reset(&tracker->round_trips_ns);
    return tracker;
}

static void keep_frames(struct arena *arena, struct sighting *sighting)
{
    const struct frame_list frames = sighting->frames;

    sighting->frames = (struct frame_list){0};
    FOR_EACH (frame, &frames)
        *LIST_ADD(arena, &sighting->frames) = *frame;
}

static void keep_codes(struct arena *arena, struct code_sighting_list *codes)
{
    const struct code_sighting_list own = *codes;

    *codes = (struct code_sighting_list){0};
    FOR_EACH (code, &own) {
        keep_frames(arena, &code->seen);
        *LIST_ADD(arena, codes) = *code;
    }
}

/* A copy that needs nothing of the tracker's. */
static struct capture_flow keep_flow(struct arena *arena, const struct flow *flow)
{
    struct capture_flow kept = flow->seen;

    keep_frames(arena, &kept.resends);
    keep_frames(arena, &kept.trimmed);
    keep_frames(arena, &kept.bad_crcs);
    keep_codes(arena, &kept.nacks);
    keep_codes(arena, &kept.ses_errors);
    kept.round_trips.mean_us /= (double)MAX(kept.round_trips.count, 1);
    if (!kept.stuck)
        return kept;
    struct stuck_request *stuck = kept.stuck = arena_copy(arena, kept.stuck, sizeof(*stuck));

    stuck->later_one_answered = flow->answered_frame > stuck->first_frame;
    stuck->peer_went_on = flow->answer_frame > stuck->resent_frame;
    if (flow->icmp.frame > stuck->first_frame)
        stuck->icmp = flow->icmp;
    return kept;
}

static int compare_flows(const void *a, const void *b)
{
    return flow_compare_trouble(&(*(struct flow *const *)a)->seen,
                                &(*(struct flow *const *)b)->seen);
}

struct capture tracker_finish(struct tracker *tracker, struct arena *arena, struct flow_room *room)
{
    const struct latency_us round_trip_us =
        histogram_latency(&tracker->round_trips_ns, METRIC_ROUND_TRIP);
    struct capture capture = tracker->capture;
    struct flow **flows =
        ARENA_ARRAY(&tracker->arena, struct flow *, MIN(tracker->serials, PLACES));
    size_t count = 0;

    for (size_t i = 0; i < PLACES; i++) {
        if (tracker->context_buckets[i / WAYS].tags[i % WAYS])
            context_end(tracker, &tracker->contexts[i]);
        if (tracker->flow_buckets[i / WAYS].tags[i % WAYS])
            flows[count++] = &tracker->flows[i];
    }
    qsort(flows, count, sizeof(struct flow *), compare_flows);
    for (size_t i = 0; i < count; i++) {
        const struct capture_flow *flow = &flows[i]->seen;
        size_t *left = flow_has_trouble(flow) ? &room->troubled : &room->others;

        if (*left > 0) {
            --*left;
            *LIST_ADD(arena, &capture.flows) = keep_flow(arena, flows[i]);
        } else if (flow_has_trouble(flow)) {
            capture.unjudged += flow->requests + flow->resends.count + flow->acks;
        } else {
            capture.unlisted += flow->requests;
        }
    }
    capture.seconds = (double)(tracker->last_ns - tracker->first_ns) / (double)NS_PER_S;
    capture.round_trip_p50_us = round_trip_us.p50;
    capture.round_trip_p99_us = round_trip_us.p99;
    arena_free(&tracker->arena);
    free(tracker);
    return capture;
}
