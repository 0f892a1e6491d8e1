#include "runner/hosts/launch/upload.h"

#include "core/base/clock.h"

#include <sys/param.h>
#include <utlist.h>

#define MOST_AT_ONCE 16
#define STANDSTILL_MS 50000 /* by then, those that were stuck in their turn have been given up */

/* Never two at once: a host could otherwise make us queue pieces without end. */
static void send_piece(struct upload *upload)
{
    const struct agent_image *agent = upload->agent;
    const size_t length = MIN(agent->length - upload->sent_bytes, UPLOAD_PIECE_BYTES);

    if (!length || wire_write_events(upload->wire))
        return;
    wire_queue(upload->wire, agent->bytes + upload->sent_bytes, length);
    upload->sent_bytes = (upload->sent_bytes + length) % agent->length;
    upload->watch->events |= POLLOUT;
}

static void admit_waiting(struct uploads *all)
{
    while (all->waiting && all->sending < MOST_AT_ONCE) {
        struct upload *upload = all->waiting;

        DL_DELETE(all->waiting, upload);
        upload->state = UPLOAD_SENDING;
        all->sending++;
        send_piece(upload);
    }
}

void upload_next_piece(struct upload *upload)
{
    struct uploads *all = upload->all;

    all->asked_ms = clock_now_ms();
    if (upload->state == UPLOAD_SENDING) {
        send_piece(upload);
    } else if (upload->state == UPLOAD_NONE) {
        upload->state = UPLOAD_WAITING;
        all->begun++;
        DL_APPEND(all->waiting, upload);
        admit_waiting(all);
    }
}

bool upload_is_held_back(const struct upload *upload)
{
    return upload->state == UPLOAD_WAITING &&
           clock_now_ms() < upload->all->asked_ms + STANDSTILL_MS;
}

void upload_end(struct upload *upload)
{
    struct uploads *all = upload->all;

    upload->agent = NULL;
    if (upload->state == UPLOAD_NONE)
        return;
    if (upload->state == UPLOAD_WAITING)
        DL_DELETE(all->waiting, upload);
    else
        all->sending--;
    all->ended++;
    upload->state = UPLOAD_NONE;
    upload->sent_bytes = 0;
    admit_waiting(all);
}
