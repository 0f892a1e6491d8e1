/* Finds flows and contexts, in tables that never grow. */
#include "core/model/capture/state.h"

#include <string.h>

static uint64_t mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 29;
}

static uint64_t mix_address(uint64_t hash, const struct ip_address *address)
{
    uint64_t words[2];

    memcpy(words, address->bytes, sizeof(words));
    return mix(hash, words[0] + words[1] * UINT64_C(0xc2b2ae3d27d4eb4f));
}

/* The bucket for a hash, and the first of its places. */
struct lookup {
    struct bucket *bucket;
    size_t first;
    uint32_t tag, now;
};

static struct lookup look_up(const struct tracker *tracker, struct bucket *buckets, uint64_t hash)
{
    const size_t index = (size_t)(hash >> (64 - BUCKET_BITS));

    return (struct lookup){&buckets[index], index * WAYS, (uint32_t)hash | 1,
                           (uint32_t)tracker->capture.frames};
}

/* The way that is free or was used longest ago, of those not in the set `kept`; or -1. */
static int oldest_way(struct lookup lookup, unsigned int kept)
{
    uint32_t longest = 0;
    int oldest = -1;

    for (int way = 0; way < WAYS; way++) {
        const uint32_t age = lookup.now - lookup.bucket->used[way];

        if (!lookup.bucket->tags[way])
            return way;
        if (!(kept >> way & 1) && age >= longest) {
            longest = age;
            oldest = way;
        }
    }
    return oldest;
}

static size_t use_way(struct lookup lookup, int way)
{
    lookup.bucket->tags[way] = lookup.tag;
    lookup.bucket->used[way] = lookup.now;
    return lookup.first + (size_t)way;
}

struct flow *find_flow(struct tracker *tracker, const struct ip_address *from,
                       const struct ip_address *to, enum admission admission)
{
    const struct lookup lookup =
        look_up(tracker, tracker->flow_buckets, mix_address(mix_address(0, from), to));
    struct flow *flows = &tracker->flows[lookup.first];
    unsigned int kept = 0;
    int way = 0;

    for (; way < WAYS; way++) {
        if (lookup.bucket->tags[way] == lookup.tag &&
            memcmp(&flows[way].seen.from, from, sizeof(*from)) == 0 &&
            memcmp(&flows[way].seen.to, to, sizeof(*to)) == 0)
            return &tracker->flows[use_way(lookup, way)];
    }
    if (admission == IF_KNOWN || (admission == IF_THERE_IS_ROOM && lookup.bucket->tags[WAYS - 1]))
        return NULL;
    while ((way = oldest_way(lookup, kept)) >= 0 && flow_has_trouble(&flows[way].seen))
        kept |= 1U << way;
    if (way < 0)
        return NULL;
    tracker->capture.unlisted += flows[way].seen.requests;
    flows[way] = (struct flow){.seen = {.from = *from, .to = *to}, .serial = ++tracker->serials};
    return &tracker->flows[use_way(lookup, way)];
}

struct context *find_context(struct tracker *tracker, struct flow *flow, uint32_t id, bool adds)
{
    const struct lookup lookup =
        look_up(tracker, tracker->context_buckets, mix(0, flow->serial << 17 | id));
    struct context *contexts = &tracker->contexts[lookup.first];
    unsigned int kept = 0;
    int way = 0;

    for (; way < WAYS; way++) {
        if (lookup.bucket->tags[way] == lookup.tag && contexts[way].id == id &&
            contexts[way].flow_serial == flow->serial)
            return &tracker->contexts[use_way(lookup, way)];
    }
    if (!adds)
        return NULL;
    /* One with resends stays if it can, to show whether they were ever answered. */
    while ((way = oldest_way(lookup, kept)) >= 0 && contexts[way].has_resends)
        kept |= 1U << way;
    way = way < 0 ? oldest_way(lookup, 0) : way;
    context_begin(tracker, &contexts[way], flow, id);
    return &tracker->contexts[use_way(lookup, way)];
}
