/* The kernel messages that matter. Any other line is ignored, however alarming its words. */
#ifndef CHECKS_HEALTH_LOG_TABLE_H
#define CHECKS_HEALTH_LOG_TABLE_H

#include <stddef.h>

enum log_level {
    LOG_FAULT,
    LOG_LINK_DOWN,
    LOG_WARNING,
    LOG_HISTORY, /* something went wrong and was put right */

    /* Only in the table: an event gets one of the levels above. */
    LOG_RECOVERABLE, /* a fault, unless a LOG_RECOVERY of the same device follows */
    LOG_RECOVERY,
    LOG_IF_MISSING, /* a fault while the driver has no device */
    LOG_SLOW_BUS,   /* a warning when the bus is slower than the port */
};

enum log_about {
    LOG_ABOUT_DRIVER,  /* the line names the rule's driver, or one of that driver's devices */
    LOG_ABOUT_ADAPTER, /* it names an RDMA device, its PCI address or its netdev */
    LOG_ABOUT_BUS,     /* likewise, or a bridge above it */
};

struct log_rule {
    const char *driver;  /* NULL where the words belong to no one driver, or to just one */
    const char *pattern; /* a glob for the whole line */
    enum log_level level;
    enum log_about about;
    const char *meaning;
};

extern const struct log_rule log_rules[];
extern const size_t log_rule_count;

#endif
