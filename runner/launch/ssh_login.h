/* One blocking libssh login: connect, verify the host, authenticate. Safe in a thread. */
#ifndef RUNNER_LAUNCH_SSH_LOGIN_H
#define RUNNER_LAUNCH_SSH_LOGIN_H

#include "core/report.h"

#include <libssh/callbacks.h>
#include <libssh/libssh.h>

struct ssh_login {
    struct arena arena; /* holds every string here */
    const char *name;
    const char *user; /* or NULL */
    uint16_t port;    /* or 0 */
    ssh_key key;      /* or NULL, for ssh-agent and the configured keys */
    bool accept_new;

    ssh_session session;
    struct ssh_callbacks_struct callbacks;
    const char *ssh_command; /* "ssh -p 22 ops@n1", for advice */
    const char *address;     /* NULL behind a proxy */
    struct host_failure failure;
};

/* On failure, `failure` says which step it was and what to do. */
bool ssh_login_run(struct ssh_login *login);

/* Always returns false. */
bool ssh_login_fail(struct ssh_login *login, const char *evidence, const char *fix,
                    const char *summary_format, ...) PRINTF_LIKE(4, 5);

/* A string option of the session, or NULL. */
const char *ssh_login_option(struct ssh_login *login, enum ssh_options_e option);

/* Refuses a changed or revoked key, and an unknown one unless `accept_new`. */
bool ssh_verify_host(struct ssh_login *login);

/* Reads --key-file and its certificate, asking for a passphrase only on a terminal. */
int ssh_read_key(const char *path, ssh_key *key, struct error *error);

#endif
