#ifndef DIAGNOSE_SOAK_READER_H
#define DIAGNOSE_SOAK_READER_H

#include "diagnose/symptom.h"

extern const struct reader soak_reader;

#endif
