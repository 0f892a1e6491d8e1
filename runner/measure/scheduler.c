#include "runner/measure/scheduler.h"

#include "core/report/selection.h"
#include "runner/hosts/fleet.h"
#include "runner/measure/exchange.h"

#include <stdlib.h>
#include <sys/param.h>
#include <sys/queue.h>

/* Hosts with one boot id share their CPUs: containers, or network namespaces. */
struct machine {
    const char *boot_id;
    uint64_t cpus;
    uint64_t pollers;
    uint64_t ends_wanted; /* while scheduler_shortage() counts */
};

/* The ports of one card share its PCIe link, and often its engine, so their flows would collide. */
struct card {
    bool busy;
    uint64_t claimed_in_pass; /* by a job that waits, which later ones must not overtake */
};

/* An endpoint, and the workers that drive it. */
struct port_slot {
    SLIST_ENTRY(port_slot) next;
    const struct endpoint *endpoint;
    struct text_list workers; /* one for each flow that it has carried at once */
    size_t workers_taken;     /* by flows that are to run together */
    struct link *link;
    struct machine *machine;
    size_t card_number; /* as in a port_view; 0 for an endpoint that is no port */
    struct card *card;
};

SLIST_HEAD(port_slot_list, port_slot);

struct job {
    TAILQ_ENTRY(job) next;
    struct scheduler *scheduler;
    struct port_slot *slots[END_COUNT];
    struct exchange exchange;
    bool connecting; /* others wait for it */
};

TAILQ_HEAD(job_queue, job);

struct scheduler {
    struct arena arena;
    struct loop *loop;
    struct fleet *fleet;
    struct report *report;
    uint32_t most_at_once;
    struct port_slot_list *slots; /* for each host */
    struct LIST_OF(struct machine *) machines;
    struct job_queue waiting;
    struct job_queue running;
    size_t running_count;
    size_t unfinished;
    size_t connecting;
    uint64_t pass;
    bool changed; /* since the last pass */
};

struct scheduler *scheduler_new(struct loop *loop, struct fleet *fleet, struct report *report,
                                uint32_t most_at_once)
{
    struct arena arena = {0};
    struct scheduler *scheduler = ARENA_NEW(&arena, struct scheduler);

    *scheduler = (struct scheduler){.arena = arena,
                                    .loop = loop,
                                    .fleet = fleet,
                                    .report = report,
                                    .most_at_once = most_at_once};
    scheduler->slots = ARENA_ARRAY(&scheduler->arena, struct port_slot_list, report->hosts.count);
    TAILQ_INIT(&scheduler->waiting);
    TAILQ_INIT(&scheduler->running);
    return scheduler;
}

static void free_job(struct job *job)
{
    exchange_release(&job->exchange);
    free(job);
}

void scheduler_free(struct scheduler *scheduler)
{
    struct arena arena = scheduler->arena;

    TAILQ_CONCAT(&scheduler->waiting, &scheduler->running, next);
    for (struct job *job = TAILQ_FIRST(&scheduler->waiting), *later; job; job = later) {
        later = TAILQ_NEXT(job, next);
        free_job(job);
    }
    arena_free(&arena);
}

static struct machine *machine_of(struct scheduler *scheduler, const struct host *host)
{
    const struct identity *identity = host->facts ? &host->facts->identity : NULL;
    const char *boot_id = identity && KNOWN(identity->boot_id) ? identity->boot_id.value : NULL;

    FOR_EACH (machine, &scheduler->machines) {
        if (boot_id && text_equal((*machine)->boot_id, boot_id))
            return *machine;
    }
    struct machine *machine = ARENA_NEW(&scheduler->arena, struct machine);
    machine->boot_id = boot_id;
    machine->cpus = identity && KNOWN(identity->cpu_count) ? identity->cpu_count.value : 1;
    *LIST_ADD(&scheduler->arena, &scheduler->machines) = machine;
    return machine;
}

static size_t card_number_of(const struct host *host, const struct endpoint *endpoint)
{
    if (!endpoint->device)
        return 0;
    struct arena scratch = {0};
    const struct port_view_list ports = select_ports(&scratch, &(struct criteria){0}, host);
    const struct port_view *view =
        LIST_FIND(&ports, subject, endpoint_port_label(&scratch, endpoint));
    const size_t number = view ? view->card : 0;

    arena_free(&scratch);
    return number;
}

static struct card *card_of(struct scheduler *scheduler, size_t host, size_t number)
{
    struct port_slot *slot = SLIST_FIRST(&scheduler->slots[host]);

