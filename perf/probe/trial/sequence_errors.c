#include "perf/probe/trial/session.h"

#include <limits.h>
#include <stdio.h>

/* Not the timeout and duplicate counters: those also grow on a path that is only slow. */
static const char *const counters[] = {
    "rcvd_seq_err",       "out_of_seq_request",                        /* rxe */
    "packet_seq_err",     "implied_nak_seq_err", "out_of_sequence",    /* mlx5 */
    "seq_err_naks_rcvd",  "oos_drop_count",      "res_oos_drop_count", /* bnxt_re */
    "req_rx_pkt_seq_err", "resp_tx_pkt_seq_err",                       /* ionic */
};

static bool read_counter(const struct endpoint *port, const char *name, uint64_t *value)
{
    char path[PATH_MAX];
    char line[32];

    snprintf(path, sizeof(path), "/sys/class/infiniband/%s/ports/%u/hw_counters/%s", port->device,
             port->port, name);

    FILE *file = fopen(path, "re");
    if (!file)
        return false;

    const bool known = fgets(line, sizeof(line), file) && text_to_u64(text_trim(line), 10, value);
    fclose(file);
    return known;
}

struct fact_u64 sequence_errors_read(const struct endpoint *port)
{
    struct fact_u64 sum = {0};

    FOR_EACH_IN_ARRAY (name, counters) {
        uint64_t value;

        if (port->device && read_counter(port, *name, &value))
            sum = (struct fact_u64){FACT_PRESENT, sum.value + value};
    }
    return sum;
}
