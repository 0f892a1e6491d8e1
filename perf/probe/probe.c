#include "perf/probe/probe.h"

static const struct probe_ops *const probes[] = {
    &verbs_probe,   &tcp_probe,      &trial_probe,     &trace_probe,           &mesh_probe,
    &program_probe, &uet_ping_probe, &libfabric_probe, &libfabric_trial_probe,
};

const struct probe_ops *probe_by_name(const char *name)
{
    FOR_EACH_IN_ARRAY (probe, probes) {
        if (text_equal((*probe)->name, name))
            return *probe;
    }
    return NULL;
}
