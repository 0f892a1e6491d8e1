/* The agent's program files on this host, and which of them a host is to run. */
#ifndef RUNNER_HOSTS_LAUNCH_AGENTS_H
#define RUNNER_HOSTS_LAUNCH_AGENTS_H

#include "core/base/error.h"
#include "core/base/text.h"

struct agent_image {
    const char *path;
    const unsigned char *bytes; /* NULL until it is read, and for one that only the hosts have */
    size_t length;
    char sha256[65];
    const char *machine; /* as `uname -m` says it; NULL where that is not known */
};

struct agents {
    struct agent_image native; /* built with uetdiag, or named by --agent; this host runs it */
    struct LIST_OF(struct agent_image) portable; /* from `make agents`, one for each machine */
};

/* The native one is `named` (--agent), or the one beside this program, or the one on PATH. */
int agents_find(struct arena *arena, const char *named, struct agents *agents, struct error *error);

/* For a run that may copy them. --agent leaves no choice, so the portable ones are then left out.
 */
int agents_read(struct arena *arena, const char *named, struct agents *agents, struct error *error);

/* What `uname -m` says on the machines whose programs can be told apart. */
struct text_list agents_known_machines(struct arena *arena);

/* Prefers a portable one, which asks less of the host. NULL where none can run there. */
const struct agent_image *agents_choose(const struct agents *agents, const char *machine);

#endif
