#include "core/base/library.h"

#include "core/base/text.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

bool library_load(const char *library, const struct library_symbol *symbols, size_t count,
                  void *table, struct error *error)
{
    void *handle = dlopen(library, RTLD_NOW | RTLD_GLOBAL);

    if (!handle) {
        error_format(error, "cannot load %s: %s", library, dlerror());
        return false;
    }
    for (const struct library_symbol *symbol = symbols; symbol < symbols + count; symbol++) {
        void *function = dlsym(handle, symbol->name);

        if (!function && !symbol->optional) {
            error_format(error, "cannot use %s: it has no %s", library, symbol->name);
            dlclose(handle);
            return false;
        }
        memcpy((char *)table + symbol->offset, &function, sizeof(function));
    }
    return true;
}

static bool is_file(const char *path)
{
    struct stat status;

    return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

/* Every format of the cache holds its paths as C strings. */
static bool is_in_cache(const char *library)
{
    FILE *cache = fopen("/etc/ld.so.cache", "re");
    char *text = NULL;
    size_t room = 0;
    bool found = false;

    while (cache && !found && getdelim(&text, &room, '\0', cache) > 0)
        found = *text == '/' && text_equal(strrchr(text, '/') + 1, library) && is_file(text);
    free(text);
    if (cache)
        (void)fclose(cache);
    return found;
}

bool library_is_installed(const char *library)
{
    struct arena arena = {0};
    const struct text_list directories = text_split(&arena, getenv("LD_LIBRARY_PATH") ?: "", ":");
    bool found = false;

    FOR_EACH (directory, &directories)
        found |= is_file(arena_printf(&arena, "%s/%s", *directory, library));
    arena_free(&arena);
    return found || is_in_cache(library);
}
