/* The processes that compute on an NVIDIA card, and whether they are the job's. */
#ifndef JF_SENSOR_NVML_USERS_H
#define JF_SENSOR_NVML_USERS_H

#include "sensor/nvml_cards.h"

typedef enum {
    JF_USED_BY_JOB,
    JF_USED_BY_NOBODY,
    JF_USED_BY_OTHERS,
    JF_USE_UNKNOWN, /* The driver does not say, or its process ids may not be ours. */
} jf_nvml_use;

jf_nvml_use jf_nvml_find_use(const jf_nvml_card *card);

/* Gives NVML's status. It warns, once, if another job is on a card in the total, or if ours is on a
 * card outside it. */
int jf_nvml_count_users(jf_nvml_card *card, int64_t *process_count);

#endif
