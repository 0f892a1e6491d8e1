/* Reads InfiniBand subnets. It sends only Get requests: nothing is set, and no counter is reset. */
#ifndef CHECKS_COLLECT_FABRIC_FABRIC_H
#define CHECKS_COLLECT_FABRIC_FABRIC_H

#include "core/model/control.h"
#include "core/model/subnet.h"

struct ib_answer collect_fabric(struct arena *arena, const struct ib_request *request,
                                struct control *control);

#endif
