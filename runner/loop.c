#include "runner/loop.h"

#include "core/clock.h"

#include <sys/param.h>

#define LONGEST_WAIT_MS 60000

struct watch *loop_add(struct loop *loop, struct watch watch)
{
    struct watch *added = arena_copy(&loop->arena, &watch, sizeof(watch));

    *LIST_ADD(&loop->arena, &loop->watches) = added;
    return added;
}

static int gather(struct loop *loop, uint64_t until_ms)
{
    const uint64_t now_ms = clock_now_ms();
    uint64_t wake_ms = MIN(until_ms ? until_ms : UINT64_MAX, now_ms + LONGEST_WAIT_MS);

    loop->fds.count = 0;
    FOR_EACH (watch, &loop->watches) {
        *LIST_ADD(&loop->arena, &loop->fds) = (struct pollfd){(*watch)->fd, (*watch)->events, 0};
        if ((*watch)->due_ms)
            wake_ms = MIN(wake_ms, (*watch)->due_ms);
    }
    return wake_ms > now_ms ? (int)(wake_ms - now_ms) : 0;
}

void loop_turn(struct loop *loop, uint64_t until_ms)
{
    const int wait_ms = gather(loop, until_ms);

    if (poll(loop->fds.items, loop->fds.count, wait_ms) < 0)
        return;
    const uint64_t now_ms = clock_now_ms();
    for (size_t i = 0; i < loop->fds.count; i++) {
        struct watch *watch = loop->watches.items[i];

        if (loop->fds.items[i].revents && watch->fd == loop->fds.items[i].fd)
            watch->ready(watch->owner, loop->fds.items[i].revents);
        if (watch->due_ms && watch->due_ms <= now_ms) {
            watch->due_ms = 0;
            watch->ready(watch->owner, 0);
        }
    }
}

void loop_free(struct loop *loop)
{
    arena_free(&loop->arena);
    *loop = (struct loop){0};
}
