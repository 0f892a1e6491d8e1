/* --pcap: reads captures of UET traffic. It has no host to reach. */
#ifndef RUNNER_MODES_PCAP_H
#define RUNNER_MODES_PCAP_H

#include "runner/program.h"

int pcap_collect(struct program *program);

#endif