    while (slot && slot->card_number != number)
        slot = SLIST_NEXT(slot, next);
    return slot && number ? slot->card : ARENA_NEW(&scheduler->arena, struct card);
}

static struct port_slot *slot_of(struct scheduler *scheduler, const struct endpoint *endpoint)
{
    const size_t index = report_host_index(scheduler->report, endpoint->host);
    struct arena *arena = &scheduler->arena;
    struct port_slot *slot = SLIST_FIRST(&scheduler->slots[index]);

    while (slot && !endpoint_same(slot->endpoint, endpoint))
        slot = SLIST_NEXT(slot, next);
    if (slot)
        return slot;
    slot = ARENA_NEW(arena, struct port_slot);
    slot->endpoint = arena_copy(arena, endpoint, sizeof(*endpoint));
    slot->link = fleet_link(scheduler->fleet, index);
    slot->machine = machine_of(scheduler, &scheduler->report->hosts.items[index]);
    slot->card_number = card_number_of(&scheduler->report->hosts.items[index], endpoint);
    slot->card = card_of(scheduler, index, slot->card_number);
    SLIST_INSERT_HEAD(&scheduler->slots[index], slot, next);
    return slot;
}

static const char *worker_of(struct scheduler *scheduler, struct port_slot *slot, size_t index)
{
    const struct endpoint *endpoint = slot->endpoint;

    while (slot->workers.count <= index)
        text_list_add(&scheduler->arena, &slot->workers, "%s/%u#%zu", endpoint->device ?: "ip",
                      endpoint->port, slot->workers.count);
    return slot->workers.items[index];
}

/* The two ends of a call take turns, so on one machine they share a CPU. */
static bool takes_cpu(const struct job *job, size_t end)
{
    const struct flow *flow = &job->exchange.flow;

    return !flow->sleeps && !(flow->calls && end == END_TO &&
                              job->slots[END_FROM]->machine == job->slots[END_TO]->machine);
}

static void occupy(struct job *job, bool busy)
{
    for (size_t i = 0; i < job->exchange.end_count; i++) {
        struct port_slot *slot = job->slots[i];

        slot->card->busy = busy;
        if (takes_cpu(job, i))
            slot->machine->pollers += busy ? 1 : UINT64_MAX;
    }
}

static void leave_barrier(struct exchange *exchange)
{
    struct job *job = exchange->owner;

    job->scheduler->connecting -= job->connecting;
    job->connecting = false;
}

static void job_ended(struct exchange *exchange)
{
    struct job *job = exchange->owner;
    struct scheduler *scheduler = job->scheduler;

    leave_barrier(exchange);
    occupy(job, false);
    TAILQ_REMOVE(&scheduler->running, job, next);
    scheduler->running_count--;
    scheduler->unfinished--;
    scheduler->changed = true;
    exchange->flow.done(&exchange->flow, &exchange->outcome);
    free_job(job);
}

static struct job *add_job(struct scheduler *scheduler, const struct flow *flow)
{
    struct job *job = calloc(1, sizeof(*job));

    if (!job)
        out_of_memory();
    job->scheduler = scheduler;
    job->exchange = (struct exchange){*flow, &scheduler->report->arena, job_ended, .owner = job};
    for (size_t i = 0; i < END_COUNT; i++) {
        const struct endpoint *end = i == END_FROM ? flow->from : flow->to;
        const struct endpoint whole_host = {.host = end->host};
        struct port_slot *slot = slot_of(scheduler, flow->takes_hosts ? &whole_host : end);

        job->slots[i] = slot;
        job->exchange.ends[i] = (struct exchange_end){
            &job->exchange, end, slot->link, .worker = worker_of(scheduler, slot, flow->worker)};
    }
    job->exchange.end_count = job->slots[END_FROM] == job->slots[END_TO] ? 1 : END_COUNT;
    TAILQ_INSERT_TAIL(&scheduler->waiting, job, next);
    scheduler->unfinished++;
    scheduler->changed = true;
    return job;
}

void scheduler_submit(struct scheduler *scheduler, const struct flow *flow)
{
    add_job(scheduler, flow);
}

/* An idle machine takes any one flow, or two ends that share its only CPU could never run. */
static bool has_cpus(const struct job *job, const struct machine *machine)
{
    uint64_t needed = 0;

    for (size_t i = 0; i < job->exchange.end_count; i++)
        needed += job->slots[i]->machine == machine && takes_cpu(job, i);
    /* Under --cpu, every poller of a machine would be on that one. */
    return job->exchange.flow.sleeps || !machine->pollers ||
           (!job->exchange.flow.spec.cpu.given && machine->pollers + needed <= machine->cpus);
}

