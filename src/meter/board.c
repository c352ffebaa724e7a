#include "meter/board.h"

#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "base/size.h"

typedef union {
    jf_board_entry entry;
    uint64_t words[sizeof(jf_board_entry) / sizeof(uint64_t)];
} entry_words;

uint64_t jf_board_key(const char *name, const char *type, const char *site) {
    const char *const parts[] = {name, type, site};
    uint64_t key = 0;
    for (size_t i = 0; i < JF_COUNT_OF(parts); i++)
        key = jf_hash_mix(key + jf_hash_bytes(parts[i], strlen(parts[i])));
    return key;
}

void jf_board_clear(jf_board *board) {
    board->followed = false;
    board->wanted_ns = 0;
    jf_board_post(board, NULL, 0, 0);
}

static int compare_keys(const void *left, const void *right) {
    const jf_board_entry *a = left, *b = right;
    return (a->key > b->key) - (a->key < b->key);
}

void jf_board_post(jf_board *board, jf_board_entry *entries, size_t count, int64_t until_ns) {
    count = JF_MIN(count, JF_BOARD_ENTRIES);
    if (count > 0)
        qsort(entries, count, sizeof *entries, compare_keys);
    jf_board_sheet *sheet = &board->sheets[(board->edition + 1) % 2];
    for (size_t i = 0; i < count; i++) {
        const entry_words copy = {entries[i]};
        for (size_t word = 0; word < JF_COUNT_OF(copy.words); word++)
            sheet->entries[i][word] = copy.words[word];
    }
    sheet->count = (uint32_t)count;
    board->edition++;
    board->until_ns = until_ns;
}

static bool find_in_sheet(const jf_board_sheet *sheet, uint64_t key, entry_words *found) {
    const size_t count = sheet->count;
    for (size_t low = 0, high = JF_MIN(count, JF_BOARD_ENTRIES); low < high;) {
        const size_t middle = (low + high) / 2;
        const uint64_t here = sheet->entries[middle][0];
        if (here == key) {
            for (size_t word = 0; word < JF_COUNT_OF(found->words); word++)
                found->words[word] = sheet->entries[middle][word];
            return true;
        }
        if (here < key)
            low = middle + 1;
        else
            high = middle;
    }
    return false;
}

bool jf_board_find(const jf_board *board, uint64_t key, jf_recent_joules *joules) {
    for (;;) {
        const uint64_t edition = board->edition;
        entry_words copy;
        const bool found = find_in_sheet(&board->sheets[edition % 2], key, &copy);
        if (board->edition != edition)
            continue;
        if (found)
            *joules = copy.entry.joules;
        return found;
    }
}
