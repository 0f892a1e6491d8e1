#include "runner/ladder/ladder.h"

void ladder_conclude(struct report *report)
{
    report_sort_findings(report);
}
