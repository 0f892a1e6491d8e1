#include "tests/unit/support/fake_libfabric.h"

#include <arpa/inet.h>
#include <pthread.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_rma.h>
#include <rdma/fi_tagged.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

#define BASIC (FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY)
#define QUEUE_SIZE 24
#define PUT_OFF_EVERY 7
#define PROVIDER_KEY UINT64_C(0xfeedfacecafebeef)

const struct fake_provider fake_rxm = {
    "verbs;ofi_rxm", FABRIC_ROCE, "mlx5_1", "mlx5_1", "mlx5_10", FI_CONTEXT,
    BASIC,           4,           192,      true,     true};
const struct fake_provider fake_tcp = {"tcp", FABRIC_SOCKETS, NULL, "eth1", "eth10", 0, 0, 4,
                                       128,   true,           true};
const struct fake_provider fake_efa_provider = {"efa",        FABRIC_EFA,  "efa_1", "efa_1-rdm",
                                                "efa_10-rdm", FI_CONTEXT2, BASIC,   4,
                                                4096,         false,       false};
const struct fake_provider fake_cxi = {"cxi",
                                       FABRIC_SLINGSHOT,
                                       "cxi1",
                                       "cxi1",
                                       "cxi10",
                                       0,
                                       FI_MR_PROV_KEY | FI_MR_ALLOCATED | FI_MR_ENDPOINT,
                                       8,
                                       192,
                                       false,
                                       false};

struct fake_libfabric fake_libfabric;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

struct work {
    TAILQ_ENTRY(work) next;
    uint64_t kind; /* FI_SEND, FI_RECV, FI_READ or FI_WRITE; perhaps with FI_TAGGED */
    struct node *owner;
    uint8_t *bytes;
    size_t count;
    uint64_t where; /* the tag, or the remote address */
    uint64_t key;
    void *context; /* NULL once it needs no completion; `bytes` is then a copy */
    int status;
};

TAILQ_HEAD(work_queue, work);

/* An endpoint with all that is bound to it; the probe makes them in a fixed order, in one thread.
 */
struct node {
    struct fid_cq cq;
    struct fid_av av;
    struct fid_ep ep;
    struct fid_mr mr;
    const struct fi_info *info;
    struct node *peer;
    int binds;
    bool enabled, mr_open, mr_bound, mr_enabled;
    uint8_t *region;
    size_t region_bytes;
    uint64_t access, key;
    size_t posts, sending, receiving, completions, cq_size;
    struct work_queue receives, arriving, done;
};

static _Thread_local struct node *newest;

#define NODE(pointer, member) \
    ((struct node *)(void *)((char *)(pointer)-offsetof(struct node, member)))

static int violate(const char *rule)
{
    fake_libfabric.violation = fake_libfabric.violation ?: rule;
    return -FI_EINVAL;
}

static void count_objects(int change)
{
    __atomic_add_fetch(&fake_libfabric.objects, change, __ATOMIC_RELAXED);
}

static bool demands(int mr_mode)
{
    return fake_libfabric.provider->mr_mode & mr_mode;
}

static void free_work(struct work *work)
{
    if (!work->context)
        free(work->bytes);
    free(work);
}

static void complete(struct work *work)
{
    if (!work->context) {
        free_work(work);
        return;
    }
    if (++work->owner->completions > work->owner->cq_size)
        violate("the completion queue overflowed");
    TAILQ_INSERT_TAIL(&work->owner->done, work, next);
}

static void copy(uint8_t *to, const uint8_t *from, size_t count)
{
    memcpy(to, from, count);
    to[count - 1] ^= count == fake_libfabric.flipped_bytes;
}

static bool land_rma(struct node *target, struct work *work)
{
    const uint64_t offset =
        work->where - (demands(FI_MR_VIRT_ADDR) ? (uintptr_t)target->region : 0);

    if (!target->mr_open || !target->mr_enabled || work->key != target->key ||
        offset > target->region_bytes || work->count > target->region_bytes - offset ||
        !(target->access & (work->kind == FI_READ ? FI_REMOTE_READ : FI_REMOTE_WRITE)))
        violate("a read or a write with the wrong key, address or access");
    else if (work->kind == FI_READ)
        copy(work->bytes, target->region + offset, work->count);
    else
        copy(target->region + offset, work->bytes, work->count);
    return true;
}

