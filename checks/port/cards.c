#include "checks/port/cards.h"

#include "checks/stack/adapters.h"

const char *device_model(const struct rdma_device *device)
{
    const char *const candidates[] = {device->board_id.value, device->hca_type.value,
                                      device->driver};

    FOR_EACH_IN_ARRAY (candidate, candidates) {
        if (*candidate && **candidate)
            return *candidate;
    }
    return "unknown";
}

bool is_pooled_function(const struct check_context *context, const struct rdma_device *device)
{
    const struct pci_function *function = facts_device_pci(context->facts, device);

    if (!function || !function->virtual_function)
        return false;
    FOR_EACH (other, context->devices) {
        const struct pci_function *sibling = facts_device_pci(context->facts, *other);

        if (sibling && !sibling->virtual_function && text_equal(sibling->parent, function->parent))
            return true;
    }
    return false;
}

static bool same_card(const struct rdma_device *a, const struct rdma_device *b)
{
    return a == b || same_pci_card(a->pci_address, b->pci_address);
}

struct card {
    const struct rdma_device *device;
    bool passes;
};

struct card_list LIST_OF(struct card);

static struct card *card_of(struct arena *arena, struct card_list *cards,
                            const struct rdma_device *device)
{
    FOR_EACH (card, cards) {
        if (same_card(card->device, device))
            return card;
    }
    struct card *card = LIST_ADD(arena, cards);
    card->device = device;
    return card;
}

struct census take_census(const struct check_context *context, const struct port_view *view,
                          port_test *test)
{
    struct arena scratch = {0};
    struct card_list cards = {0};
    struct census census = {0};

    FOR_EACH (other, context->ports) {
        const bool passes = test(context, other);

        if (is_pooled_function(context, other->device))
            census.passing += passes;
        else
            card_of(&scratch, &cards, other->device)->passes |= passes;
    }
    FOR_EACH (card, &cards) {
        const bool alike = text_equal(device_model(card->device), device_model(view->device));

        census.own_card_passes |= card->passes && same_card(card->device, view->device);
        census.alike += alike;
        census.alike_passing += alike && card->passes;
        census.passing += card->passes;
    }
    arena_free(&scratch);
    return census;
}

/* A port whose state could not be read may well be up. */
static bool may_be_up(const struct check_context *context, const struct port_view *view)
{
    (void)context;
    return port_is_up(view) || port_state(view->port) == PORT_UNKNOWN;
}

static bool waits_for_manager(const struct port_view *view)
{
    return port_state(view->port) == PORT_INIT || port_state(view->port) == PORT_ARMED;
}

static bool has_link(const struct check_context *context, const struct port_view *view)
{
    return may_be_up(context, view) || waits_for_manager(view);
}

const char *why_port_is_needed(const struct check_context *context, const struct port_view *view)
{
    /* An uncabled port stays a spare while the cabled one beside it waits for a subnet manager. */
    const struct census census =
        take_census(context, view, waits_for_manager(view) ? may_be_up : has_link);

    if (port_was_named(context, view))
        return "--device names it";
    if (text_list_has(&context->host->rail_ports, view->subject))
        return "the other hosts use its rail";
    if (census.passing == 0)
        return "no other port is usable";
    if (census.own_card_passes || 2 * census.alike_passing <= census.alike ||
        is_pooled_function(context, view->device))
        return NULL;
    return arena_printf(context->arena,
                        "its card has no live port, while %zu of the %zu cards of model %s have",
                        census.alike_passing, census.alike, device_model(view->device));
}
