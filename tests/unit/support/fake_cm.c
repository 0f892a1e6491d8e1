/* The fake's RDMA CM, over IPv4. */
#include "tests/unit/support/fake_verbs_internal.h"

#include <arpa/inet.h>
#include <sys/param.h>
#include <unistd.h>

#define FIRST_PORT 40000
#define REJECTED_BY_CONSUMER 28

struct fake_events {
    struct rdma_event_channel channel;
    struct LIST_OF(struct rdma_cm_event *) queue;
    size_t taken;
};

struct fake_id {
    struct rdma_cm_id id;
    struct fake_device *device;
    struct fake_id *peer;
    struct rdma_conn_param offer;
    bool live;
    bool owns_context;
    bool listening;
    bool routed;
    uint8_t tos;
    uint8_t timeout;
    int unacknowledged;
};

static int fail_with(int code)
{
    errno = code;
    return -1;
}

static struct rdma_cm_event *notify(struct fake_id *id, enum rdma_cm_event_type type, int status)
{
    struct fake_events *events = (struct fake_events *)id->id.channel;
    struct rdma_cm_event *event = ARENA_NEW(&fake.arena, struct rdma_cm_event);

    *event = (struct rdma_cm_event){.id = &id->id, .event = type, .status = status};
    if (id->live) {
        *LIST_ADD(&fake.arena, &events->queue) = event;
        fake_signal(events->channel.fd);
    }
    return event;
}

static struct rdma_event_channel *create_event_channel(void)
{
    FAKE_LOCKED;
    struct fake_events *events = FAKE_NEW(struct fake_events);

    events->channel.fd = fake_signal_fd();
    return &events->channel;
}

static void destroy_event_channel(struct rdma_event_channel *channel)
{
    FAKE_LOCKED;
    FOR_EACH (id, &fake.ids) {
        if ((*id)->live && (*id)->id.channel == channel && (*id)->id.context)
            fake_violate("destroyed a CM channel before its ids");
    }
    close(channel->fd);
    fake.live_objects--;
}

static int create_id(struct rdma_event_channel *channel, struct rdma_cm_id **created, void *context,
                     enum rdma_port_space space)
{
    FAKE_LOCKED;
    struct fake_id *id = FAKE_NEW(struct fake_id);

    id->id = (struct rdma_cm_id){.channel = channel, .context = context, .ps = space};
    id->live = true;
    *LIST_ADD(&fake.arena, &fake.ids) = id;
    *created = &id->id;
    return 0;
}

static int destroy_id(struct rdma_cm_id *doomed)
{
    FAKE_LOCKED;
    struct fake_id *id = (struct fake_id *)doomed;

    if (id->unacknowledged || doomed->qp)
        return fail_with(
            fake_violate("destroyed an id with a queue pair or an unacknowledged event"));
    id->live = false;
    fake.live_objects--;
    return id->owns_context ? fake_verbs.close_device(doomed->verbs) : 0;
}

static int set_option(struct rdma_cm_id *target, int level, int name, void *value, size_t bytes)
{
    FAKE_LOCKED;
    struct fake_id *id = (struct fake_id *)target;

    if (level != RDMA_OPTION_ID || bytes != 1 || (name == RDMA_OPTION_ID_TOS && id->routed))
        return fail_with(fake_violate("a bad CM option, or a class set after the route"));
    *(name == RDMA_OPTION_ID_TOS ? &id->tos : &id->timeout) = *(uint8_t *)value;
    return 0;
}

static struct fake_device *device_at(const struct sockaddr *address)
{
    FOR_EACH (device, &fake.devices) {
        if (inet_addr((*device)->address) == ((const struct sockaddr_in *)address)->sin_addr.s_addr)
            return *device;
    }
    return NULL;
}

/* The library has one context a device, which is not any that the caller opened. */
static void attach(struct fake_id *id, struct fake_device *device)
{
    id->device = device;
    id->id.port_num = 1;
    FOR_EACH (other, &fake.ids) {
        if ((*other)->live && (*other)->owns_context && (*other)->device == device)
            id->id.verbs = (*other)->id.verbs;
    }
    id->owns_context = !id->id.verbs;
    if (id->owns_context)
        id->id.verbs = fake_verbs.open_device(&device->device);
}

