/* Adds counters, kernel lines and PCIe links to built facts. */
#ifndef TESTS_UNIT_SUPPORT_HEALTH_BUILDER_H
#define TESTS_UNIT_SUPPORT_HEALTH_BUILDER_H

#include "tests/unit/support/facts_builder.h"

void set_counter(struct fact_counters *counters, const char *name, uint64_t value);
void build_log_line(struct facts *facts, int64_t uptime_s, const char *text);
struct pci_link build_link(double speed_gts, uint64_t width);

/* A bridge above `function`, with the same link. */
struct pci_function *build_bridge(struct facts *facts, struct pci_function *function,
                                  const char *address);

/* Makes these the earlier facts of the first host, which has now been up for `now_s`. */
void set_period(struct facts *earlier, uint64_t earlier_s, struct facts *now, uint64_t now_s);

/* Judges afresh; the first such row has this result, and the fragment in its summary. */
#define assert_row_says(check, subject, result, fragment)                \
    do {                                                                 \
        judge_built();                                                   \
        assert_string_equal(built_result(check, subject), result);       \
        assert_fragment(built_row(check, subject)->summary, (fragment)); \
    } while (0)

void assert_fragment(const char *text, const char *fragment);

#endif
