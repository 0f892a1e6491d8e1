/* The mesh's probe on each kind of adapter and on UDP, taken through its steps by threads. */
#include "core/model/mesh.h"
#include "perf/probe/rdma/device.h"
#include "perf/probe/step.h"
#include "tests/unit/support/fake_verbs_internal.h"
#include "tests/unit/support/testing.h"

#include <arpa/inet.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

#define ENDS 3
#define PROBES 30
#define HELD_UP_MS 25
#define TOKEN 0x1234567

struct end {
    struct probe_request request;
    struct probe probe;
    struct control control;
    int status;
    struct mesh_address address;
    struct mesh_tally row[ENDS];
    struct soak_probe_list probes;
    struct arena arena;
};

static struct {
    struct end ends[ENDS];
    struct fake_device *devices[ENDS];
    struct mesh_settings settings;
    pthread_barrier_t barrier;
    void (*meanwhile)(void); /* once all have their tables */
} mesh;

static struct verbs plain_verbs;

static int send_table(struct end *end)
{
    struct mesh_peer peers[ENDS];

    for (uint32_t i = 0; i < ENDS; i++) {
        peers[i] = mesh.ends[i].address.peer;
        peers[i].host = i;
    }
    const struct mesh_table table = {
        TOKEN, (uint32_t)(end - mesh.ends),
        .peers = mesh_peers_pack(&end->arena, &(struct mesh_peer_list){peers, ENDS, ENDS})};
    json_t *body = codec_encode(&mesh_table_codec, &table);
    const int status = mesh_probe.connect(&end->probe, body);

    json_decref(body);
    return status;
}

static int run_to_the_end(struct end *end)
{
    struct mesh_answer answer = {0};
    struct error error;
    int status = 0;

    while (status == 0 && !answer.row && !end->probes.count) {
        status = mesh_probe.run(&end->probe)
                     ?: codec_decode(&mesh_answer_codec, end->probe.details, &answer, &end->arena, &error)
                     ?: soak_probes_unpack(&end->arena, &answer, ENDS, &end->probes, &error);
        json_decref(end->probe.details);
        end->probe.details = NULL;
    }
    return status || !answer.row ? status : mesh_row_unpack(answer.row, end->row, ENDS, &error);
}

static void *take_steps(void *owner)
{
    struct end *end = owner;
    json_t *settings = codec_encode(&mesh_settings_codec, &mesh.settings);
    json_t *address = NULL;
    struct error error;

    end->control.wake_fd = -1;
    end->probe = (struct probe){&end->request, settings, .control = &end->control};
    end->status =
        mesh_probe.prepare(&end->probe, &address)
            ?: codec_decode(&mesh_address_codec, address, &end->address, &end->arena, &error);
    pthread_barrier_wait(&mesh.barrier);
    end->status = end->status ?: send_table(end);
    pthread_barrier_wait(&mesh.barrier);
    if (end == mesh.ends && mesh.meanwhile)
        mesh.meanwhile();
    pthread_barrier_wait(&mesh.barrier);
    end->status = end->status ?: run_to_the_end(end);
    pthread_barrier_wait(&mesh.barrier);
    mesh_probe.finish(&end->probe);
    device_close();
    json_decref(settings);
    json_decref(address);
    return NULL;
}

static int forget(void **state)
{
    (void)state;
    FOR_EACH_IN_ARRAY (end, mesh.ends) {
        arena_free(&end->arena);
        arena_free(&end->probe.arena);
    }
    memset(&mesh, 0, sizeof(mesh));
    fake_reset();
    plain_verbs = fake_verbs;
    return 0;
}

/* With NULL, on UDP. */
static void mesh_of(const struct fake_profile *profile)
{
    forget(NULL);
    mesh.settings.slice_ms = 250;
    for (size_t i = 0; i < ENDS; i++) {
        mesh.devices[i] = profile ? fake_add(profile) : NULL;
        mesh.ends[i].request = (struct probe_request){
            MESH_PROBE,
            .spec = {profile ? TEST_MESH_LAT : TEST_UDP_MESH_LAT, 64, PROBES, .timeout_ms = 5000},
            .local = profile ? fake_endpoint(mesh.devices[i])
                             : (struct endpoint){"here", .address = "127.0.0.1"}};
    }
}

static void run_mesh(void)
{
    pthread_t threads[ENDS];

    pthread_barrier_init(&mesh.barrier, NULL, ENDS);
    for (size_t i = 0; i < ENDS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, take_steps, &mesh.ends[i]), 0);
    FOR_EACH_IN_ARRAY (thread, threads)
        pthread_join(*thread, NULL);
    pthread_barrier_destroy(&mesh.barrier);
    assert_string_equal(fake_violation(), "");
    assert_int_equal(fake_live_objects(), 0);
}

static void assert_answered(size_t from, size_t to)
{
    const struct mesh_tally *tally = &mesh.ends[from].row[to];

    assert_int_equal(mesh.ends[from].status, 0);
    assert_int_equal(tally->sent, mesh.ends[from].request.spec.iterations);
    assert_int_equal(tally->answered, tally->sent);
    assert_true(tally->p50_ns > 0);
}

