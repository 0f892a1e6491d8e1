/* The conversation with one host's agent: start-up, requests, heartbeat, and how it was lost. */
#ifndef RUNNER_HOSTS_LINK_H
#define RUNNER_HOSTS_LINK_H

#include "core/model/protocol.h"
#include "runner/hosts/launch/launcher.h"
#include "runner/hosts/suspects.h"

struct link;

/* The reply lasts only until this returns. */
typedef void reply_handler(void *owner, enum operation op, const struct reply *reply);

/* Whatever goes wrong, now or later, is written to host->failure, in the arena. */
struct link *link_open(struct loop *loop, struct arena *arena, struct host *host,
                       const struct target *target, const struct launch_context *context);

/*
 * May be called before the login is done. The handler is called exactly once, from the event loop:
 * with an error at STAGE_AGENT if the host is lost. The request's id is filled in here.
 */
void link_request(struct link *link, struct request request, reply_handler *handler, void *owner);

/* For an owner that leaves: the replies that it still awaits are dropped. */
void link_disown(struct link *link, const void *owner);

/* Logs in again, to a host that was lost and has no request open. */
void link_reopen(struct link *link);

/* Gives the host up, for a reason that the caller has found. That does not blame it. */
void link_abandon(struct link *link, enum cause cause, const char *summary, const char *fix);
void link_distrust(struct link *link, const char *reason); /* for a reply that makes no sense */

/* Drops the requests that are open, and asks the agent to leave. */
void link_hang_up(struct link *link);
bool link_is_closed(const struct link *link);
const struct contact *link_contact(const struct link *link);
void link_free(struct link *link);

#endif
