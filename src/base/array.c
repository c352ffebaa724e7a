#include "base/array.h"

#include <stdlib.h>
#include <string.h>

#include "base/size.h"

void *jf_array_grow(void *items, size_t *capacity, size_t wanted, size_t item_bytes) {
    if (wanted <= *capacity)
        return items;
    const size_t roomy = JF_MAX(wanted, *capacity + *capacity / 2 + 8);
    char *grown = reallocarray(items, roomy, item_bytes);
    if (!grown)
        return items;
    memset(grown + *capacity * item_bytes, 0, (roomy - *capacity) * item_bytes);
    *capacity = roomy;
    return grown;
}