static void assert_all_answered(void)
{
    for (size_t i = 0; i < (size_t)ENDS * ENDS; i++)
        assert_answered(i / ENDS, i % ENDS);
}

static void each_adapter_runs_it_or_names_another_test(void **state)
{
    static const struct fake_profile *const profiles[] = {
        &fake_mlx5_ib,     &fake_mlx5_roce, &fake_mlx4,         &fake_bnxt_re, &fake_irdma_roce,
        &fake_irdma_iwarp, &fake_erdma,     &fake_erdma_compat, &fake_efa,
    };

    (void)state;
    FOR_EACH_IN_ARRAY (profile, profiles) {
        mesh_of(*profile);
        run_mesh();
        if ((*profile)->has_ud) {
            assert_all_answered();
            continue;
        }
        assert_true(mesh.ends[0].probe.error.unsupported);
        assert_non_null(strstr(mesh.ends[0].probe.error.message, "use send_lat"));
    }
}

static void receives_stay_posted_for_more_probes_than_the_queue_holds(void **state)
{
    (void)state;
    mesh_of(&fake_mlx5_ib);
    mesh.ends[0].request.spec.iterations = 1500;
    mesh.devices[1]->grh_required = true;
    run_mesh();
    assert_all_answered();
}

static atomic_uint answers_while_blocked;

/* The last device is dead to the others, and stays so until the first two have probed each other.
 */
static struct ibv_ah *create_ah_or_block(struct ibv_pd *pd, struct ibv_ah_attr *attr)
{
    const struct fake_device *own = fake_context_of(pd->context)->device;
    const bool to_last = memcmp(&attr->grh.dgid, &mesh.devices[ENDS - 1]->gid, 16) == 0;

    if (!to_last || own == mesh.devices[ENDS - 1])
        return plain_verbs.create_ah(pd, attr);
    for (int tries = 0; tries < 400 && answers_while_blocked < 4 * PROBES; tries++) {
        usleep(10000);
        FAKE_LOCKED;
        answers_while_blocked = (unsigned int)mesh.devices[1]->seen.messages;
    }
    return fake_refuse(ETIMEDOUT);
}

static void a_peer_that_does_not_resolve_holds_up_no_other(void **state)
{
    (void)state;
    mesh_of(&fake_mlx5_roce);
    fake_verbs.create_ah = create_ah_or_block;
    mesh.ends[2].request.spec.timeout_ms = 100;
    run_mesh();
    assert_true(answers_while_blocked >= 4 * PROBES);
    assert_answered(0, 1);
    assert_answered(1, 0);
    assert_int_equal(mesh.ends[0].row[2].code, ETIMEDOUT);
    assert_int_equal(mesh.ends[0].row[2].answered, 0);
    assert_int_equal(mesh.ends[2].row[0].code, 0);
    assert_int_equal(mesh.ends[2].row[0].answered, 0);
}

/* Each adapter's clock has its own rate and origin, and 40 bits. */
static uint64_t khz_of(struct ibv_context *context)
{
    return 78125U * (1U + fake_context_of(context)->device->lid % ENDS);
}

static int query_stamps(struct ibv_context *context, const struct ibv_query_device_ex_input *input,
                        struct ibv_device_attr_ex *attr, size_t bytes)
{
    (void)input;
    (void)bytes;
    attr->hca_core_clock = khz_of(context);
    attr->completion_timestamp_mask = (UINT64_C(1) << 40) - 1;
    return 0;
}

static _Thread_local struct fake_completion polled;

/* The second device's CPU is busy. */
static int start_poll(struct ibv_cq_ex *queue, struct ibv_poll_cq_attr *attr)
{
    struct fake_cq *cq = (struct fake_cq *)queue;
    struct ibv_wc completion;

    (void)attr;
    {
        FAKE_LOCKED;
        polled = cq->ring[cq->head % (uint64_t)cq->cq.cqe];
        if (fake_poll_cq(&cq->cq, 1, &completion) == 0)
            return ENOENT;
    }
    if (fake_context_of(queue->context)->device == mesh.devices[1] &&
        completion.opcode == IBV_WC_RECV)
        usleep(HELD_UP_MS * 1000);
    queue->wr_id = completion.wr_id;
    queue->status = completion.status;
    return 0;
}

static void end_poll(struct ibv_cq_ex *queue)
{
    (void)queue;
}

static uint32_t read_length(struct ibv_cq_ex *queue)
{
    (void)queue;
    return polled.wc.byte_len;
}

static uint64_t read_stamp(struct ibv_cq_ex *queue)
{
    const uint64_t khz = khz_of(queue->context);

    return ((uint64_t)((double)polled.stamp_ns * (double)khz / 1e6) + (khz << 20)) %
           (UINT64_C(1) << 40);
}

