/* A launcher gives a byte stream to one host, with an agent or a shell at its far end. */
#ifndef RUNNER_HOSTS_LAUNCH_LAUNCHER_H
#define RUNNER_HOSTS_LAUNCH_LAUNCHER_H

#include "core/base/spawn.h"
#include "core/base/wire.h"
#include "core/report/report.h"
#include "runner/cli/options.h"
#include "runner/hosts/launch/agents.h"
#include "runner/loop.h"

#define LOGIN_ADDRESSES_MARK "uetdiag-login " /* then $SSH_CONNECTION, as a line of the stream */
#define ALTERED_SUMMARY \
    "its connection to uetdiag was altered on the way, and nothing altered was run"
#define ALTERED_ADVICE "look for a proxy, a faulty link or an intruder between it and this host"

/* A program that a launcher runs on this host. */
struct command {
    struct text_list words;    /* the first is looked up on PATH */
    struct text_list settings; /* for its environment: NAME=VALUE to set, or NAME to unset */
};

struct pid_list LIST_OF(pid_t);

/* What all hosts of a run share. */
struct launch_context {
    const struct login_options *login;
    struct agents agents;
    struct arena *arena; /* lasts until the launcher is closed */
    struct loop *loop;
    const bool *interrupted;
    bool debug;

    /* Only where a host is not local. */
    const struct launcher *launcher;
    struct login_limiter *limiter;
    struct pid_list *released; /* asked to end, and not reaped yet */
    struct uploads *uploads;
    void *shared; /* the launcher's own */
};

struct stream {
    int fd;              /* a socket; whoever holds the stream closes both descriptors */
    int log_fd;          /* the far end's stderr */
    struct fix check;    /* a command that tries the same way in, for advice; or empty */
    const char *address; /* that it reached, by the time of the hello: "" or NULL if unknown */
    const char *proxy;   /* the command in between, by the hello or the end; likewise */
    pid_t pid;           /* of the program behind it, if that runs here */
    struct seal *seal;   /* where others may be on the path; the log then comes on the stream */
    void *state;
};

enum outlook {
    OUTLOOK_FINAL,
    OUTLOOK_RETRY /* the server may just have been busy */
};

/* Only `start` is required. */
struct launcher {
    bool gives_shell; /* /bin/sh reads the stream, and bootstrap.h turns it into the agent */
    bool paced;       /* each start is a login, and waits its turn at the login limiter */

    /* Once, before any start. It may prompt, or turn the loop. */
    int (*open)(struct launch_context *context, const struct target_list *targets,
                struct error *error);

    /* Never waits for the network: a login that fails closes the stream. */
    int (*start)(const struct launch_context *context, const struct target *target,
                 struct stream *stream, struct error *error);

    /* Improves on the failure of a stream that ended early, whose evidence is its last words. */
    enum outlook (*explain)(const struct stream *stream, struct arena *arena,
                            struct host_failure *failure);

    /* After the descriptors are closed. */
    void (*release)(const struct launch_context *context, const struct stream *stream);

    /* Once, after every release; also when `open` has failed. */
    void (*close)(struct launch_context *context);
};

/* What a program prints, passed on line by line. */
struct line_reader {
    struct wire wire;
    struct watch *watch; /* calls line_reader_read(); its descriptor becomes -1 at the end */
    void (*take)(void *owner, char *line);
    void *owner;
};

extern const struct launcher local_launcher, libssh_launcher, ssh_launcher, batch_launcher,
    exec_launcher;

void line_reader_read(void *line_reader, short events);

/* Leaves `to` as it is where `from` holds no failure. */
void launch_copy_failure(struct arena *arena, const struct host_failure *from,
                         struct host_failure *to);

/* Makes both ends of a stream. The near end does not block. */
int stream_pair(struct stream *near, struct stream *far, struct error *error);
void stream_close(struct stream *stream);

/* Appends each of the words that spaces separate. */
void command_add(struct arena *arena, struct command *command, const char *words);

/* Fails, naming the launcher that needs it, where the program is not on PATH. */
int process_require(const struct launch_context *context, const char *program, struct error *error);

/* Its stdin and stdout are the stream, and its stderr the stream's log. Safe in a thread. */
int process_spawn(const struct spawn_request *request, struct stream *stream);

/* The same. It sees no Ctrl-C, which would look like a lost host, and ends with this thread. */
int process_start(const struct command *command, struct stream *stream, struct error *error);

/* Turns the loop until it has ended, or until then. */
void process_await(pid_t pid, struct loop *loop, uint64_t deadline_ms);

/* For a launcher with one program a host. A later start, or the close, reaps a released one. */
int process_start_stream(const struct launch_context *context, const struct command *command,
                         struct stream *stream, struct error *error);
void process_release_stream(const struct launch_context *context, const struct stream *stream);

/* Asks libssh's one question for a passphrase, if any, ahead of any login and of a screen. */
int libssh_unlock_key(const struct login_options *options, const struct target_list *targets,
                      struct error *error);

/* Whether a login may still be stuck in a thread, so that library destructors must not run. */
bool libssh_logins_remain(void);

#endif
