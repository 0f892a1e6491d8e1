#include "runner/hosts/sysroot/sysroot.h"

#include "core/base/map.h"
#include "core/model/search.h"
#include "runner/hosts/sysroot/private_folder.h"
#include "runner/hosts/sysroot/unpack.h"
#include "runner/hosts/sysroot/wanted.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAX_HOSTS 1024

/* docs/security.md states these. */
static const struct unpack_rules rules = {
    .wanted = sysroot_member_is_wanted,
    .max_bytes = UINT64_C(8) << 30,
    .max_members = 1000000,
    .max_kept_bytes = UINT64_C(1) << 30,
    .max_kept_members = 250000,
    .file_bytes = 256 << 20,
};

static bool is_root(struct arena *arena, const char *folder)
{
    static const char *const marks[] = {"sys", "proc", "sos_commands"};
    struct stat status;

    return ANY_IN_ARRAY(mark, marks,
                        lstat(arena_printf(arena, "%s/%s", folder, *mark), &status) == 0);
}

/* Without links, which may lead anywhere. */
static struct text_list subfolders(struct arena *arena, const char *folder)
{
    struct text_list names = {0};
    struct dirent **entries = NULL;
    const int count = scandir(folder, &entries, NULL, versionsort);

    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        struct stat status;

        if (*name != '.' && lstat(arena_printf(arena, "%s/%s", folder, name), &status) == 0 &&
            S_ISDIR(status.st_mode))
            *LIST_ADD(arena, &names) = arena_strdup(arena, name);
        free(entries[i]);
    }
    free(entries);
    return names;
}

/* The folder itself; or, past any leading folders, the hosts that stand side by side. */
static int add_roots(struct arena *arena, struct sysroot top, struct sysroot_list *found,
                     struct error *error)
{
    const size_t before = found->count;

    for (size_t depth = 0; depth <= MAX_LEADING_FOLDERS; depth++) {
        if (is_root(arena, top.root)) {
            *LIST_ADD(arena, found) = top;
            break;
        }
        const struct text_list names = subfolders(arena, top.root);
        if (names.count == 1) {
            top.root = arena_printf(arena, "%s/%s", top.root, names.items[0]);
            continue;
        }
        FOR_EACH (name, &names) {
            const char *root = arena_printf(arena, "%s/%s", top.root, *name);

            if (is_root(arena, root))
                *LIST_ADD(arena, found) =
                    (struct sysroot){arena_printf(arena, "%s/%s", top.path, *name), root};
        }
        break;
    }
    if (found->count == before)
        return FAIL_WITH(error, ENOENT,
                         "it holds no sys, proc or sos_commands folder; if it holds archives, as "
                         "that of `sos collect` does, name those");
    return found->count > MAX_HOSTS
               ? FAIL_WITH(error, E2BIG, "that makes more than %d hosts", MAX_HOSTS)
               : 0;
}

static int unpack_into(const char *archive, const char *folder, struct error *error)
{
    const int archive_fd = open(archive, O_RDONLY | O_NOCTTY | O_CLOEXEC);

    if (archive_fd < 0)
        return error_from_errno(error, "cannot open it");
    const int folder_fd =
        mkdir(folder, S_IRWXU) < 0 ? -1 : open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    const int status = folder_fd < 0 ? error_from_errno(error, "cannot make %s", folder)
                                     : unpack_archive(archive_fd, folder_fd, &rules, error);

    if (folder_fd >= 0)
        close(folder_fd);
    close(archive_fd);
    return status;
}

static int open_one(struct arena *arena, struct sysroot given, struct sysroot_list *found,
                    struct error *error)
{
    const char *folder = NULL;

    if (given.root)
        return add_roots(arena, given, found, error);
    const int status = private_folder_open(&folder, error);
    if (status < 0)
        return status;
    given.root = arena_printf(arena, "%s/%zu", folder, found->count);
    return unpack_into(given.path, given.root, error) ?: add_roots(arena, given, found, error);
}

int sysroots_open(struct arena *arena, struct sysroot_list *sysroots, struct error *error)
{
    struct sysroot_list found = {0};

    FOR_EACH (given, sysroots) {
        const int status = open_one(arena, *given, &found, error);

        if (status < 0) {
            error_prefix(error, "--sysroot %.160s", given->path);
            return status;
        }
    }
    *sysroots = found;
    return 0;
}

void sysroots_close(void)
{
    private_folder_remove();
}

static const char *file_name(struct arena *arena, const char *path)
{
    const struct text_list names = text_split(arena, path, "/");

    return names.count ? names.items[names.count - 1] : path;
}

const char **sysroot_host_names(struct arena *arena, const struct sysroot_list *sysroots,
                                const char *const *hostnames)
{
    const size_t count = sysroots->count;
    const char **names = ARENA_ARRAY(arena, const char *, count);
    struct namesakes {
        size_t first; /* the index of the first host of this name, which keeps the two counts */
        size_t count;
        size_t last_number;
    } *hosts = ARENA_ARRAY(arena, struct namesakes, count);
    struct map taken = {0};

    for (size_t i = 0; i < count; i++) {
        names[i] = hostnames[i]
                       ?: count == 1 ? "localhost"
                                     : file_name(arena, sysroots->items[i].path);
        hosts[i].first = map_add(arena, &taken, names[i], i);
        hosts[hosts[i].first].count++;
    }
    for (size_t i = 0; i < count; i++) {
        struct namesakes *namesakes = &hosts[hosts[i].first];
        const char *shared = names[i];

        while (namesakes->count > 1 && map_find(&taken, names[i], NULL))
            names[i] = arena_printf(arena, "%s#%zu", shared, ++namesakes->last_number);
    }
    return names;
}
