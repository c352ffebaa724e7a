/* libFuzzer's mutations of ONNX files. Each changes one field and keeps the lengths around it true,
 * so that most results get past the reader and on to the operators. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "base/size.h"
#include "graph/message.h"
#include "graph/message_writer.h"
#include "jouleflow/graph.h"

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed);
size_t LLVMFuzzerCustomCrossOver(const uint8_t *data, size_t size, const uint8_t *other,
                                 size_t other_size, uint8_t *result, size_t room, unsigned seed);

// clang-format off
typedef enum { PLAIN, NAME, OPERATOR, ELEMENTS, MODEL, GRAPH, FUNCTION, NODE, ATTRIBUTE, TENSOR,
               PORT, TYPE, TENSOR_TYPE, SHAPE, RECORD, KIND_COUNT } kind;

/* What each field of a message holds, from onnx.proto. */
enum { FIELD_COUNT = 26 };
static const kind schema[KIND_COUNT][FIELD_COUNT] = {
    [MODEL] = {[7] = GRAPH, [8] = RECORD, [25] = FUNCTION},
    [GRAPH] = {[1] = NODE, [5] = TENSOR, [11] = PORT, [12] = PORT},
    [FUNCTION] = {[4] = NAME, [5] = NAME, [7] = NODE, [9] = RECORD, [11] = ATTRIBUTE},
    [NODE] = {[1] = NAME, [2] = NAME, [4] = OPERATOR, [5] = ATTRIBUTE},
    [ATTRIBUTE] = {[5] = TENSOR, [6] = GRAPH},
    [TENSOR] = {[9] = ELEMENTS, [13] = RECORD},
    [PORT] = {[2] = TYPE},
    [TYPE] = {[1] = TENSOR_TYPE},
    [TENSOR_TYPE] = {[2] = SHAPE},
    [SHAPE] = {[1] = RECORD},
};
// clang-format on

/* A field, with the kind of the message that has it. */
typedef struct {
    kind owner;
    jf_field field;
    jf_bytes whole;
} place;

typedef struct {
    JF_ARRAY(place) places;
    const place *target, *donor; /* The donor is of the same kind, or NULL. */
    bool adds_donor;
    jf_message_writer out;
    jf_reading reading;
    uint64_t chance;
} mutation;

static size_t below(mutation *m, size_t bound) {
    return (m->chance = jf_hash_mix(m->chance)) % bound;
}

static kind kind_of(const place *p) {
    return p->field.has_content && p->field.number < FIELD_COUNT ? schema[p->owner][p->field.number]
                                                                 : PLAIN;
}

static bool next_place(jf_message *message, kind owner, place *p) {
    *p = (place){owner, .whole = message->rest};
    const bool found = jf_message_next(message, &p->field);
    p->whole.size -= message->rest.size;
    return found;
}

static int64_t telling_integer(mutation *m, int64_t old) {
    const int64_t power = INT64_C(1) << below(m, 63), small = (int64_t)below(m, 9);
    const int64_t choices[] = {0,         1,       -1,        small,          small,
                               -small,    power,   power - 1, -power,         INT64_MAX,
                               INT64_MIN, old ^ 1, small + 9, 16 << small % 4};
    return choices[below(m, JF_COUNT_OF(choices))];
}

static float telling_real(mutation *m) {
    const float choices[] = {0, 1, -1, 0.5F, 3, 1e-30F, 1e9F, -1e19F, 3e38F, INFINITY, NAN};
    return choices[below(m, JF_COUNT_OF(choices))];
}

static void put_whole(mutation *m, jf_bytes whole) {
    if (!jf_array_reserve(&m->out.bytes, m->out.bytes.count + whole.size))
        abort();
    memcpy(m->out.bytes.items + m->out.bytes.count, whole.data, whole.size);
    m->out.bytes.count += whole.size;
}

static void put_changed_bytes(mutation *m, const place *p) {
    uint8_t bytes[4096];
    size_t size = JF_MIN(p->field.content.rest.size, sizeof bytes);
    memcpy(bytes, p->field.content.rest.data, size);
    const int64_t integer = telling_integer(m, 0);
    const float real = telling_real(m);
    const size_t width = below(m, 2) ? sizeof integer : sizeof real;
    if (kind_of(p) == ELEMENTS && size >= width)
        memcpy(bytes + below(m, size / width) * width,
               width == sizeof real && below(m, 4) ? (const void *)&real : &integer, width);
    else
        size = LLVMFuzzerMutate(bytes, size, JF_MIN(size + 16, sizeof bytes));
    jf_put_bytes(&m->out, p->field.number, bytes, size);
}