static bool land_send(struct node *target, const struct work *work)
{
    struct work *receive;

    TAILQ_FOREACH(receive, &target->receives, next)
    {
        if ((receive->kind & FI_TAGGED) == (work->kind & FI_TAGGED) &&
            receive->where == work->where)
            break;
    }
    if (!receive)
        return false;
    TAILQ_REMOVE(&target->receives, receive, next);
    if (work->count > receive->count)
        violate("a message was truncated");
    else
        copy(receive->bytes, work->bytes, receive->count = work->count);
    complete(receive);
    return true;
}

/* One a poll, and the newest that can land; but the first of the sends, where that was asked for.
 */
static void progress(struct node *target)
{
    struct work *work;
    struct work *first_send = NULL;

    TAILQ_FOREACH(work, &target->arriving, next)
    first_send = !first_send && work->kind == FI_SEND ? work : first_send;
    TAILQ_FOREACH_REVERSE(work, &target->arriving, work_queue, next)
    {
        if ((fake_libfabric.dropped_bytes && work->count > fake_libfabric.dropped_bytes) ||
            (work->kind == FI_SEND && work != first_send && target->info->tx_attr->msg_order))
            continue;
        if (work->kind & FI_SEND ? land_send(target, work) : land_rma(target, work)) {
            TAILQ_REMOVE(&target->arriving, work, next);
            complete(work);
            return;
        }
    }
}

static int check_post(struct node *node, const struct work *work, const void *descriptor)
{
    const uint64_t needed = work->kind & ~FI_TAGGED;
    const uint64_t mode = fake_libfabric.provider->mode;

    if (!node->enabled || !node->peer)
        return violate("a post before the endpoint was ready");
    if ((work->kind & (FI_TAGGED | FI_READ | FI_WRITE)) & ~node->info->caps)
        return violate("an operation whose capability was not asked for");
    if (!work->context && work->count > fake_libfabric.provider->inject_bytes)
        return violate("too long a message was injected");
    if (work->context && demands(FI_MR_LOCAL) &&
        (descriptor != &node->mr || !(node->access & needed) || work->bytes < node->region ||
         work->bytes + work->count > node->region + node->region_bytes))
        return violate("a buffer that is not registered for that");
    if ((work->kind & FI_RECV ? node->receiving : node->sending) >= QUEUE_SIZE)
        return violate("more posts than the queue holds");
    if (++node->posts % PUT_OFF_EVERY == 0)
        return -FI_EAGAIN;
    if (work->context && *(void **)work->context == node)
        return violate("a context that is still in use");
    if (work->context) {
        memset(work->context, 0xa5,
               mode & FI_CONTEXT2 ? sizeof(struct fi_context2) : sizeof(struct fi_context));
        *(void **)work->context = node;
    }
    return 0;
}

static void queue_work(struct node *node, struct work posted, bool completes_early)
{
    struct work *work = malloc(sizeof(*work));

    *work = posted;
    *(work->kind & FI_RECV ? &node->receiving : &node->sending) += work->context != NULL;
    if (work->kind & FI_RECV) {
        TAILQ_INSERT_TAIL(&node->receives, work, next);
        return;
    }
    if (work->kind == FI_WRITE && work->context && fake_libfabric.refused_bytes &&
        work->count > fake_libfabric.refused_bytes) {
        work->status = 2;
        complete(work);
        return;
    }
    if (completes_early && work->context) {
        complete(work);
        work = malloc(sizeof(*work));
        *work = posted;
        work->context = NULL;
    }
    if (!work->context)
        work->bytes = memcpy(malloc(work->count), posted.bytes, work->count);
    TAILQ_INSERT_TAIL(&node->peer->arriving, work, next);
}

