/*
 * Linked into the sanitized programs. An agent's environment does not survive ssh or sudo, and
 * nobody reads a worker's stderr, so where reports go is built in.
 */
#define REPORT_TO_A_FILE "log_path=/tmp/uetdiag-sanitizer:log_exe_name=1"

/* NOLINTBEGIN(*-reserved-identifier,cert-dcl*,readability-identifier-naming): the runtimes' names
 */
const char *__asan_default_options(void);
const char *__ubsan_default_options(void);
const char *__lsan_default_suppressions(void);

const char *__asan_default_options(void)
{
    return REPORT_TO_A_FILE ":print_suppressions=0";
}

const char *__ubsan_default_options(void)
{
    return REPORT_TO_A_FILE ":print_stacktrace=1";
}

/* ncurses loses a block where newterm() does not know the terminal. */
const char *__lsan_default_suppressions(void)
{
    return "leak:new_prescr\n";
}
/* NOLINTEND(*-reserved-identifier,cert-dcl*,readability-identifier-naming) */
