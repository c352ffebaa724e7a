#include "sensor/visible_gpus.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static const jf_gpu_id *find_entry(jf_gpu_ids all, const char *entry) {
    entry += strspn(entry, " ");
    if (isdigit((unsigned char)*entry)) {
        const unsigned long index = strtoul(entry, NULL, 10);
        return index < all.count ? &all.items[index] : NULL;
    }
    const size_t length = strcspn(entry, ", ");
    const jf_gpu_id *found = NULL;
    for (size_t i = 0; length > strlen("GPU-") && i < all.count; i++) {
        if (strncasecmp(all.items[i].uuid, entry, length) != 0)
            continue;
        if (found && found->key != all.items[i].key)
            return NULL;
        found = &all.items[i];
    }
    return found;
}

jf_gpu_ids jf_gpus_visible(jf_sensors *sensors, jf_gpu_ids all, const char *list) {
    if (!list)
        return all;
    jf_gpu_ids visible = {.items = jf_sensors_alloc(sensors, strlen(list) * sizeof(jf_gpu_id))};
    for (const jf_gpu_id *named; visible.items && (named = find_entry(all, list));) {
        visible.items[visible.count++] = *named;
        list += strcspn(list, ",");
        list += *list == ',';
    }
    return visible;
}

bool jf_gpus_include(jf_gpu_ids gpus, uint64_t key) {
    for (size_t i = 0; i < gpus.count; i++)
        if (gpus.items[i].key == key)
            return true;
    return false;
}