static ssize_t post(struct fid_ep *ep, struct work work, const void *descriptor, uint64_t flags)
{
    struct node *node = work.owner = NODE(ep, ep);
    const uint64_t level = flags | node->info->tx_attr->op_flags;

    pthread_mutex_lock(&lock);
    const int status = check_post(node, &work, descriptor);

    if (status == 0)
        queue_work(node, work,
                   work.kind == FI_WRITE
                       ? !(level & FI_DELIVERY_COMPLETE) && work.count <= 4096
                       : (work.kind & FI_SEND) && !(level & FI_TRANSMIT_COMPLETE));
    pthread_mutex_unlock(&lock);
    return status;
}

#define WORK(what, buffer, length, ...) \
    ((struct work){.kind = (what), .bytes = (uint8_t *)(buffer), .count = (length), __VA_ARGS__})
#define UNUSED __attribute__((unused))

static ssize_t do_recv(struct fid_ep *ep, void *buf, size_t len, void *desc, UNUSED fi_addr_t from,
                       void *context)
{
    return post(ep, WORK(FI_RECV, buf, len, .context = context), desc, 0);
}

static ssize_t do_send(struct fid_ep *ep, const void *buf, size_t len, void *desc,
                       UNUSED fi_addr_t to, void *context)
{
    return post(ep, WORK(FI_SEND, buf, len, .context = context), desc, 0);
}

static ssize_t do_inject(struct fid_ep *ep, const void *buf, size_t len, fi_addr_t to)
{
    return do_send(ep, buf, len, NULL, to, NULL);
}

static ssize_t do_trecv(struct fid_ep *ep, void *buf, size_t len, void *desc, UNUSED fi_addr_t from,
                        uint64_t tag, UNUSED uint64_t ignore, void *context)
{
    return post(ep, WORK(FI_RECV | FI_TAGGED, buf, len, .where = tag, .context = context), desc, 0);
}

static ssize_t do_tsend(struct fid_ep *ep, const void *buf, size_t len, void *desc,
                        UNUSED fi_addr_t to, uint64_t tag, void *context)
{
    return post(ep, WORK(FI_SEND | FI_TAGGED, buf, len, .where = tag, .context = context), desc, 0);
}

static ssize_t do_read(struct fid_ep *ep, void *buf, size_t len, void *desc, UNUSED fi_addr_t from,
                       uint64_t addr, uint64_t key, void *context)
{
    return post(ep, WORK(FI_READ, buf, len, .where = addr, .key = key, .context = context), desc,
                0);
}

static ssize_t do_writemsg(struct fid_ep *ep, const struct fi_msg_rma *msg, uint64_t flags)
{
    return post(ep,
                WORK(FI_WRITE, msg->msg_iov->iov_base, msg->msg_iov->iov_len,
                     .where = msg->rma_iov->addr, .key = msg->rma_iov->key,
                     .context = msg->context),
                *msg->desc, flags);
}

static ssize_t do_inject_write(struct fid_ep *ep, const void *buf, size_t len, UNUSED fi_addr_t to,
                               uint64_t addr, uint64_t key)
{
    return post(ep, WORK(FI_WRITE, buf, len, .where = addr, .key = key), NULL, 0);
}

static void take(struct node *node, struct work *work)
{
    TAILQ_REMOVE(&node->done, work, next);
    node->completions--;
    *(work->kind & FI_RECV ? &node->receiving : &node->sending) -= 1;
    *(void **)work->context = NULL;
    free(work);
}

/* The newest first: completions are in no order. */
static ssize_t cq_read(struct fid_cq *cq, void *buf, UNUSED size_t count)
{
    struct node *node = NODE(cq, cq);

    pthread_mutex_lock(&lock);
    progress(node);
    struct work *work = TAILQ_LAST(&node->done, work_queue);
    const ssize_t status = !work ? -FI_EAGAIN : work->status ? -FI_EAVAIL : 1;

    if (status == 1) {
        *(struct fi_cq_msg_entry *)buf = (struct fi_cq_msg_entry){
            work->context, work->kind, work->kind & FI_RECV ? work->count : 0};
        take(node, work);
    }
    pthread_mutex_unlock(&lock);
    if (!work)
        sched_yield(); /* the two ends may have one CPU */
    return status;
}