static bool claim(struct job *job, uint64_t pass)
{
    bool free_to_start = true;

    for (size_t i = 0; i < job->exchange.end_count; i++) {
        const struct port_slot *slot = job->slots[i];

        if (slot->card->busy || slot->card->claimed_in_pass == pass ||
            !has_cpus(job, slot->machine))
            free_to_start = false;
    }
    for (size_t i = 0; i < job->exchange.end_count; i++)
        job->slots[i]->card->claimed_in_pass = pass;
    return free_to_start;
}

static void start(struct scheduler *scheduler, struct job *job)
{
    TAILQ_REMOVE(&scheduler->waiting, job, next);
    TAILQ_INSERT_TAIL(&scheduler->running, job, next);
    scheduler->running_count++;
    occupy(job, true);
    exchange_start(&job->exchange);
}

static void start_what_can(struct scheduler *scheduler)
{
    scheduler->changed = false;
    scheduler->pass++;
    for (struct job *job = TAILQ_FIRST(&scheduler->waiting), *later; job; job = later) {
        later = TAILQ_NEXT(job, next);
        if (scheduler->most_at_once && scheduler->running_count >= scheduler->most_at_once)
            return;
        if (claim(job, scheduler->pass))
            start(scheduler, job);
    }
}

void scheduler_wait(struct scheduler *scheduler, size_t unfinished)
{
    while (scheduler->unfinished > unfinished && !scheduler->report->interrupted) {
        if (scheduler->changed)
            start_what_can(scheduler);
        loop_turn(scheduler->loop, 0);
    }
}

static void reset_demand(struct scheduler *scheduler)
{
    for (size_t i = 0; i < scheduler->report->hosts.count; i++) {
        for (struct port_slot *slot = SLIST_FIRST(&scheduler->slots[i]); slot;
             slot = SLIST_NEXT(slot, next))
            slot->workers_taken = slot->machine->ends_wanted = 0;
    }
}

/* Workers stay for the run, so those of earlier tables count too. */
static void find_shortage(const struct port_slot_list *slots, struct shortage *shortage)
{
    size_t workers = 0;

    for (const struct port_slot *slot = SLIST_FIRST(slots); slot; slot = SLIST_NEXT(slot, next)) {
        workers += MAX(slot->workers_taken, slot->workers.count);
        if (workers > MOST_FLOWS_A_HOST)
            shortage->of_workers = slot->endpoint->host;
        if (slot->machine->ends_wanted > slot->machine->cpus && !shortage->of_cpus)
            shortage->of_cpus = slot->endpoint->host;
    }
}

struct shortage scheduler_shortage(struct scheduler *scheduler, const struct flow_list *flows)
{
    struct shortage shortage = {0};

    FOR_EACH (flow, flows) {
        const struct endpoint *ends[END_COUNT] = {flow->from, flow->to};
        const size_t end_count = endpoint_same(flow->from, flow->to) ? 1 : END_COUNT;

        for (size_t i = 0; i < end_count; i++) {
            struct port_slot *slot = slot_of(scheduler, ends[i]);

            slot->workers_taken++;
            slot->machine->ends_wanted++;
        }
    }
    for (size_t i = 0; i < scheduler->report->hosts.count; i++)
        find_shortage(&scheduler->slots[i], &shortage);
    reset_demand(scheduler);
    return shortage;
}

void scheduler_run_together(struct scheduler *scheduler, const struct flow_list *flows)
{
    const struct report *report = scheduler->report;

    scheduler_wait(scheduler, 0);
    if (report->interrupted)
        return;
    FOR_EACH (flow, flows) {
        struct job *job = add_job(scheduler, flow);

        for (size_t i = 0; i < job->exchange.end_count; i++)
            job->exchange.ends[i].worker =
                worker_of(scheduler, job->slots[i], job->slots[i]->workers_taken++);
        job->exchange.connected = leave_barrier;
        job->connecting = true;
        scheduler->connecting++;
        start(scheduler, job);
    }
    reset_demand(scheduler);
    while (scheduler->connecting > 0 && !report->interrupted)
        loop_turn(scheduler->loop, 0);
    if (report->interrupted)
        return;
    for (struct job *job = TAILQ_FIRST(&scheduler->running); job; job = TAILQ_NEXT(job, next))
        exchange_run(&job->exchange);
    scheduler_wait(scheduler, 0);
}