static int bind_addr(struct rdma_cm_id *id, struct sockaddr *address)
{
    FAKE_LOCKED;
    struct fake_device *device = address ? device_at(address) : NULL;

    if (!device || ((struct sockaddr_in *)address)->sin_port != 0)
        return fail_with(fake_violate("not bound to an adapter's own address and a free port"));
    attach((struct fake_id *)id, device);
    id->route.addr.src_sin = *(struct sockaddr_in *)address;
    id->route.addr.src_sin.sin_port = htons((uint16_t)(FIRST_PORT + fake.ids.count));
    return 0;
}

static int start_listening(struct rdma_cm_id *id, int backlog)
{
    FAKE_LOCKED;
    ((struct fake_id *)id)->listening = backlog > 0;
    return 0;
}

static int resolve_addr(struct rdma_cm_id *id, struct sockaddr *source,
                        struct sockaddr *destination, int timeout_ms)
{
    FAKE_LOCKED;
    if (timeout_ms <= 0 || bind_addr(id, source) != 0)
        return fail_with(EINVAL);
    id->route.addr.dst_sin = *(struct sockaddr_in *)destination;
    if (device_at(destination))
        notify((struct fake_id *)id, RDMA_CM_EVENT_ADDR_RESOLVED, 0);
    else
        notify((struct fake_id *)id, RDMA_CM_EVENT_ADDR_ERROR, -EHOSTUNREACH);
    return 0;
}

static int resolve_route(struct rdma_cm_id *routed, int timeout_ms)
{
    FAKE_LOCKED;
    struct fake_id *id = (struct fake_id *)routed;

    id->routed = timeout_ms > 0;
    id->device->seen.cm_tos = id->tos;
    notify(id, RDMA_CM_EVENT_ROUTE_RESOLVED, 0);
    return 0;
}

static int create_qp_ex(struct rdma_cm_id *id, struct ibv_qp_init_attr_ex *attr)
{
    FAKE_LOCKED;
    if (attr->pd->context != id->verbs)
        return fail_with(fake_violate("a queue pair outside its id's own context"));
    id->qp = fake_create_qp_ex(id->verbs, attr);
    if (id->qp)
        id->qp->state = IBV_QPS_INIT;
    return id->qp ? 0 : -1;
}

static void destroy_qp(struct rdma_cm_id *id)
{
    FAKE_LOCKED;
    fake_destroy_qp(id->qp);
    id->qp = NULL;
}

static bool within_limits(const struct fake_id *id, const struct rdma_conn_param *parameters)
{
    return parameters->responder_resources <= id->device->profile.reads_served &&
           parameters->initiator_depth <= id->device->profile.reads_issued &&
           parameters->rnr_retry_count < 7;
}

static void request(struct fake_id *id, struct fake_id *listener)
{
    struct rdma_cm_id *created;

    listener->device->seen.cm_tos = listener->tos;
    create_id(listener->id.channel, &created, NULL, RDMA_PS_TCP);
    id->peer = (struct fake_id *)created;
    id->peer->peer = id;
    attach(id->peer, listener->device);

    struct rdma_conn_param *seen = &notify(id->peer, RDMA_CM_EVENT_CONNECT_REQUEST, 0)->param.conn;
    *seen = id->offer;
    seen->private_data = arena_copy(&fake.arena, seen->private_data, seen->private_data_len);
    seen->responder_resources = id->offer.initiator_depth;
    seen->initiator_depth = id->offer.responder_resources;
}

static int start_connecting(struct rdma_cm_id *dialler, struct rdma_conn_param *parameters)
{
    FAKE_LOCKED;
    struct fake_id *id = (struct fake_id *)dialler;

    if (!id->routed || !dialler->qp || !within_limits(id, parameters))
        return fail_with(fake_violate("connected too early, or beyond the device's limits"));
    id->offer = *parameters;
    if (id->device->faults.cm_unanswered)
        return 0;
    FOR_EACH (listener, &fake.ids) {
        if ((*listener)->live && (*listener)->listening && (*listener)->device &&
            (*listener)->device == device_at(&dialler->route.addr.dst_addr) &&
            (*listener)->id.route.addr.src_sin.sin_port == dialler->route.addr.dst_sin.sin_port) {
            request(id, *listener);
            return 0;
        }
    }
    notify(id, RDMA_CM_EVENT_REJECTED, -ECONNREFUSED);
    return 0;
}