static void put_operator(mutation *m, uint32_t number) {
    const char *name;
    while (!(name = jf_operator_name(below(m, 512))))
        ;
    jf_put_text(&m->out, number, name);
}

static void put_changed(mutation *m, const place *p) {
    enum { FIXED32 = 5 };
    if (m->donor) {
        if (m->adds_donor)
            put_whole(m, p->whole);
        put_whole(m, m->donor->whole);
    } else if (kind_of(p) >= MODEL || below(m, 8) == 0) {
        for (size_t copies = 2 * below(m, 2); copies > 0; copies--)
            put_whole(m, p->whole);
    } else if (kind_of(p) == OPERATOR) {
        put_operator(m, p->field.number);
    } else if (kind_of(p) == NAME) {
        jf_put_text(&m->out, p->field.number, "");
    } else if (p->field.has_content) {
        put_changed_bytes(m, p);
    } else if (p->whole.data[0] % 8 == FIXED32) {
        jf_put_real(&m->out, p->field.number, telling_real(m));
    } else {
        jf_put_integer(&m->out, p->field.number, telling_integer(m, (int64_t)p->field.bits));
    }
}

// NOLINTBEGIN(misc-no-recursion): the files are small.
static void list_places(mutation *m, jf_message message, kind owner) {
    for (place p; next_place(&message, owner, &p);) {
        if (!jf_array_push(&m->places, p))
            abort();
        if (kind_of(&p) >= MODEL)
            list_places(m, p.field.content, kind_of(&p));
    }
}

static void rewrite(mutation *m, jf_message message, kind owner) {
    for (place p; next_place(&message, owner, &p);) {
        const size_t start = m->out.bytes.count;
        if (p.whole.data == m->target->whole.data) {
            put_changed(m, &p);
        } else if (kind_of(&p) >= MODEL) {
            rewrite(m, p.field.content, kind_of(&p));
            jf_put_since(&m->out, p.field.number, start);
        } else {
            put_whole(m, p.whole);
        }
    }
}
// NOLINTEND(misc-no-recursion)

/* Numbers matter most, and a changed name nearly always leaves something undefined. */
static bool is_worth_changing(mutation *m, const place *p) {
    return !p->field.has_content || kind_of(p) == ELEMENTS || kind_of(p) == OPERATOR ||
           below(m, 6) == 0;
}

static void choose(mutation *m, size_t own_count, bool wants_donor) {
    do
        m->target = &m->places.items[below(m, own_count)];
    while (!wants_donor && !is_worth_changing(m, m->target));
    for (int tries = 0; wants_donor && !m->donor && tries < 200; tries++) {
        const place *p = &m->places.items[below(m, m->places.count)];
        if (p != m->target && p->owner == m->target->owner &&
            p->field.number == m->target->field.number)
            m->donor = p;
    }
    m->adds_donor = below(m, 2);
}

/* Returns the size of the result, or 0 if there is none. */
static size_t mutate(jf_bytes file, jf_bytes other, uint8_t *result, size_t room, unsigned seed) {
    mutation m = {.reading.fields_left = SIZE_MAX, .chance = seed};
    const jf_message model = {file, &m.reading};
    list_places(&m, model, MODEL);
    const size_t own_count = m.places.count;
    list_places(&m, (jf_message){other, &m.reading}, MODEL);
    if (own_count && !m.reading.damaged) {
        choose(&m, own_count, other.size || below(&m, 6) == 0);
        rewrite(&m, model, MODEL);
    }
    const size_t size = m.out.bytes.count <= room ? m.out.bytes.count : 0;
    if (size)
        memcpy(result, m.out.bytes.items, size);
    free(m.out.bytes.items);
    free(m.places.items);
    return size;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed) {
    const size_t new_size =
        seed % 16 ? mutate((jf_bytes){data, size}, (jf_bytes){0}, data, room, seed) : 0;
    return new_size ? new_size : LLVMFuzzerMutate(data, size, room);
}

size_t LLVMFuzzerCustomCrossOver(const uint8_t *data, size_t size, const uint8_t *other,
                                 size_t other_size, uint8_t *result, size_t room, unsigned seed) {
    return mutate((jf_bytes){data, size}, (jf_bytes){other, other_size}, result, room, seed);
}
