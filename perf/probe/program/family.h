/* What tells one family of outside programs from another. Everything here is pure. */
#ifndef PERF_PROBE_PROGRAM_FAMILY_H
#define PERF_PROBE_PROGRAM_FAMILY_H

#include "core/model/result.h"

#define PROGRAM_TCP_PORT 18515 /* both families' default */

enum sign {
    SIGN_FAULT,   /* explains a run that has failed; at STAGE_VERIFY it also fails one */
    SIGN_PEER,    /* the other end went away, and knows more */
    SIGN_REFUSED, /* the server was not there, or not yet */
    SIGN_UNABLE,  /* the device cannot do the test */
    SIGN_RESEND,  /* counted */
    SIGN_NOISE,   /* left out of the log */
};

/* A fix as a table holds it: a sentence or NULL, and perhaps a command for that host. */
struct advice {
    const char *text;
    enum privilege privilege;
    const char *command[7]; /* ends with NULL */
};

/* A kind of line. Where a run has printed several kinds, the earliest row of the table counts. */
struct log_pattern {
    /* The line holds both. The second may be NULL, or with a leading * a glob for the whole line.
     */
    const char *fragments[2];
    enum sign sign;
    enum stage stage;
    enum cause cause;
    const char *meaning;
    struct advice advice;
};

/* What the result lines have said so far. */
struct figures {
    uint64_t size_bytes;               /* 0 where the program does not repeat it */
    const struct result_row *next_row; /* what a header has said of the numbers below it */
    struct measurement measurement;
    char version[32];
};

/* What the programs make of one request. */
struct conduct {
    const char *obstacle; /* why they cannot run it, or NULL */
    bool listens_by_cm;   /* which /proc/net/tcp does not show */
    const char
        *source_option;  /* gives the client its address, where routes would choose; or NULL */
    uint32_t qps;        /* 0 where it is not known */
    bool unacknowledged; /* an end may receive nothing in a healthy run */
};

struct family {
    const struct log_pattern *patterns;
    size_t pattern_count;
    uint16_t port_choices;    /* how many TCP ports it may use, from PROGRAM_TCP_PORT on */
    const char *version_flag; /* where both ends need one version; else NULL */
    const char *install_hint;
    bool flushes_rarely; /* on a pipe, its last lines would die with it */

    const char *(*program)(enum test test);
    struct conduct (*conduct)(const struct probe_request *request);

    /* Appends what both ends are given, before --engine-args and the server's address. */
    void (*add_arguments)(struct arena *arena, const struct probe_request *request, uint16_t port,
                          struct text_list *words);

    void (*read_line)(const char *line, struct figures *figures);
};

extern const struct family ru_family, perftest_family;

#define LIBRARY_FIX "name the libraries that it was built with: --env LD_LIBRARY_PATH=DIR"
#define BY_HAND_FIX "run the command in its log by hand on that host"

/* For the tables. */
/* clang-format off */
#define FAULT(stage, cause, meaning, fix, ...) \
    {{__VA_ARGS__}, SIGN_FAULT, STAGE_##stage, CAUSE_##cause, meaning, {.text = fix}}
#define FAULT_WITH(stage, cause, meaning, advice, ...) \
    {{__VA_ARGS__}, SIGN_FAULT, STAGE_##stage, CAUSE_##cause, meaning, advice}
#define AND_RUN(text, privilege, ...) {text, privilege, {__VA_ARGS__}}
#define SIGN(sign, stage, meaning, fix, ...) \
    {{__VA_ARGS__}, SIGN_##sign, STAGE_##stage, CAUSE_NONE, meaning, {.text = fix}}

/* Rows that both tables have: what the loader, getopt and a TCP exchange say. */
#define BAD_LIBRARY(...) FAULT(OPEN, PROGRAM_UNUSABLE, \
    "a library of its is missing or of another version", LIBRARY_FIX, __VA_ARGS__)
#define BAD_ARGUMENT(...) FAULT(PREPARE, PROGRAM_UNUSABLE, "it refuses an argument", \
    "correct --engine-args; an older build may lack the option", __VA_ARGS__)
#define DEVICE_UNSEEN(...) FAULT(OPEN, PROVIDER_MISSING, \
    "the kernel has the device, and the program's libibverbs has no provider for it", \
    LIBRARY_FIX, __VA_ARGS__)
#define DEVICE_CLOSED(...) FAULT(OPEN, PROGRAM_UNUSABLE, "it cannot open the device", \
    "check the permissions of /dev/infiniband, or add --sudo", __VA_ARGS__)
#define NO_REGION(...) FAULT(PREPARE, PROGRAM_UNUSABLE, "it cannot register its buffer", \
    "raise the limit on locked memory on that host, or lower -s", __VA_ARGS__)
#define NO_LISTENER(...) FAULT_WITH(PREPARE, PROGRAM_UNUSABLE, \
    "its TCP port is taken, or the kernel lacks the address family", \
    AND_RUN("look for ipv6.disable in /proc/cmdline, and for the port's holder with:", \
            AS_ROOT, "ss", "-ltnp"), \
    __VA_ARGS__)
#define NO_SERVER(...) SIGN(REFUSED, CONNECT, \
    "the server listens, so a firewall or a route keeps the client from it", NULL, __VA_ARGS__)
#define PEER_LEFT(...) SIGN(PEER, CONNECT, "the other end closed the connection", NULL, __VA_ARGS__)
#define BAD_COMPLETION(...) FAULT(RUN, NONE, NULL, NULL, __VA_ARGS__)

#define START_UP_PATTERNS \
    BAD_LIBRARY("error while loading shared libraries"), \
    BAD_LIBRARY("symbol lookup error"), \
    BAD_LIBRARY("not found (required by"), \
    BAD_ARGUMENT("unrecognized option"), \
    BAD_ARGUMENT("invalid option"), \
    BAD_ARGUMENT("requires an argument"), \
    DEVICE_UNSEEN("No IB devices found"), \
    DEVICE_UNSEEN("IB device ", " not found"), \
    DEVICE_CLOSED("Couldn't get context for"), \
    NO_LISTENER("Couldn't listen to port")
/* clang-format on */

#endif
