/* Facts about the machine and the login: identity, modules, limits, environment, kernel log. */
#ifndef CORE_MODEL_FACTS_HOST_H
#define CORE_MODEL_FACTS_HOST_H

#include "core/base/codec.h"
#include "core/model/search.h"

/* A counter, or the reason why it could not be read: `N/A (no PMA)` is FACT_NOT_SUPPORTED. */
struct counter {
    const char *name;
    struct fact_u64 value;
};

struct counter_list LIST_OF(struct counter);
struct fact_counters FACT_OF(struct counter_list);

/* An environment variable, a module parameter, or a program and its path. */
struct named_text {
    const char *name;
    const char *value; /* NULL only for a variable that is no known setting */
};

struct named_text_list LIST_OF(struct named_text);
struct fact_named_texts FACT_OF(struct named_text_list);

const char *named_text_value(const struct named_text_list *list, const char *name); /* or NULL */

struct identity {
    bool from_sysroot;
    uint64_t collected_unix_ms; /* 0 for a copied tree that does not tell its time */
    struct fact_u64 uptime_ms;  /* on the kernel log's clock */
    struct fact_text hostname;
    struct fact_text boot_id;
    struct fact_text kernel_release; /* "6.1.0-18-amd64" */
    struct fact_text kernel_version; /* "#1 SMP PREEMPT_RT ..." */
    struct fact_text machine;        /* "x86_64" */
    struct fact_text os_id;          /* os-release's ID and ID_LIKE: "rocky rhel centos fedora" */
    struct fact_text os_name;        /* its PRETTY_NAME */
    struct fact_text maker;          /* of the machine, as are the next two; from DMI */
    struct fact_text product;
    struct fact_text serial;
    bool kubernetes_node; /* a kubelet runs here */
    struct fact_bool in_container;
    struct fact_text cpus;       /* those that the agent may use, as "0-3,8" */
    struct fact_u64 cpu_count;   /* how many that is */
    struct fact_text numa_nodes; /* online ones, as "0-1" */
    struct fact_texts governors; /* each one in use, once; FACT_NOT_THERE without cpufreq */
    struct fact_u64 uid;         /* effective, of the agent */
    struct fact_text user;
    struct fact_u64 capabilities; /* effective: bit CAP_* */
};

/* There is one for every RDMA, RDMA Ethernet and GPU peer-memory module that uetdiag knows. */
struct kernel_module {
    const char *name;           /* with underscores */
    struct fact_bool installed; /* for the running kernel; unknown without its module index */
    struct fact_bool loaded;    /* true for a built-in too */
    bool built_in;
    const char *path;       /* of the installed file, or NULL */
    const char *version;    /* of the loaded module, or NULL: in-tree drivers have none */
    const char *srcversion; /* likewise */
    bool out_of_tree;
    struct text_list other_kernels;    /* when not installed: releases that do have it */
    struct named_text_list parameters; /* the few that checks need, such as erdma's */
};

struct kernel_module_list LIST_OF(struct kernel_module);

#define MEMLOCK_UNLIMITED UINT64_MAX

struct process_limits {
    const char *name; /* of the program; "login" for the agent itself */
    uint32_t pid;
    struct fact_u64 memlock_bytes; /* the soft limit */
    struct fact_u64 memlock_hard_bytes;
    struct fact_u64 uid;
    struct fact_bool ipc_lock; /* holds CAP_IPC_LOCK, so that the limit does not bind it */
    /* Of --pid: the facts are of a network namespace of its own; or why that was not entered. */
    struct fact_bool own_network;
};

struct process_limits_list LIST_OF(struct process_limits);

/* A file from which a library takes the variables that the environment does not set. */
struct job_file {
    const char *path;
    struct named_text_list variables;
};

struct job_file_list LIST_OF(struct job_file);

struct host_settings {
    struct text_list slingshot; /* "cxi0": NICs that libfabric reaches without verbs */
    bool has_libfabric;         /* where the agent would find it */
    struct fact_bool cm_node;   /* /dev/infiniband/rdma_cm exists */
    struct fact_u64 cma_total_kib;
    struct fact_u64 cma_free_kib;

    /* Read only on a host with a GPU. */
    struct fact_u64 numa_balancing;
    struct fact_bool nvidia_is_open; /* the flavour of its kernel module that has dma-buf */
    bool data_direct;                /* a ConnectX-8 has a second, direct function for DMA */
};

struct log_line {
    uint64_t sequence; /* 0 in a text capture */
    int64_t uptime_us; /* -1 where a capture has no such time */
    uint8_t level;     /* 0 (emergency) to 7; 6 where a capture does not tell */
    const char *text;
};

struct log_line_list LIST_OF(struct log_line);

/* The module that the line says could not be loaded or found, and that uses RDMA; or NULL. */
const char *log_line_missing_module(struct arena *arena, const struct log_line *line);

/* The kernel's own lines on RDMA, network, PCI and IOMMU matters, oldest first. */
struct kernel_log {
    struct log_line_list lines;
    uint64_t next_sequence; /* as a later request's `log_from_sequence`, gives only new lines */
    int64_t newest_us;      /* of any line, kept or not: stands in for a capture's uptime; or -1 */
    uint64_t dropped;       /* older relevant lines left out to bound the size */
    bool overrun;           /* the kernel overwrote records while they were read */
};

struct fact_kernel_log FACT_OF(struct kernel_log);

enum run_outcome {
    RUN_EXITED,      /* `status` is the exit code */
    RUN_SIGNALLED,   /* `status` is the signal */
    RUN_TIMED_OUT,   /* `status` is the limit in seconds */
    RUN_REFUSED,     /* others can write to it: see `reason` */
    RUN_NOT_STARTED, /* see `reason` */
    RUN_OUTCOME_COUNT
};

/* A site check, or dtest. */
struct program_run {
    const char *name;
    const char *path;
    enum run_outcome outcome;
    int32_t status;
    const char *reason; /* or NULL */
    const char *output; /* stdout, or NULL */
    const char *errors; /* stderr, or NULL */
    bool truncated;
};

struct program_run_list LIST_OF(struct program_run);
struct fact_program_runs FACT_OF(struct program_run_list);

struct dapl_version {
    struct fact_text library; /* the provider library's path */
    struct fact_text config;  /* dat.conf's path */
    struct text_list entries; /* its lines, without comments */
};

struct dapl {
    struct dapl_version v1;
    struct dapl_version v2;
    struct fact_program_runs dtest; /* named for its dat.conf entry; none if no entry fits */
};

/* The netdev under a UET device. */
struct uet_link {
    const char *netdev;
    struct fact_u64 xdp_program; /* its id, or 0 for none */
    struct fact_u64 rx_queues;
};

struct uet_link_list LIST_OF(struct uet_link);

/* What uprot's user-space stack needs of a host. Read only where there is a UET device. */
struct uet_facts {
    struct fact_text provider;        /* path of libuprot-rdmav*.so; sought when it is not in use */
    bool provider_on_path;            /* in a directory of LD_LIBRARY_PATH */
    const char *provider_error;       /* why that one cannot be loaded, or NULL */
    const char *bin_dir;              /* as it was asked for, or NULL */
    struct fact_named_texts programs; /* those found, with their paths */
    struct fact_texts running;        /* test programs: "ibv_ru_rma[4242]" */
    struct fact_bool port_taken;      /* something listens on the test programs' TCP port */
    struct fact_bool ipv6;
    struct uet_link_list links;
};

#endif
