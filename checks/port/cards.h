/* Telling a port that the host relies on from a spare, by what the other cards do. */
#ifndef CHECKS_PORT_CARDS_H
#define CHECKS_PORT_CARDS_H

#include "checks/ports.h"

typedef bool port_test(const struct check_context *context, const struct port_view *view);

/* How the selected cards fare on a test; a card passes when any port of it does. */
struct census {
    bool own_card_passes;
    size_t alike;         /* cards of this port's model, its own included */
    size_t alike_passing; /* of those */
    size_t passing;       /* cards of any model */
};

struct census take_census(const struct check_context *context, const struct port_view *view,
                          port_test *test);

/* The board id, or failing that the best that there is. Never NULL. */
const char *device_model(const struct rdma_device *device);

/* An SR-IOV function beside its own physical function: it waits for a guest or a pod. */
bool is_pooled_function(const struct check_context *context, const struct rdma_device *device);

/* Why the host cannot do without this port, which is not up; NULL for a spare. */
const char *why_port_is_needed(const struct check_context *context, const struct port_view *view);

#endif