static ssize_t cq_readerr(struct fid_cq *cq, struct fi_cq_err_entry *entry, UNUSED uint64_t flags)
{
    struct node *node = NODE(cq, cq);
    struct work *work;

    pthread_mutex_lock(&lock);
    TAILQ_FOREACH(work, &node->done, next)
    {
        if (work->status)
            break;
    }
    const bool found = work;

    if (found) {
        *entry = (struct fi_cq_err_entry){.err = FI_EIO, .prov_errno = work->status};
        take(node, work);
    }
    pthread_mutex_unlock(&lock);
    return found ? 1 : -FI_EAGAIN;
}

static const char *cq_strerror(UNUSED struct fid_cq *cq, UNUSED int code, UNUSED const void *data,
                               UNUSED char *buf, UNUSED size_t len)
{
    return "the provider's own words";
}

static void empty(struct work_queue *queue)
{
    for (struct work *work = TAILQ_FIRST(queue), *later; work; work = later) {
        later = TAILQ_NEXT(work, next);
        free_work(work);
    }
    TAILQ_INIT(queue);
}

static void close_node(struct node *node, size_t class)
{
    if (class == FI_CLASS_MR && node->enabled && !node->mr_bound)
        violate("a region was closed under its endpoint");
    if (class == FI_CLASS_EP && node->mr_open && node->mr_bound)
        violate("an endpoint was closed while a region was bound to it");
    if ((class == FI_CLASS_CQ || class == FI_CLASS_AV) && node->enabled)
        violate("what an endpoint is bound to was closed before it");
    node->mr_open &= class != FI_CLASS_MR;
    node->enabled &= class != FI_CLASS_EP;
    if (class != FI_CLASS_CQ)
        return;
    if (node->peer && node->peer->peer == node) {
        empty(&node->peer->arriving);
        node->peer->peer = NULL;
    }
    empty(&node->receives);
    empty(&node->arriving);
    empty(&node->done);
    free(node);
}

static int do_close(struct fid *fid)
{
    count_objects(-1);
    pthread_mutex_lock(&lock);
    if (fid->context)
        close_node(fid->context, fid->fclass);
    else
        free(fid);
    pthread_mutex_unlock(&lock);
    return 0;
}

static int do_bind(struct fid *fid, UNUSED struct fid *other, UNUSED uint64_t flags)
{
    struct node *node = fid->context;

    if (fid->fclass == FI_CLASS_MR && !(demands(FI_MR_ENDPOINT) && node->enabled))
        return violate("a region was bound needlessly, or before its endpoint was enabled");
    node->mr_bound |= fid->fclass == FI_CLASS_MR;
    node->binds++;
    return 0;
}

static int do_control(struct fid *fid, int command, void *argument)
{
    struct node *node = fid->context;

    if (command == FI_GETWAIT) {
        *(int *)argument = -1; /* so the probe yields */
    } else if (fid->fclass == FI_CLASS_MR) {
        node->mr_enabled = node->mr_bound;
        node->mr.key = node->mr_enabled ? node->key : FI_KEY_NOTAVAIL;
    } else if (node->binds != 2) {
        return violate("an endpoint was enabled without its queue and its address vector");
    } else {
        node->enabled = !fake_libfabric.enable_error;
        return -fake_libfabric.enable_error;
    }
    return 0;
}

static struct fid new_fid(size_t class, struct node *node)
{
    static struct fi_ops ops = {
        .size = sizeof(ops), .close = do_close, .bind = do_bind, .control = do_control};

    count_objects(1);
    return (struct fid){class, node, &ops};
}

static int get_name(fid_t fid, void *name, size_t *bytes)
{
    memcpy(name, &fid->context, *bytes = sizeof(fid->context));
    return 0;
}

static int av_insert(struct fid_av *av, const void *name, UNUSED size_t count, fi_addr_t *number,
                     UNUSED uint64_t flags, UNUSED void *context)
{
    pthread_mutex_lock(&lock);
    NODE(av, av)->peer = *(struct node *const *)name;
    pthread_mutex_unlock(&lock);
    *number = 0;
    return 1;
}

