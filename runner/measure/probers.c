#include "runner/measure/probers.h"

#include "core/base/clock.h"
#include "runner/hosts/fleet.h"
#include "runner/hosts/link.h"
#include "runner/loop.h"
#include "runner/measure/neighbours.h"

#include <sodium.h>
#include <string.h>
#include <sys/param.h>

#define SETUP_GRACE_MS 10000 /* opening a device is slow, and gives no pulse meanwhile */
#define LEAST_SLICE_MS 1000
#define MOST_ANSWERS_PER_S 2000

static void take_reply(void *owner, enum operation op, const struct reply *reply);

/* Takes the reference to `body`. */
static void ask(struct remote_prober *prober, enum operation op, json_t *body)
{
    struct probers *probers = prober->probers;

    probers->open_requests++;
    prober->open_requests++;
    link_request(
        fleet_link(probers->run->fleet, prober->host),
        (struct request){0, op, prober->worker, probers->spec.timeout_ms + SETUP_GRACE_MS, body},
        take_reply, prober);
    json_decref(body);
}

static void set_state(struct remote_prober *prober, enum prober_state state)
{
    prober->probers->running += (size_t)(state == PROBER_RUNNING);
    prober->probers->running -= (size_t)(prober->state == PROBER_RUNNING);
    prober->state = state;
}

void prober_revive(struct remote_prober *prober)
{
    const struct endpoint *endpoint = prober->member->endpoint;
    const struct probers *probers = prober->probers;
    const struct probe_request request = {MESH_PROBE, ROLE_REQUESTER, probers->spec, *endpoint,
                                          *endpoint};
    const struct mesh_settings settings = {probers->slice_ms, probers->soak};

    if (prober->state != PROBER_OFF || prober->open_requests)
        return;
    json_t *body = codec_encode(&probe_request_codec, &request);
    json_object_set_new(body, "arguments", codec_encode(&mesh_settings_codec, &settings));
    set_state(prober, PROBER_PREPARING);
    ask(prober, OP_PREPARE, body);
}

/* The peers are packed once for a mesh, and every table refers to that one string. */
static void send_table(struct remote_prober *prober)
{
    struct prober_group *group = prober->group;
    struct mesh_table table = prober->probers->table;

    if (!group->packed) {
        struct arena scratch = {0};

        group->packed = json_string_nocheck(mesh_peers_pack(&scratch, &group->peers));
        arena_free(&scratch);
    }
    table.self = prober->index;
    table.peers = "";
    json_t *body = codec_encode(&mesh_table_codec, &table);
    json_object_set(body, "peers", group->packed);
    prober->version = group->version;
    ask(prober, OP_CONNECT, body);
}

/* One at a time on a host, or the tables of all its NICs would wait in memory together. */
static void send_next_table(struct remote_prober *prober)
{
    while (prober && prober->state != PROBER_PREPARED)
        prober = prober->next_on_host;
    if (prober)
        send_table(prober);
}

static void ask_to_run(struct remote_prober *prober)
{
    if (prober->version != prober->group->version)
        send_table(prober);
    set_state(prober, PROBER_RUNNING);
    ask(prober, OP_RUN, NULL);
}

struct probe_error *prober_error_kept(struct arena *arena, const struct remote_prober *prober,
                                      const struct probe_error *error)
{
    struct probe_error *kept = arena_copy(arena, error, sizeof(*error));

    kept->message = arena_strdup(arena, error->message);
    kept->host = prober->member->endpoint->host;
    kept->logs = (struct program_log_list){0};
    kept->fix = (struct fix){0};
    fix_append(arena, &kept->fix, &error->fix, NULL);
    fix_confine(&kept->fix, kept->host);
    return kept;
}

void prober_give_up(struct remote_prober *prober, const struct probe_error *error)
{
    set_state(prober, PROBER_OFF);
    prober->probers->failed(prober, error);
    ask(prober, OP_FINISH, NULL);
}

static int take_address(struct remote_prober *prober, const json_t *json, struct arena *scratch,
                        struct error *error)
{
    struct prober_group *group = prober->group;
    const struct mesh_peer *known = &prober->address.peer;
    struct mesh_address address;
    const int status = codec_decode(&mesh_address_codec, json, &address, scratch, error);

    if (status < 0)
        return status;
    if (!address.peer.number || address.peer.number > MOST_MESH_NUMBER ||
        address.source_ports.count > MESH_FLOWS)
        return FAIL_WITH(error, EPROTO, "a number is out of range");
    /* Indexes move when addresses are added in another order, as after a reboot. */
    if (known->number && memcmp(&known->gid, &address.peer.gid, sizeof(known->gid)) != 0)
        return FAIL_WITH(error, EPROTO, "its GID index has another address now");
    for (size_t i = 0; i < address.source_ports.count; i++)
        prober->source_ports[i] = address.source_ports.items[i];
    address.source_ports.items = prober->source_ports;
    prober->address = address;
    prober->address.peer.host = (uint32_t)prober->host;
    group->peers.items[prober->index] = prober->address.peer;
    json_decref(group->packed);
    group->packed = NULL;
    group->version++;
    set_state(prober, PROBER_PREPARED);
    if (prober->probers->started)
        send_table(prober);
    return 0;
}

