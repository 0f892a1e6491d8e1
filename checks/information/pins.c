#include "checks/information/pins.h"

#include <stdlib.h>
#include <string.h>

const struct pinning_library pinning_libraries[PINNING_LIBRARY_COUNT] = {
    {"NCCL_IB_GID_INDEX", "NCCL_IB_HCA", PIN_NCCL},
    {"UCX_IB_GID_INDEX", "UCX_NET_DEVICES", PIN_GLOBS},
    {"MC_GID_INDEX", "MC_MS_FILTERS", PIN_NAMES},
};

struct device_pin read_device_pin(struct arena *arena, const struct facts *facts,
                                  const struct pinning_library *library)
{
    const char *text = facts_env(facts, library->device_variable);
    struct device_pin pin = {.syntax = library->syntax};

    if (!text || text_same_name(text, "all"))
        return pin;
    pin.inverted = *text == '^';
    text += pin.inverted;
    pin.exact = *text == '=';
    text += pin.exact;
    pin.exact |= pin.syntax != PIN_NCCL;
    pin.entries = text_split(arena, text, ", ");
    return pin;
}

bool pin_entry_matches(const struct device_pin *pin, const char *entry,
                       const struct port_view *view)
{
    const char *name = view->device->name;
    const size_t length = strcspn(entry, ":");
    const unsigned long port = entry[length] ? strtoul(entry + length + 1, NULL, 10) : 0;

    if (pin->syntax == PIN_GLOBS)
        return device_pattern_matches(entry, name, view->port->number);
    return strncmp(entry, name, length) == 0 && (!pin->exact || name[length] == '\0') &&
           (port == 0 || port == view->port->number);
}

bool pin_allows(const struct device_pin *pin, const struct port_view *view)
{
    FOR_EACH (entry, &pin->entries) {
        if (pin_entry_matches(pin, *entry, view))
            return !pin->inverted;
    }
    return pin->inverted || pin->entries.count == 0;
}

bool read_gid_pin(const struct facts *facts, const struct pinning_library *library, uint64_t *index)
{
    const char *text = facts_env(facts, library->gid_variable);

    return text && text_to_u64(text, 0, index);
}
