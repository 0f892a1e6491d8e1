/* The devices and GID indexes that communication libraries are pinned to by the environment. */
#ifndef CHECKS_INFORMATION_PINS_H
#define CHECKS_INFORMATION_PINS_H

#include "checks/ports.h"

enum pin_syntax {
    PIN_NCCL,  /* [^][=]name[:port],...; without '=', a name is a prefix */
    PIN_GLOBS, /* [^]name[:port],...; netdevs may be named too */
    PIN_NAMES, /* name,... */
};

struct pinning_library {
    const char *gid_variable;
    const char *device_variable;
    enum pin_syntax syntax;
};

#define PINNING_LIBRARY_COUNT 3
extern const struct pinning_library pinning_libraries[PINNING_LIBRARY_COUNT];

struct device_pin {
    enum pin_syntax syntax;
    bool inverted;
    bool exact;
    struct text_list entries; /* none when the variable is unset, or is "all" */
};

struct device_pin read_device_pin(struct arena *arena, const struct facts *facts,
                                  const struct pinning_library *library);
bool pin_entry_matches(const struct device_pin *pin, const char *entry,
                       const struct port_view *view);
bool pin_allows(const struct device_pin *pin, const struct port_view *view);

/* False when the variable is unset, or leaves the choice to the library ("auto", -1). */
bool read_gid_pin(const struct facts *facts, const struct pinning_library *library,
                  uint64_t *index);

#endif
