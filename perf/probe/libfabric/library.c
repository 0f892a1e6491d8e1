#include "perf/probe/libfabric/library.h"

#include "core/base/arena.h"
#include "core/base/library.h"
#include "core/model/spec.h"

#include <stdlib.h>

/*
 * dlsym() gives each function's newest version, whose struct fi_info may be longer or shorter than
 * that of our headers. Fields are only ever added at the end, so it is enough that the library
 * allocates every one, and that no field newer than API 1.5 is touched.
 */
/* clang-format off */
#define FUNCTION(member) {"fi_" #member, offsetof(struct libfabric, member), false}
/* clang-format on */

static const struct library_symbol symbols[] = {
    FUNCTION(version),  FUNCTION(getinfo), FUNCTION(dupinfo),
    FUNCTION(freeinfo), FUNCTION(fabric),  FUNCTION(strerror),
};

const struct libfabric *libfabric_load(bool small_universe, struct error *error)
{
    static struct libfabric table;
    static bool loaded;

    if (loaded)
        return &table;
    /* PSM's library, which Debian's libfabric links, would catch signals and leave files. */
    setenv("IPATH_NO_BACKTRACE", "1", 0);
    /* Within one host, efa would go through shared memory and never touch the NIC. */
    setenv("FI_EFA_ENABLE_SHM_TRANSFER", "0", 1);
    /* RxM sizes its queues for 1024 peers, unless it is told how many there are. */
    if (small_universe)
        setenv("FI_UNIVERSE_SIZE", "2", 0);
    loaded = library_load(LIBFABRIC_LIBRARY, symbols, ARRAY_SIZE(symbols), &table, error);
    return loaded ? &table : NULL;
}
