#include "perf/probe/libfabric/rdm.h"

#include "core/model/wc_status.h"

#include <rdma/fi_cm.h>
#include <sodium.h>
#include <string.h>

#define NAME_MOST_BYTES 256

#define OWNER struct rdm_address
CODEC_STRUCT(rdm_address_codec, CODEC_FIELD(provider), CODEC_FIELD(name),
             CODEC_FIELD_AS(base, codec_u64_as_text), CODEC_FIELD_AS(key, codec_u64_as_text));
#undef OWNER

/* Makes the call unless an earlier one has failed. */
#define TRY(status, domain, function, ...) \
    ((status) = (status) ?: domain_check(domain, function(__VA_ARGS__), #function))

static int open_queue(struct rdm *rdm, struct rdm_shape shape)
{
    const struct domain *domain = rdm->domain;
    struct fi_cq_attr attr = {
        .size = shape.completions, .format = FI_CQ_FORMAT_MSG, .wait_obj = FI_WAIT_FD};

    if (shape.events && fi_cq_open(domain->fid, &attr, &rdm->cq, NULL) == 0)
        return domain_check(domain, fi_control(&rdm->cq->fid, FI_GETWAIT, &rdm->wait_fd),
                            "fi_control");
    /* Flows that run at once are given events unasked, and can yield instead. */
    if (shape.events && !domain->probe->request->spec.concurrent)
        return PROBE_UNSUPPORTED(domain->probe,
                                 "libfabric's %s cannot sleep on completions: leave out --events",
                                 domain->provider);
    attr.wait_obj = FI_WAIT_NONE;
    return domain_check(domain, fi_cq_open(domain->fid, &attr, &rdm->cq, NULL), "fi_cq_open");
}

static int open_endpoint(struct rdm *rdm)
{
    const struct domain *domain = rdm->domain;
    struct fi_av_attr av_attr = {.type = domain->info->domain_attr->av_type, .count = 1};
    int status = 0;

    TRY(status, domain, fi_av_open, domain->fid, &av_attr, &rdm->av, NULL);
    TRY(status, domain, fi_endpoint, domain->fid, domain->info, &rdm->ep, NULL);
    TRY(status, domain, fi_ep_bind, rdm->ep, &rdm->av->fid, 0);
    TRY(status, domain, fi_ep_bind, rdm->ep, &rdm->cq->fid, FI_TRANSMIT | FI_RECV);
    if (status < 0)
        return status;
    TRY(status, domain, fi_enable, rdm->ep);
    if (status == -EINVAL && domain_is_verbs(domain))
        domain->probe->error.fix = fix_sentence(
            &domain->probe->arena,
            "RxM makes its completion queue here, and the device may allow none so large: set "
            "FI_UNIVERSE_SIZE lower, to the job's number of ranks (here: --env "
            "FI_UNIVERSE_SIZE=2)");
    return status;
}

/* After the endpoint is enabled, or cxi would not bind the region to it. */
static int register_region(struct rdm *rdm, uint64_t access)
{
    const struct domain *domain = rdm->domain;
    const size_t key_bytes = domain->info->domain_attr->mr_key_size;
    const bool shared = access & (FI_REMOTE_READ | FI_REMOTE_WRITE);
    uint64_t key = 0;

    if (!shared && !domain_has_mr_mode(domain, FI_MR_LOCAL))
        return 0;
    /* Where we choose the key, it is all that keeps a stranger on the network out of the region. */
    int status = probe_random(domain->probe, &key, sizeof(key));
    if (key_bytes > 0 && key_bytes < sizeof(key))
        key >>= NBBY * (sizeof(key) - key_bytes);
    TRY(status, domain, fi_mr_reg, domain->fid, rdm->region.bytes, rdm->region.count, access, 0,
        domain_has_mr_mode(domain, FI_MR_PROV_KEY) ? 0 : key, 0, &rdm->mr, NULL);
    if (domain_has_mr_mode(domain, FI_MR_ENDPOINT)) {
        TRY(status, domain, fi_mr_bind, rdm->mr, &rdm->ep->fid, 0);
        TRY(status, domain, fi_mr_enable, rdm->mr);
    }
    if (status < 0)
        return status;
    if (domain_has_mr_mode(domain, FI_MR_LOCAL))
        rdm->descriptor = fi_mr_desc(rdm->mr);
    if (shared) {
        rdm->own.key = fi_mr_key(rdm->mr);
        rdm->own.base =
            domain_has_mr_mode(domain, FI_MR_VIRT_ADDR) ? (uintptr_t)rdm->region.bytes : 0;
    }
    return 0;
}

int rdm_open(const struct domain *domain, struct rdm_shape shape, struct rdm *rdm)
{
    uint8_t name[NAME_MOST_BYTES];
    size_t name_bytes = sizeof(name);

    *rdm = (struct rdm){domain, .wait_fd = -1, .own.provider = domain->provider};
    int status = buffer_create(domain->probe, shape.region_bytes, &rdm->region);

    status = status ?: open_queue(rdm, shape);
    status = status ?: open_endpoint(rdm);
    status = status ?: register_region(rdm, shape.access);
    TRY(status, domain, fi_getname, &rdm->ep->fid, name, &name_bytes);
    if (status == 0)
        rdm->own.name = sodium_bin2hex(ARENA_ARRAY(&domain->probe->arena, char, 2 * name_bytes + 1),
                                       2 * name_bytes + 1, name, name_bytes);
    return status;
}

int rdm_meet(struct rdm *rdm, const struct rdm_address *peer)
{
    const struct domain *domain = rdm->domain;
    struct probe *probe = domain->probe;
    /* The provider reads as many bytes as its own names have, or up to a zero. */
    uint64_t name[NAME_MOST_BYTES / sizeof(uint64_t) + 1] = {0};

    if (!text_equal(peer->provider, domain->provider))
        return probe_blame(probe, CAUSE_LIBFABRIC_UNUSABLE,
                           "give both hosts the same libfabric and FI_PROVIDER, or name all of a "
                           "provider's layers, as in --provider 'tcp;ofi_rxm'",
                           PROBE_FAIL(probe, STAGE_CONNECT, EPROTO,
                                      "libfabric chose %s here, and %.80s at the peer",
                                      domain->provider, peer->provider));
    if (!*peer->name || sodium_hex2bin((uint8_t *)name, NAME_MOST_BYTES, peer->name,
                                       strlen(peer->name), NULL, NULL, NULL) != 0)
        return PROBE_FAIL(
            probe, STAGE_CONNECT, EPROTO,
            "the peer's address is malformed: its name is not hexadecimal, or too long");
    rdm->peer = *peer;

    const int inserted = fi_av_insert(rdm->av, name, 1, &rdm->peer_number, 0, NULL);
    if (inserted == 1)
        return 0;
    return PROBE_FAIL(probe, STAGE_CONNECT, EHOSTUNREACH,
                      "libfabric's %s does not take the peer's address: %s", domain->provider,
                      domain->library->strerror(inserted < 0 ? -inserted : FI_EADDRNOTAVAIL));
}

void rdm_close(struct rdm *rdm)
{
    if (!rdm->domain)
        return;
    /* A region that is bound holds its endpoint open. Any other must outlast the requests on it. */
    const bool bound = domain_has_mr_mode(rdm->domain, FI_MR_ENDPOINT);
    struct fid *const in_order[] = {
        rdm->mr && bound ? &rdm->mr->fid : NULL,  rdm->ep ? &rdm->ep->fid : NULL,
        rdm->mr && !bound ? &rdm->mr->fid : NULL, rdm->av ? &rdm->av->fid : NULL,
        rdm->cq ? &rdm->cq->fid : NULL,
    };

    FOR_EACH_IN_ARRAY (fid, in_order) {
        if (*fid)
            fi_close(*fid);
        control_pulse(rdm->domain->probe->control);
    }
    buffer_destroy(&rdm->region);
    *rdm = (struct rdm){0};
}

int rdm_fail(const struct rdm *rdm, enum stage stage, ssize_t status, const char *what)
{
    const struct domain *domain = rdm->domain;
    struct probe *probe = domain->probe;
    struct fi_cq_err_entry entry = {0};
    char room[256] = "";

    /* As with verbs, a post may be refused for a reason that only a completion gives. */
    if (fi_cq_readerr(rdm->cq, &entry, 0) != 1)
        entry = (struct fi_cq_err_entry){.err = (int)-status};

    const int code = entry.err < 0 ? -entry.err : entry.err;
    const char *words = domain->library->strerror(code);
    /* verbs gives a failed work completion as EIO, with its status. */
    const bool has_status = domain_is_verbs(domain) && code == FI_EIO && entry.prov_errno > 0;

    if (has_status) {
        words = arena_printf(&probe->arena, "%s (status %d)",
                             wc_status_text((uint32_t)entry.prov_errno), entry.prov_errno);
    } else if (entry.prov_errno > 0 && entry.prov_errno != code) {
        const char *own =
            fi_cq_strerror(rdm->cq, entry.prov_errno, entry.err_data, room, sizeof(room) - 1);

        words = arena_printf(&probe->arena, "%s; %s (its code %d)", words, own ?: room,
                             entry.prov_errno);
    }
    probe_set_error(probe, stage, code == FI_ETIMEDOUT || code == FI_ENOMEM ? code : EIO,
                    "%s failed in libfabric's %s: %s", what, domain->provider, words);
    probe->error.status = (struct setting){has_status, has_status ? (uint32_t)entry.prov_errno : 0};
    probe->error.secondary = code == FI_ECANCELED || code == FI_ENOTCONN || code == FI_ECONNRESET;
    return -probe->error.code;
}
