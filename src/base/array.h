/* Growable arrays. A zeroed one is empty; free(array.items) releases it. */
#ifndef JF_BASE_ARRAY_H
#define JF_BASE_ARRAY_H

#include <stdbool.h>
#include <stddef.h>

#define JF_ARRAY(type)                                                                             \
    struct {                                                                                       \
        type *items; /* NOLINT(bugprone-macro-parentheses): a type */                              \
        size_t count, capacity;                                                                    \
    }

/* Returns items, moved if need be so that *capacity is at least wanted. Room that is added is
 * zeroed. With no memory, both stay as they were. */
void *jf_array_grow(void *items, size_t *capacity, size_t wanted, size_t item_bytes);

/* These evaluate their arguments more than once, and give false with no memory. */
#define jf_array_reserve(array, wanted)                                                            \
    ((wanted) <= (array)->capacity ||                                                              \
     ((array)->items = jf_array_grow((array)->items, &(array)->capacity, (wanted),                 \
                                     sizeof(__typeof__(*(array)->items))),                         \
      (array)->items && (wanted) <= (array)->capacity))

#define jf_array_push(array, ...)                                                                  \
    (jf_array_reserve((array), (array)->count + 1) &&                                              \
     ((array)->items[(array)->count] = (__VA_ARGS__), (array)->count++, true))

#endif
