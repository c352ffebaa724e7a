/* The inside of a back end: a plug-in, its open device, and the weights that are on it. */
#ifndef JF_DEVICE_CARD_H
#define JF_DEVICE_CARD_H

#include <pthread.h>
#include <sys/types.h>

#include "device/backend.h"
#include "device/plugin.h"

struct jf_backend {
    jf_device device;
    const jf_plugin *plugin;
    jf_card *card;
    jf_device_facts facts;
    pid_t process_id;
    pthread_mutex_t turn;
    void *weights; /* A search tree of what has been uploaded for the session. */
};

/* The plug-in may be called only in a turn. A forked child is refused one, as it has no device. */
jf_status jf_backend_begin_turn(jf_backend *backend, jf_error *err);
void jf_backend_end_turn(jf_backend *backend);

typedef enum {
    JF_CONSTANT_PLAIN,
    JF_CONSTANT_FILTERS, /* With channels last, and scaled by the batch normalisation, if any. */
    JF_CONSTANT_SCALES,  /* Of the batch normalisation, with no value. */
    JF_CONSTANT_SHIFTS, /* Its shifts, with the value in them as a bias that came before, if any. */
} jf_constant_form;

/* How to make elements that are known ahead. */
typedef struct {
    jf_constant_form form;
    const jf_value *value;
    const jf_step *batch_norm;
} jf_constant;

/* Whether it is the back end's, for all plans to share. Others are the caller's to release. */
static inline bool jf_constant_is_shared(const jf_constant *constant) {
    return !constant->value || constant->value->known == JF_KNOWN_PER_SESSION;
}

/* These need a turn. */
jf_status jf_constant_upload(jf_backend *backend, const jf_constant *constant, jf_type type,
                             size_t count, void **fixed, jf_error *err);
void jf_backend_release_weights(jf_backend *backend);

#endif