static int cq_open(UNUSED struct fid_domain *domain, struct fi_cq_attr *attr, struct fid_cq **cq,
                   UNUSED void *context)
{
    static struct fi_ops_cq ops = {.read = cq_read, .readerr = cq_readerr, .strerror = cq_strerror};

    if (attr->wait_obj != FI_WAIT_NONE && !fake_libfabric.provider->waits)
        return -FI_ENOSYS;
    newest = calloc(1, sizeof(*newest));
    newest->cq = (struct fid_cq){new_fid(FI_CLASS_CQ, newest), &ops};
    newest->cq_size = attr->size;
    TAILQ_INIT(&newest->receives);
    TAILQ_INIT(&newest->arriving);
    TAILQ_INIT(&newest->done);
    *cq = &newest->cq;
    return 0;
}

static int av_open(UNUSED struct fid_domain *domain, UNUSED struct fi_av_attr *attr,
                   struct fid_av **av, UNUSED void *context)
{
    static struct fi_ops_av ops = {.insert = av_insert};

    newest->av = (struct fid_av){new_fid(FI_CLASS_AV, newest), &ops};
    *av = &newest->av;
    return 0;
}

static int ep_open(UNUSED struct fid_domain *domain, struct fi_info *info, struct fid_ep **ep,
                   UNUSED void *context)
{
    static struct fi_ops_cm cm = {.getname = get_name};
    static struct fi_ops_msg msg = {.recv = do_recv, .send = do_send, .inject = do_inject};
    static struct fi_ops_tagged tagged = {.recv = do_trecv, .send = do_tsend};
    static struct fi_ops_rma rma = {
        .read = do_read, .writemsg = do_writemsg, .inject = do_inject_write};

    newest->info = info;
    newest->ep = (struct fid_ep){new_fid(FI_CLASS_EP, newest), .cm = &cm, .msg = &msg,
                                 .tagged = &tagged, .rma = &rma};
    *ep = &newest->ep;
    return 0;
}

static int mr_reg(UNUSED struct fid *fid, const void *buf, size_t len, uint64_t access,
                  UNUSED uint64_t offset, uint64_t key, UNUSED uint64_t flags, struct fid_mr **mr,
                  UNUSED void *context)
{
    struct node *node = newest;

    if (!demands(FI_MR_PROV_KEY) && (key == 0 || key >> 8 * fake_libfabric.provider->key_bytes))
        return violate("a key that is easy to guess, or too long");
    node->key = demands(FI_MR_PROV_KEY) ? PROVIDER_KEY : key;
    node->region = (uint8_t *)buf;
    node->region_bytes = len;
    node->access = access;
    node->mr_open = true;
    node->mr_enabled = !demands(FI_MR_ENDPOINT);
    node->mr = (struct fid_mr){new_fid(FI_CLASS_MR, node), &node->mr,
                               node->mr_enabled ? node->key : FI_KEY_NOTAVAIL};
    *mr = &node->mr;
    return 0;
}

static int domain_open(UNUSED struct fid_fabric *fabric, struct fi_info *info,
                       struct fid_domain **domain, UNUSED void *context)
{
    static struct fi_ops_domain ops = {.av_open = av_open, .cq_open = cq_open, .endpoint = ep_open};
    static struct fi_ops_mr mr = {.reg = mr_reg};

    if (!text_equal(info->domain_attr->name, fake_libfabric.provider->domain))
        return violate("another NIC's domain was opened");
    if (fake_libfabric.domain_error)
        return -fake_libfabric.domain_error;
    *domain = malloc(sizeof(**domain));
    **domain = (struct fid_domain){new_fid(FI_CLASS_DOMAIN, NULL), &ops, &mr};
    return 0;
}

static int fabric_open(UNUSED struct fi_fabric_attr *attr, struct fid_fabric **fabric,
                       UNUSED void *context)
{
    static struct fi_ops_fabric ops = {.domain = domain_open};

    *fabric = malloc(sizeof(**fabric));
    **fabric = (struct fid_fabric){new_fid(FI_CLASS_FABRIC, NULL), .ops = &ops};
    return 0;
}

