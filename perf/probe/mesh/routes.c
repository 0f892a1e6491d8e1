#include "perf/probe/mesh/routes.h"

#include <pthread.h>
#include <string.h>
#include <sys/eventfd.h>

#define MOST_ROUTES 256
#define STACK_BYTES ((size_t)256 << 10)
#define FAILURE_HOLDS_MS 100 /* for whatever else waited for that peer */

struct entry {
    struct mesh_route route;
    const struct routes *routes;
    uint64_t used; /* a count of look-ups; 0 for an empty entry */
    bool in_thread;
    pthread_t thread;
    atomic_bool made; /* the thread is done with `route.handle`, `code` and `made_ms` */
    int code;
    uint64_t made_ms;
};

struct routes {
    const struct carrier *carrier;
    int wake_fd;
    uint64_t look_ups;
    struct entry entries[MOST_ROUTES];
};

struct routes *routes_new(struct arena *arena, const struct carrier *carrier, int wake_fd)
{
    struct routes *routes = ARENA_NEW(arena, struct routes);

    routes->carrier = carrier;
    routes->wake_fd = wake_fd;
    return routes;
}

static void make(struct entry *entry)
{
    const struct carrier *carrier = entry->routes->carrier;

    entry->code = carrier->ops->resolve(carrier, &entry->route);
    if (entry->code == EAGAIN)
        entry->code = ETIMEDOUT;
    entry->made_ms = clock_now_ms();
}

static void *make_in_thread(void *owner)
{
    struct entry *entry = owner;

    make(entry);
    atomic_store(&entry->made, true);
    eventfd_write(entry->routes->wake_fd, 1);
    return NULL;
}

static void join(struct entry *entry)
{
    if (entry->in_thread)
        pthread_join(entry->thread, NULL);
    entry->in_thread = false;
}

static void empty(struct entry *entry)
{
    join(entry);
    if (entry->route.handle)
        entry->routes->carrier->ops->release(entry->routes->carrier, &entry->route);
    memset(entry, 0, sizeof(*entry));
}

static void start(struct entry *entry)
{
    pthread_attr_t attributes;

    if (entry->routes->carrier->resolves_slowly && pthread_attr_init(&attributes) == 0) {
        pthread_attr_setstacksize(&attributes, STACK_BYTES);
        entry->in_thread = pthread_create(&entry->thread, &attributes, make_in_thread, entry) == 0;
        pthread_attr_destroy(&attributes);
    }
    if (!entry->in_thread)
        make(entry);
}

static bool leads_to(const struct entry *entry, const struct mesh_peer *peer)
{
    const struct mesh_peer *own = &entry->route.peer;

    return entry->used && own->host == peer->host && own->number == peer->number &&
           own->lid == peer->lid && memcmp(&own->gid, &peer->gid, sizeof(own->gid)) == 0;
}

/* A dead peer takes one thread however many labels are tried, and they all fail together. */
int routes_find(struct routes *routes, const struct mesh_peer *peer, uint16_t label,
                struct mesh_route **route)
{
    struct entry *found = NULL;
    struct entry *oldest = NULL;
    int obstacle = 0;

    if (!routes->carrier->ops->resolve) {
        *route = &routes->entries->route;
        **route = (struct mesh_route){.peer = *peer, .label = label};
        return 0;
    }
    FOR_EACH_IN_ARRAY (entry, routes->entries) {
        if (entry->in_thread && atomic_load(&entry->made))
            join(entry);
        if (!entry->in_thread && entry->code && clock_now_ms() > entry->made_ms + FAILURE_HOLDS_MS)
            empty(entry);
        if (leads_to(entry, peer) && (entry->in_thread || entry->code))
            obstacle = entry->in_thread ? EAGAIN : entry->code;
        else if (leads_to(entry, peer) && entry->route.label == label)
            found = entry;
        else if (!entry->in_thread && !entry->route.sends &&
                 (!oldest || entry->used < oldest->used))
            oldest = entry;
    }
    if (!found && (obstacle || !oldest))
        return obstacle ?: EAGAIN;
    if (!found) {
        empty(found = oldest);
        found->route = (struct mesh_route){.peer = *peer, .label = label};
        found->routes = routes;
        start(found);
    }
    found->used = ++routes->look_ups;
    *route = &found->route;
    return found->in_thread ? EAGAIN : found->code;
}

void routes_free(struct routes *routes, struct control *control)
{
    FOR_EACH_IN_ARRAY (entry, routes->entries) {
        empty(entry);
        control_pulse(control);
    }
}
