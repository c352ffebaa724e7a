/* NVIDIA's cards, and which of them CUDA gives to the job. */
#ifndef JF_SENSOR_NVML_CARDS_H
#define JF_SENSOR_NVML_CARDS_H

#include <sys/types.h>

#include "sensor/nvml_api.h"

enum { JF_NVML_MOST_USERS = 128 };

/* What the last look at a card's processes found. */
typedef struct {
    pid_t our_ids[JF_NVML_MOST_USERS];
    size_t our_count;
    int64_t stranger_since_ns; /* 0 if there was none. */
    bool has_looked, has_warned;
} jf_nvml_users;

typedef struct {
    const jf_nvml_api *api;
    jf_sensors *sensors;
    jf_nvml_device device;
    const char *sensor_name;
    char model[JF_NVML_TEXT_BYTES], uuid[JF_NVML_TEXT_BYTES];
    bool is_split; /* Into MIG slices. */
    bool is_the_jobs;
    const char *why_not; /* Of one that is not. */
    bool is_guess;       /* Whether it is the job's rests on a guess at CUDA's numbering. */
    bool has_counted;    /* Its energy counter has been above zero. */
    jf_nvml_users users;
} jf_nvml_card;

/* Sets is_the_jobs, why_not and is_guess. */
void jf_nvml_find_job_cards(jf_sensors *sensors, jf_nvml_card *cards, size_t count);

#endif
