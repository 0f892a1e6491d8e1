#ifndef CHECKS_STACK_DEVICE_PRESENT_H
#define CHECKS_STACK_DEVICE_PRESENT_H

#include "checks/check.h"

/* Makes the row for a host that has no device, or none that --device names. */
void report_absent_devices(const struct check_context *context);

#endif
