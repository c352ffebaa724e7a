#include "base/text_set.h"

#include <stdlib.h>
#include <string.h>

#include "base/hash.h"

static uint32_t *find_slot(const jf_text_set *set, const void *bytes, size_t length) {
    for (size_t probe = jf_hash_bytes(bytes, length);; probe++) {
        uint32_t *slot = &set->slots[probe & (set->slot_count - 1)];
        if (!*slot)
            return slot;
        const jf_text *text = &set->texts.items[*slot - 1];
        if (text->length == length && memcmp(text->bytes, bytes, length) == 0)
            return slot;
    }
}

static bool double_slots(jf_text_set *set) {
    const size_t slot_count = set->slot_count ? 2 * set->slot_count : 64;
    uint32_t *slots = slot_count <= UINT32_MAX ? calloc(slot_count, sizeof *slots) : NULL;
    if (!slots)
        return false;
    free(set->slots);
    set->slots = slots;
    set->slot_count = slot_count;
    for (uint32_t i = 0; i < set->texts.count; i++)
        *find_slot(set, set->texts.items[i].bytes, set->texts.items[i].length) = i + 1;
    return true;
}

bool jf_text_set_add(jf_text_set *set, const void *bytes, size_t length, uint32_t *number) {
    if (2 * set->texts.count >= set->slot_count && !double_slots(set))
        return false;
    uint32_t *slot = find_slot(set, bytes, length);
    if (!*slot) {
        const char *copy = jf_arena_text(&set->arena, bytes, length);
        if (!copy || !jf_array_push(&set->texts, (jf_text){copy, length}))
            return false;
        *slot = (uint32_t)set->texts.count;
    }
    *number = *slot - 1;
    return true;
}

bool jf_text_set_find(const jf_text_set *set, const void *bytes, size_t length, uint32_t *number) {
    const uint32_t found = set->slot_count ? *find_slot(set, bytes, length) : 0;
    *number = found - 1;
    return found != 0;
}

void jf_text_set_free(jf_text_set *set) {
    free(set->texts.items);
    free(set->slots);
    jf_arena_free(&set->arena);
    *set = (jf_text_set){0};
}