static struct ibv_cq_ex *create_stamped_cq(struct ibv_context *context,
                                           struct ibv_cq_init_attr_ex *attr)
{
    struct ibv_cq_ex *queue =
        (struct ibv_cq_ex *)plain_verbs.create_cq(context, (int)attr->cqe, NULL, attr->channel, 0);

    queue->start_poll = start_poll;
    queue->end_poll = end_poll;
    queue->read_byte_len = read_length;
    queue->read_completion_ts = read_stamp;
    return queue;
}

/* The last device has none. */
static struct ibv_context *open_with_stamps(struct ibv_device *device)
{
    struct ibv_context *context = plain_verbs.open_device(device);

    if (device != &mesh.devices[ENDS - 1]->device) {
        fake_context_of(context)->verbs.query_device_ex = query_stamps;
        fake_context_of(context)->verbs.create_cq_ex = create_stamped_cq;
    }
    return context;
}

static void time_stamps_take_a_busy_cpu_out_of_the_figure(void **state)
{
    (void)state;
    mesh_of(&fake_mlx5_ib);
    fake_verbs.open_device = open_with_stamps;
    FOR_EACH_IN_ARRAY (end, mesh.ends)
        end->request.spec.iterations = 5;
    run_mesh();
    assert_all_answered();
    assert_true(mesh.ends[0].address.stamped && !mesh.ends[2].address.stamped);
    assert_in_range(mesh.ends[0].row[1].p50_ns, 1, HELD_UP_MS * NS_PER_MS / 10);
    assert_in_range(mesh.ends[1].row[0].p50_ns, 1, HELD_UP_MS * NS_PER_MS / 10);
}

static void pull_a_cable(void)
{
    fake_raise(mesh.devices[2], IBV_EVENT_PORT_ERR);
}

static void a_port_that_goes_down_ends_only_its_own_prober(void **state)
{
    (void)state;
    mesh_of(&fake_mlx5_roce);
    mesh.meanwhile = pull_a_cable;
    mesh.settings.soak = true;
    run_mesh();
    assert_int_equal(mesh.ends[2].status, -ENETDOWN);
    assert_int_equal(mesh.ends[2].probe.error.cause, CAUSE_PORT_DOWN);
    assert_int_equal(mesh.ends[0].status, 0);
    assert_false(mesh.ends[0].probes.items->lost);
    assert_int_equal(mesh.devices[0]->seen.qps, MESH_FLOWS);
}

static int stranger;

/* A probe with the wrong token; a right one, which seems to be from a peer; one from no peer. */
static void probe_as_a_stranger(void)
{
    const uint32_t probes[][8] = {{TOKEN + 1, 0, 0, 0, 1, 0, 0, 1U << 16},
                                  {TOKEN, 0, 0, 0, 1, 0, 999, 1U << 16},
                                  {TOKEN, 0, 0, 0, ENDS, 0, 0, 1U << 16}};
    const struct sockaddr_in to = {.sin_family = AF_INET,
                                   .sin_port = htons((uint16_t)mesh.ends[0].address.peer.number),
                                   .sin_addr = {htonl(INADDR_LOOPBACK)}};

    FOR_EACH_IN_ARRAY (probe, probes)
        sendto(stranger, *probe, sizeof(*probe), 0, (const struct sockaddr *)&to, sizeof(to));
    sendto(stranger, "x", 1, 0, (const struct sockaddr *)&to, sizeof(to));
}

static void udp_answers_its_peers_and_nobody_else(void **state)
{
    char byte;

    (void)state;
    mesh_of(NULL);
    stranger = socket(AF_INET, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    mesh.meanwhile = probe_as_a_stranger;
    run_mesh();
    assert_all_answered();
    assert_true(mesh.ends[0].row[1].p50_ns > 0);
    assert_int_equal(mesh.ends[0].address.neighbours.prefix_length, 8);
    assert_true(mesh.ends[0].address.neighbours.limit > 0);
    assert_int_equal(recv(stranger, &byte, 1, 0), -1);
    assert_int_equal(errno, EAGAIN);
    close(stranger);
}

static void a_datagram_over_the_mtu_is_skipped(void **state)
{
    (void)state;
    mesh_of(&fake_mlx5_ib);
    FOR_EACH_IN_ARRAY (end, mesh.ends)
        end->request.spec.size_bytes = 4097;
    run_mesh();
    assert_true(mesh.ends[0].probe.error.unsupported);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_adapter_runs_it_or_names_another_test),
        cmocka_unit_test(receives_stay_posted_for_more_probes_than_the_queue_holds),
        cmocka_unit_test(a_peer_that_does_not_resolve_holds_up_no_other),
        cmocka_unit_test(time_stamps_take_a_busy_cpu_out_of_the_figure),
        cmocka_unit_test(a_port_that_goes_down_ends_only_its_own_prober),
        cmocka_unit_test(udp_answers_its_peers_and_nobody_else),
        cmocka_unit_test(a_datagram_over_the_mtu_is_skipped),
    };

    return cmocka_run_group_tests(tests, NULL, forget);
}