static struct fi_info *dupinfo(UNUSED const struct fi_info *model)
{
    struct whole_info {
        struct fi_info info;
        struct fi_tx_attr tx;
        struct fi_rx_attr rx;
        struct fi_ep_attr ep;
        struct fi_domain_attr domain;
        struct fi_fabric_attr fabric;
        struct sockaddr_in address;
    } *whole = calloc(1, sizeof(*whole));

    count_objects(1);
    whole->info = (struct fi_info){.tx_attr = &whole->tx,
                                   .rx_attr = &whole->rx,
                                   .ep_attr = &whole->ep,
                                   .domain_attr = &whole->domain,
                                   .fabric_attr = &whole->fabric,
                                   .src_addr = &whole->address,
                                   .src_addrlen = sizeof(whole->address)};
    return &whole->info;
}

static void freeinfo(struct fi_info *info)
{
    for (struct fi_info *later; info; info = later) {
        later = info->next;
        count_objects(-1);
        free(info->fabric_attr->prov_name);
        free(info);
    }
}

static struct fi_info *offer(const struct fi_info *hints, const char *domain, const char *address,
                             struct fi_info *next)
{
    const struct fake_provider *provider = fake_libfabric.provider;
    struct fi_info *info = dupinfo(NULL);
    struct sockaddr_in *source = info->src_addr;

    info->next = next;
    info->caps = hints->caps;
    info->mode = provider->mode;
    info->addr_format = provider->by_ip ? FI_SOCKADDR_IN : FI_ADDR_EFA;
    source->sin_family = AF_INET;
    inet_pton(AF_INET, address, &source->sin_addr);
    *info->tx_attr = *hints->tx_attr;
    info->tx_attr->size = info->rx_attr->size = QUEUE_SIZE;
    info->tx_attr->inject_size = provider->inject_bytes;
    info->ep_attr->max_msg_size = 1U << 24;
    *info->domain_attr = (struct fi_domain_attr){
        .name = (char *)domain, .mr_mode = provider->mr_mode, .mr_key_size = provider->key_bytes};
    info->fabric_attr->prov_name = strdup(provider->name);
    return info;
}

static int getinfo(uint32_t version, const char *node, UNUSED const char *service,
                   UNUSED uint64_t flags, const struct fi_info *hints, struct fi_info **info)
{
    const struct fake_provider *provider = fake_libfabric.provider;
    const char *wanted = hints->fabric_attr->prov_name;

    *info = NULL;
    __atomic_store_n(&fake_libfabric.asked_version, version, __ATOMIC_RELAXED);
    if (version > fake_libfabric.version)
        return -FI_ENOSYS;
    if (node || hints->ep_attr->type != FI_EP_RDM || (provider->mode & ~hints->mode) ||
        (provider->mr_mode & ~hints->domain_attr->mr_mode) ||
        (hints->tx_attr->msg_order & ~FI_ORDER_SAS) ||
        (wanted && !text_starts_with(provider->name, wanted)))
        return -FI_ENODATA;
    *info = offer(hints, provider->other_domain, "192.0.2.99",
                  offer(hints, provider->domain, "192.0.2.1",
                        offer(hints, provider->domain, "192.0.2.2", NULL)));
    return 0;
}

static uint32_t version(void)
{
    return fake_libfabric.version;
}

static const char *words_for(int code)
{
    return strerror(code);
}

const struct libfabric *libfabric_load(UNUSED bool small_universe, struct error *error)
{
    static const struct libfabric table = {version,  getinfo,     dupinfo,
                                           freeinfo, fabric_open, words_for};

    if (!fake_libfabric.provider)
        error_format(error, "cannot load libfabric.so.1");
    return fake_libfabric.provider ? &table : NULL;
}

struct endpoint fake_libfabric_endpoint(int host)
{
    const struct fake_provider *provider = fake_libfabric.provider;

    return (struct endpoint){.host = host == 1 ? "n1" : "n2",
                             .device = provider->device,
                             .port = 1,
                             .fabric = provider->fabric,
                             .address = !provider->by_ip ? NULL
                                        : host == 1      ? "192.0.2.1"
                                                         : "192.0.2.2"};
}
