/* A library opened at run time, as a struct of function pointers. */
#ifndef CORE_BASE_LIBRARY_H
#define CORE_BASE_LIBRARY_H

#include "core/base/error.h"

#include <stdbool.h>

struct library_symbol {
    const char *name;
    size_t offset; /* of its pointer in the table */
    bool optional; /* stays NULL where the library lacks it */
};

/* The library stays loaded. False, with an error that names it, when it cannot be. */
bool library_load(const char *library, const struct library_symbol *symbols, size_t count,
                  void *table, struct error *error);

/* Whether LD_LIBRARY_PATH or the loader's cache has it. Nothing is loaded, which can be slow. */
bool library_is_installed(const char *library);

#endif
