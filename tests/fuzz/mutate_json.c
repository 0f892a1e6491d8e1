#include "tests/fuzz/fuzz.h"

#include <stdlib.h>
#include <string.h>

#define LONGEST_STRING_BYTES 300

/* A member of an object, or with no key an item of an array. */
struct place {
    json_t *parent;
    const char *key;
    size_t index;
    json_t *value;
};

struct place_list LIST_OF(struct place);

static size_t draw(unsigned int *seed, size_t count)
{
    return (size_t)rand_r(seed) % count;
}

static void add_children(struct arena *arena, json_t *parent, struct place_list *places)
{
    const char *key = NULL;
    json_t *value = NULL;

    json_object_foreach (parent, key, value)
        *LIST_ADD(arena, places) = (struct place){parent, key, 0, value};
    for (size_t i = 0; i < json_array_size(parent); i++)
        *LIST_ADD(arena, places) = (struct place){parent, NULL, i, json_array_get(parent, i)};
}

/* Takes the reference. NULL removes what is there. */
static void replace(const struct place *place, json_t *value)
{
    if (place->key && value)
        json_object_set_new(place->parent, place->key, value);
    else if (place->key)
        json_object_del(place->parent, place->key);
    else if (value)
        json_array_set_new(place->parent, place->index, value);
    else
        json_array_remove(place->parent, place->index);
}

static json_t *other_string(const char *text, unsigned int *seed)
{
    static const char *const edges[] = {"", "\033[2J\r\n\t\xc2\x9b", "18446744073709551615", "0"};
    char bytes[LONGEST_STRING_BYTES + 1];
    const size_t length = strnlen(text, LONGEST_STRING_BYTES);

    if (!length || draw(seed, 3) == 0)
        return json_string(edges[draw(seed, ARRAY_SIZE(edges))]);
    memcpy(bytes, text, length);
    bytes[LLVMFuzzerMutate((uint8_t *)bytes, length, LONGEST_STRING_BYTES)] = '\0';
    return codec_json_text(bytes);
}

static json_t *other_value(const json_t *value, unsigned int *seed)
{
    static const json_int_t integers[] = {-1,    0,         1,          2,         3,        255,
                                          65535, INT32_MAX, UINT32_MAX, INT64_MAX, INT64_MIN};
    static const double reals[] = {-1, 0, 1e-308, 1e-9, 1e19, 1e308};

    if (json_is_string(value))
        return other_string(json_string_value(value), seed);
    if (json_is_integer(value))
        return json_integer(integers[draw(seed, ARRAY_SIZE(integers))]);
    if (json_is_real(value))
        return json_real(draw(seed, 3) ? reals[draw(seed, ARRAY_SIZE(reals))]
                                       : json_real_value(value) * 8);
    if (json_is_boolean(value))
        return json_boolean(!json_is_true(value));
    return json_is_array(value) ? json_array() : json_pack("{ss}", "absent", "not permitted");
}

/* Another value under the same key, which is likely to be accepted there. */
static const json_t *namesake(const struct place_list *places, const struct place *place,
                              unsigned int *seed)
{
    const size_t start = draw(seed, places->count);

    for (size_t i = 0; i < places->count; i++) {
        const struct place *other = &places->items[(start + i) % places->count];

        if (text_equal(other->key, place->key) && !json_equal(other->value, place->value))
            return other->value;
    }
    return place->value;
}

static void change(const struct place_list *places, unsigned int *seed)
{
    const struct place *place = &places->items[draw(seed, places->count)];
    const size_t kind = draw(seed, 6);

    if (kind == 0)
        replace(place, NULL);
    else if (kind == 1 && !place->key)
        json_array_insert_new(place->parent, place->index, json_deep_copy(place->value));
    else if (kind <= 2)
        replace(place, json_deep_copy(namesake(places, place, seed)));
    else
        replace(place, other_value(place->value, seed));
}

size_t fuzz_mutate_json(uint8_t *data, size_t size, size_t max_size, unsigned int seed)
{
    json_t *json = draw(&seed, 8) ? json_loadb((const char *)data, size, 0, NULL) : NULL;
    struct arena arena = {0};
    struct place_list places = {0};
    size_t length = 0;

    add_children(&arena, json, &places);
    for (size_t i = 0; i < places.count; i++)
        add_children(&arena, places.items[i].value, &places);
    if (places.count) {
        change(&places, &seed);
        length = json_dumpb(json, (char *)data, max_size, JSON_COMPACT);
    }
    json_decref(json);
    arena_free(&arena);
    return length && length <= max_size ? length : LLVMFuzzerMutate(data, size, max_size);
}
