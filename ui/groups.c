#include "ui/groups.h"

#include <jansson.h>

/* A JSON object is the hash table: a matrix can have a million cells to sort. */
struct group *groups_get(struct arena *arena, struct groups *groups, const char *key)
{
    if (!groups->index)
        groups->index = json_object();
    const json_t *position = json_object_get(groups->index, key);
    if (position)
        return &groups->items[json_integer_value(position)];
    json_object_set_new_nocheck(groups->index, key, json_integer((json_int_t)groups->count));
    struct group *group = LIST_ADD(arena, groups);
    *group = (struct group){.key = arena_strdup(arena, key)};
    return group;
}

struct group *groups_add(struct arena *arena, struct groups *groups, const char *key,
                         const void *member, const char *name)
{
    struct group *group = groups_get(arena, groups, key);

    if (member)
        *LIST_ADD(arena, &group->members) = member;
    if (name)
        *LIST_ADD(arena, &group->names) = name;
    return group;
}

void groups_close(struct groups *groups)
{
    json_decref(groups->index);
    groups->index = NULL;
}
