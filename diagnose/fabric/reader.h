/* The readers of --fabric. */
#ifndef DIAGNOSE_FABRIC_READER_H
#define DIAGNOSE_FABRIC_READER_H

#include "diagnose/symptom.h"

/* Of links, counters and managers. It comes before traffic, which its faults may explain. */
extern const struct reader fabric_reader;

/* Of the forwarding tables. It comes after traffic, whose failed and slow pairs it follows. */
extern const struct reader route_reader;

#endif
