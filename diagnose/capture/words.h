/* What each kind of trouble in a capture is called, and what shows it. */
#ifndef DIAGNOSE_CAPTURE_WORDS_H
#define DIAGNOSE_CAPTURE_WORDS_H

#include "diagnose/capture/troubles.h"
#include "diagnose/symptom.h"

#define MOST_ADVICE 3

struct trouble_info {
    enum cause cause;
    enum result result;
    bool is_of_path;     /* so the pairs that are fine may place it; else it is the programs' */
    const char *heading; /* for many pairs */
    const char *summary; /* for one; it may hold {from}, {to}, {bytes} and {count} */
    const char *fits;    /* what the packets leave open, or NULL */
    struct advice advice[MOST_ADVICE + 1];
};

extern const struct trouble_info trouble_infos[TROUBLE_KIND_COUNT];

const char *trouble_summary(struct arena *arena, const struct trouble *trouble);

/* Adds its evidence and details. */
void trouble_cite(struct arena *arena, const struct trouble *trouble, struct account *account);

#endif
