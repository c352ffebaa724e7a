#include "report/trace/ids.h"

#include <stdlib.h>

/* Linux gives no id this high. */
enum { FIRST_MADE_UP_ID = 5000000 };

int64_t jf_trace_id(jf_trace_ids *ids, jf_trace_actor actor) {
    uint32_t number, place;
    if (!jf_text_set_add(&ids->actors, &actor, sizeof actor, &number))
        return 0;
    if (number < ids->ids.count)
        return ids->ids.items[number];
    int64_t id = actor.thread_id;
    if (actor.purpose || id <= 0 || id >= FIRST_MADE_UP_ID ||
        jf_text_set_find(&ids->taken, &id, sizeof id, &place))
        id = FIRST_MADE_UP_ID + (int64_t)number;
    return jf_text_set_add(&ids->taken, &id, sizeof id, &place) && jf_array_push(&ids->ids, id) ? id
                                                                                                : 0;
}

void jf_trace_ids_free(jf_trace_ids *ids) {
    jf_text_set_free(&ids->actors);
    jf_text_set_free(&ids->taken);
    free(ids->ids.items);
}
