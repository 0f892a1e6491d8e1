/* --fabric on live hosts: each subnet is read once, from the first port on it that can. */
#ifndef RUNNER_FABRIC_SURVEY_H
#define RUNNER_FABRIC_SURVEY_H

#include "runner/run.h"

/* What was read before becomes `earlier`. After traffic, the routes between the hosts are read. */
void fabric_survey(struct run *run, bool with_routes);

#endif