static void establish(struct fake_id *id, uint8_t reads_issued, uint8_t reads_served, uint8_t retry)
{
    struct fake_qp *qp = (struct fake_qp *)id->id.qp;

    qp->attr = (struct ibv_qp_attr){
        .path_mtu = MIN(id->device->profile.mtu, id->peer->device->profile.mtu),
        .dest_qp_num = id->peer->id.qp->qp_num,
        .qp_access_flags = IBV_ACCESS_REMOTE_WRITE |
                           (reads_served ? IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC : 0),
        .max_rd_atomic = reads_issued,
        .max_dest_rd_atomic = reads_served,
        .timeout = id->timeout ? id->timeout : 19,
        .retry_cnt = retry,
    };
    id->device->seen.qp = qp->attr;
    id->id.qp->state = IBV_QPS_RTS;
    notify(id, RDMA_CM_EVENT_ESTABLISHED, 0);
}

static int accept_request(struct rdma_cm_id *acceptor, struct rdma_conn_param *parameters)
{
    FAKE_LOCKED;
    struct fake_id *id = (struct fake_id *)acceptor;
    const struct rdma_conn_param *offer = &id->peer->offer;

    if (!within_limits(id, parameters) ||
        parameters->initiator_depth > offer->responder_resources ||
        parameters->responder_resources > offer->initiator_depth)
        return fail_with(fake_violate("accepted more than was offered, or than the device allows"));
    if (!id->peer->id.qp)
        return fail_with(ECONNRESET);
    establish(id, parameters->initiator_depth, parameters->responder_resources, offer->retry_count);
    establish(id->peer, offer->initiator_depth, offer->responder_resources, offer->retry_count);
    ((struct fake_qp *)acceptor->qp)->must_hear_first = id->device->profile.fabric == FABRIC_IWARP;
    return 0;
}

static int reject(struct rdma_cm_id *rejected, const void *private_data, uint8_t bytes)
{
    FAKE_LOCKED;
    struct fake_id *id = (struct fake_id *)rejected;

    (void)private_data;
    (void)bytes;
    id->device->seen.cm_rejections++;
    notify(id->peer, RDMA_CM_EVENT_REJECTED, REJECTED_BY_CONSUMER);
    return 0;
}

static int disconnect(struct rdma_cm_id *leaver)
{
    FAKE_LOCKED;
    struct fake_id *peer = ((struct fake_id *)leaver)->peer;

    if (!peer || !peer->id.qp)
        return fail_with(EINVAL);
    fake_break_qp((struct fake_qp *)peer->id.qp);
    notify(peer, RDMA_CM_EVENT_DISCONNECTED, 0);
    return 0;
}

static int get_cm_event(struct rdma_event_channel *channel, struct rdma_cm_event **event)
{
    FAKE_LOCKED;
    struct fake_events *events = (struct fake_events *)channel;

    if (!fake_take_signal(channel->fd))
        return -1;
    *event = events->queue.items[events->taken++];
    ((struct fake_id *)(*event)->id)->unacknowledged++;
    return 0;
}

static int ack_cm_event(struct rdma_cm_event *event)
{
    FAKE_LOCKED;
    ((struct fake_id *)event->id)->unacknowledged--;
    return 0;
}

static const char *event_str(enum rdma_cm_event_type type)
{
    return type == RDMA_CM_EVENT_REJECTED ? "RDMA_CM_EVENT_REJECTED" : "another event";
}

/* clang-format off */
const struct cm fake_cm = {
    create_event_channel, destroy_event_channel, create_id, destroy_id, set_option, bind_addr,
    start_listening, resolve_addr, resolve_route, create_qp_ex, destroy_qp, start_connecting,
    accept_request, reject, disconnect, get_cm_event, ack_cm_event, event_str,
};
/* clang-format on */
