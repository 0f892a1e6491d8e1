#include "runner/hosts/launch/agents.h"

#include "core/base/file.h"
#include "core/base/spawn.h"

#include <elf.h>
#include <errno.h>
#include <limits.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define AGENT_NAME "uetdiag-agent"
#define LARGEST_AGENT_BYTES ((size_t)256 << 20)

static const struct {
    uint16_t elf_machine;
    const char *name;
} machines[] = {
    {EM_X86_64, "x86_64"}, {EM_AARCH64, "aarch64"}, {EM_PPC64, "ppc64le"},
    {EM_S390, "s390x"},    {EM_RISCV, "riscv64"},
};

/* From this program's directory: as built, and as installed. */
static const char *const portable_directories[] = {".", "../libexec/uetdiag"};

/* That file, from the directory of this program; NULL where it is not there. */
static const char *find_near_self(struct arena *arena, const char *name, int access_mode)
{
    char self[PATH_MAX];
    const ssize_t length = readlink("/proc/self/exe", self, sizeof(self));
    const char *slash = length > 0 ? memrchr(self, '/', (size_t)length) : NULL;
    const char *path =
        slash ? arena_printf(arena, "%.*s/%s", (int)(slash - self), self, name) : NULL;

    return path && access(path, access_mode) == 0 ? path : NULL;
}

int agents_find(struct arena *arena, const char *named, struct agents *agents, struct error *error)
{
    *agents = (struct agents){.native.path = named};
    if (!named)
        agents->native.path = find_near_self(arena, AGENT_NAME, X_OK)
                                  ?: spawn_find(arena, getenv("PATH"), AGENT_NAME);
    if (agents->native.path)
        return 0;
    return FAIL_WITH(error, ENOENT,
                     AGENT_NAME " is neither beside uetdiag nor on PATH; install the two together, "
                                "or name it with --agent");
}

static const char *elf_machine_name(const unsigned char *bytes, size_t length)
{
    const size_t at = offsetof(Elf64_Ehdr, e_machine);

    if (length < sizeof(Elf64_Ehdr) || memcmp(bytes, ELFMAG, SELFMAG) != 0)
        return NULL;
    const int machine = bytes[EI_DATA] == ELFDATA2MSB ? bytes[at] << 8 | bytes[at + 1]
                                                      : bytes[at + 1] << 8 | bytes[at];
    FOR_EACH_IN_ARRAY (known, machines) {
        if (known->elf_machine == machine)
            return known->name;
    }
    return NULL;
}

static int read_image(struct arena *arena, struct agent_image *image, struct error *error)
{
    unsigned char digest[crypto_hash_sha256_BYTES];
    struct file_content content = {0};
    const int status = file_read(arena, image->path, LARGEST_AGENT_BYTES, &content, error);

    if (status < 0)
        return status;
    image->bytes = (const unsigned char *)content.bytes;
    image->length = content.length;
    image->machine = image->machine ?: elf_machine_name(image->bytes, image->length);
    crypto_hash_sha256(digest, image->bytes, image->length);
    sodium_bin2hex(image->sha256, sizeof(image->sha256), digest, sizeof(digest));
    return 0;
}

static int read_portable(struct arena *arena, const char *machine, struct agents *agents,
                         struct error *error)
{
    FOR_EACH_IN_ARRAY (directory, portable_directories) {
        const char *name = arena_printf(arena, "%s/" AGENT_NAME "-%s", *directory, machine);
        const char *path = find_near_self(arena, name, F_OK);

        if (!path)
            continue;
        struct agent_image *image = LIST_ADD(arena, &agents->portable);
        *image = (struct agent_image){.path = path, .machine = machine};
        return read_image(arena, image, error);
    }
    return 0;
}

int agents_read(struct arena *arena, const char *named, struct agents *agents, struct error *error)
{
    int status = read_image(arena, &agents->native, error);

    /* The hosts may have an --agent that is not here. */
    if (named)
        return status == -ENOENT ? 0 : status;
    FOR_EACH_IN_ARRAY (known, machines)
        status = status ?: read_portable(arena, known->name, agents, error);
    return status;
}

struct text_list agents_known_machines(struct arena *arena)
{
    struct text_list names = {0};

    FOR_EACH_IN_ARRAY (known, machines)
        *LIST_ADD(arena, &names) = known->name;
    return names;
}

const struct agent_image *agents_choose(const struct agents *agents, const char *machine)
{
    const struct agent_image *native = &agents->native;

    FOR_EACH (image, &agents->portable) {
        if (text_equal(image->machine, machine))
            return image;
    }
    /* It is tried unless the two machines are known to differ. */
    FOR_EACH_IN_ARRAY (known, machines) {
        if (native->machine && text_equal(known->name, machine))
            return text_equal(native->machine, machine) ? native : NULL;
    }
    return native;
}
