#include "checks/health/programs.h"

const char *run_outcome_text(struct arena *arena, const struct program_run *run)
{
    const char *reason = run->reason ? run->reason : "no reason was given";

    switch (run->outcome) {
    case RUN_EXITED:
        return arena_printf(arena, "exited with status %d", run->status);
    case RUN_SIGNALLED:
        return arena_printf(arena, "crashed with signal %d", run->status);
    case RUN_TIMED_OUT:
        return arena_printf(arena, "timed out after %d s", run->status);
    case RUN_REFUSED:
        return arena_printf(arena, "was refused: %s", reason);
    default:
        return arena_printf(arena, "could not start: %s", reason);
    }
}