static int take_answer(struct remote_prober *prober, const json_t *json, struct arena *scratch,
                       struct error *error)
{
    struct mesh_answer answer;
    const int status = codec_decode(&mesh_answer_codec, json, &answer, scratch, error);
    const bool again = status == 0 && prober->probers->answered(prober, &answer);

    if (status == 0 && prober->state == PROBER_RUNNING && again)
        ask_to_run(prober);
    else if (status == 0 && prober->state == PROBER_RUNNING)
        set_state(prober, PROBER_DONE);
    return status;
}

static void take_reply(void *owner, enum operation op, const struct reply *reply)
{
    struct remote_prober *prober = owner;
    struct probers *probers = prober->probers;
    struct arena scratch = {0};
    struct error error;
    int status = 0;

    probers->open_requests--;
    prober->open_requests--;
    if (probers->stopping || prober->state == PROBER_OFF)
        return;
    if (reply->error)
        prober_give_up(prober, reply->error);
    else if (op == OP_PREPARE)
        status = take_address(prober, reply->address, &scratch, &error);
    else if (op == OP_RUN)
        status = take_answer(prober, reply->body, &scratch, &error);
    else if (prober->state == PROBER_PREPARED && probers->started)
        ask_to_run(prober);
    else if (prober->state == PROBER_PREPARED)
        set_state(prober, PROBER_CONNECTED);
    if (status < 0) {
        error_prefix(&error, "its agent's reply cannot be used");
        prober_give_up(prober, &(struct probe_error){STAGE_AGENT, error.text, .code = EPROTO});
    }
    if (op == OP_CONNECT && !probers->started)
        send_next_table(prober->next_on_host);
    arena_free(&scratch);
}

static void wait_for_replies(struct probers *probers, const char *activity)
{
    struct report *report = probers->run->report;
    const size_t total = probers->open_requests;

    while (probers->open_requests && !report->interrupted) {
        if (activity && !report->rungs.count)
            report->progress =
                (struct progress){activity, total - MIN(total, probers->open_requests), total, 0};
        loop_turn(probers->run->loop, 0);
    }
}

/* Returns the first prober of each host. */
static struct remote_prober **enlist(struct probers *probers, struct mesh *meshes, size_t count)
{
    const struct report *report = probers->run->report;
    struct arena *arena = &probers->arena;
    struct remote_prober **firsts = ARENA_ARRAY(arena, struct remote_prober *, report->hosts.count);
    size_t *counts = ARENA_ARRAY(arena, size_t, report->hosts.count);

    for (struct mesh *mesh = meshes; mesh < meshes + count; mesh++)
        *LIST_ADD(arena, &probers->groups) = (struct prober_group){
            mesh, .peers = {ARENA_ARRAY(arena, struct mesh_peer, mesh->members.count),
                            mesh->members.count, mesh->members.count}};
    FOR_EACH (group, &probers->groups) {
        FOR_EACH (member, &group->mesh->members) {
            const size_t host = report_host_index(report, member->endpoint->host);

            *LIST_ADD(arena, &probers->all) = (struct remote_prober){
                probers, group,
                member,  (uint32_t)(member - group->mesh->members.items),
                host,    .worker = arena_printf(arena, "mesh#%zu", counts[host]++)};
        }
    }
    FOR_EACH (prober, &probers->all) {
        prober->next_on_host = firsts[prober->host];
        firsts[prober->host] = prober;
    }
    return firsts;
}

void probers_start(struct probers *probers, struct mesh *meshes, size_t count)
{
    struct report *report = probers->run->report;
    struct remote_prober **firsts = enlist(probers, meshes, count);
    const struct progress progress = report->progress;

    randombytes_buf(&probers->table.token, sizeof(probers->table.token));
    probers->table.token |= 1;
    probers->slice_ms =
        (uint32_t)MAX(LEAST_SLICE_MS, probers->all.count * MS_PER_S / MOST_ANSWERS_PER_S);
    FOR_EACH (prober, &probers->all) {
        if (!prober->member->error)
            prober_revive(prober);
    }
    wait_for_replies(probers, "opening the ports");
    neighbours_spare(probers);
    for (size_t i = 0; i < report->hosts.count && !report->interrupted; i++)
        send_next_table(firsts[i]);
    wait_for_replies(probers, "sending the table of peers");
    report->progress = progress;
    probers->started = true;
    FOR_EACH (prober, &probers->all) {
        if (prober->state != PROBER_CONNECTED || report->interrupted)
            continue;
        prober->member->started_unix_ms = clock_unix_ms();
        ask_to_run(prober);
    }
}

/* After Ctrl-C nothing waits, so the requests that are open are left with no owner. */
void probers_stop(struct probers *probers)
{
    probers->stopping = true;
    FOR_EACH (prober, &probers->all) {
        if (prober->state != PROBER_OFF)
            ask(prober, OP_FINISH, NULL);
    }
    wait_for_replies(probers, NULL);
    FOR_EACH (prober, &probers->all) {
        if (prober->open_requests)
            link_disown(fleet_link(probers->run->fleet, prober->host), prober);
    }
    FOR_EACH (group, &probers->groups)
        json_decref(group->packed);
    arena_free(&probers->arena);
}
