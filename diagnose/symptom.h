/*
 * What a reader of evidence gives the diagnosis. A reader says what failed, what passed, and what
 * it left untested. It never blames, folds or waives, and it makes no finding.
 */
#ifndef DIAGNOSE_SYMPTOM_H
#define DIAGNOSE_SYMPTOM_H

#include "diagnose/blame.h"
#include "diagnose/causes.h"

/* A host, or a part of it. */
struct site {
    const char *host;
    const char *subject;         /* as a check names it: a port, a netdev, a process...; or NULL */
    const struct endpoint *nic;  /* the port that traffic used, or NULL */
    const struct endpoint *peer; /* and one that the traffic went to, or NULL */
};

/* Something that was sent from one port to another. */
struct traffic {
    const struct endpoint *from;
    const struct endpoint *to;
    struct cell *cell; /* where it was measured, or NULL */
};

/* One step of a fix whose place is not known yet. */
struct advice {
    enum {
        ADVICE_SENTENCE,
        ADVICE_COMMAND, /* typed on each host that is blamed */
        ADVICE_ROOT_COMMAND,
        ADVICE_UETDIAG /* its arguments; it is aimed at the hosts of the first traffic */
    } kind;
    const char *text; /* may hold {host}, {device}, {port}, {netdev} and {peer} */
};

struct site_list LIST_OF(struct site);
struct traffic_list LIST_OF(struct traffic);
struct advice_list LIST_OF(struct advice);

/* The words about a symptom or a fault. */
struct account {
    const char *summary;
    struct text_list evidence;
    struct detail_list details;
    struct advice_list advice;
    struct fix fix; /* follows the advice */
};

/* The other pairs that took the test which a symptom failed. Blame is placed by these. */
struct witnesses {
    struct traffic_list passed;
    struct traffic_list doubtful; /* they failed a quick try, and were not looked into */
};

struct diagnosis;
struct fault;
struct symptom;
struct fault_list LIST_OF(struct fault *);

/* What only a symptom's reader can tell. Either may be NULL. */
struct symptom_type {
    /* Words a fault once it is placed. By default its symptoms' own accounts are merged. */
    struct account (*describe)(const struct diagnosis *diagnosis, const struct fault *fault);
    /* Where figures decide whether `root` accounts for the symptom, and not its cause alone. */
    bool (*follows_from)(const struct symptom *symptom, const struct symptom *root);
};

struct symptom {
    enum cause cause;
    enum result result; /* FAIL or INFO */
    const char *check;  /* by which a waiver may name it, or NULL */
    const char *step;   /* of the ladder, where it failed one; or NULL */
    const char *test;   /* what --retest has to see pass, where no row, step or cell is; or NULL */
    const char *kind;   /* those of one cause, result and kind are placed together */
    const struct symptom_type *type;
    const void *evidence; /* for the type's functions */

    /* Where. With neither a site nor a place, it is placed by its one traffic and the witnesses. */
    struct site site;          /* the evidence names this host by itself */
    bool either_host;          /* or as well another that has the same symptom */
    const struct place *place; /* from blame_paths(), by a reader that needed it sooner */
    struct traffic_list traffic;
    const struct witnesses *witnesses;

    unsigned int stages;          /* AT() the stage where its traffic stopped, or 0 */
    bool fails_cells;             /* those of its traffic take its result */
    bool corroborates;            /* it joins any fault that is already on a host of its */
    struct fault_list supersedes; /* placed before, for want of its evidence; they follow from it */
    struct account account;
    struct text_list as_consequence; /* what it adds to the evidence of a fault that explains it */
    struct check_row *row;           /* that is waived along with it, or NULL */
    const struct criteria *criteria; /* a scenario's test has its own; NULL for the report's */

    /* Set by the diagnosis. */
    const struct reader *reader;
    bool waived;
};

struct symptom_list LIST_OF(struct symptom *);

/* Like symptoms, with the place that explains them. */
struct fault {
    const struct symptom *first;
    struct place place;
    struct site_list sites; /* of the place's nodes */
    struct symptom_list symptoms;
    struct symptom_list consequences;
    size_t finding; /* its index in the report's, once they are made */
    size_t batch;   /* the same for all faults of one cause, result and kind */
    enum {
        NOT_EXCUSED,
        EXCUSED_BY_WAIVER,
        EXCUSED_AS_UNREACHABLE
    } excuse;
    bool superseded;
};

struct passed_step {
    const char *step;
    struct traffic traffic; /* with no `to` where the step is about one host */
};

struct diagnosis {
    struct report *report;
    struct arena *arena;   /* the report's, for all words */
    struct arena *scratch; /* for the rest */
    struct nodes nodes;
    struct symptom_list symptoms;
    struct LIST_OF(struct passed_step) passed_steps; /* rows and cells tell their own results */
    struct text_list passed_tests;                   /* as a symptom's `test` */
    struct fault_list faults;
};

/* A kind of evidence. A run may hold several, and a reader does nothing where its own is absent. */
struct reader {
    /* Adds symptoms, and returns whatever sum_up() is to be given. It may be NULL itself. */
    void *(*read)(struct diagnosis *diagnosis);
    /*
     * Once the findings are there: adds notes, and what was left untested. Returns why it judged
     * nothing, although its evidence was asked for; or else NULL. It may be NULL itself.
     */
    const char *(*sum_up)(struct diagnosis *diagnosis, void *state);
};

/* With the result that is usual for the cause. */
struct symptom *symptom_add(struct arena *arena, struct symptom_list *symptoms, enum cause cause);

/* Notes the stage at which its traffic stopped, and the host where the error is that host's own. */
void symptom_stopped_by(struct symptom *symptom, const struct probe_error *error);

void account_say(struct arena *arena, struct account *account, const char *format, ...)
    PRINTF_LIKE(3, 4);
void account_number(struct arena *arena, struct account *account, const char *key, double number);
void account_text(struct arena *arena, struct account *account, const char *key, const char *text);

/* The text of a command is split into words before any name is put in. */
#define SAY(text)             \
    {                         \
        ADVICE_SENTENCE, text \
    }
#define RUN(text)            \
    {                        \
        ADVICE_COMMAND, text \
    }
#define RUN_AS_ROOT(text)         \
    {                             \
        ADVICE_ROOT_COMMAND, text \
    }
#define UETDIAG(text)        \
    {                        \
        ADVICE_UETDIAG, text \
    }
#define ADVISE(arena, account, ...) \
    account_advise(arena, account, (const struct advice[]){__VA_ARGS__, {0}})
void account_advise(struct arena *arena, struct account *account, const struct advice *steps);

/* The end of the traffic that is on this host. */
struct site site_at(const struct traffic *traffic, const char *host);

/* Whether a check's subject is the NIC: its port, device, netdev, driver or PCI function. */
bool subject_names_nic(const struct host *host, const char *subject, const struct endpoint *nic);

#endif
