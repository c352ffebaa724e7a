/* The delta coding of samples, spans, values and GPU work. docs/recordings.md gives the format. */
#ifndef JF_RECORD_CHUNK_H
#define JF_RECORD_CHUNK_H

#include "record/recording.h"

enum {
    JF_CHUNK_ITEMS = 16384,
    JF_CHUNK_BYTES = JF_CHUNK_ITEMS * 30, /* The most that so many items can take. */
    JF_ITEM_LEAST_BYTES = 2,
};

/* These take at most JF_CHUNK_ITEMS, and return the number of bytes written. */
size_t jf_encode_samples(const jf_sample *samples, size_t count, uint8_t *bytes);
size_t jf_encode_spans(const jf_recorded_span *spans, size_t count, uint8_t *bytes);
size_t jf_encode_tasks(const jf_recorded_span *spans, size_t count, uint8_t *bytes);
size_t jf_encode_values(const jf_recorded_value *values, size_t count, uint8_t *bytes);
size_t jf_encode_gpu_work(const jf_gpu_work *work, size_t count, uint8_t *bytes);

/* These return false unless the bytes hold exactly count valid items. */
bool jf_decode_samples(const uint8_t *bytes, size_t length, jf_sample *samples, size_t count);
bool jf_decode_spans(const uint8_t *bytes, size_t length, size_t label_count,
                     jf_recorded_span *spans, size_t count);
bool jf_decode_tasks(const uint8_t *bytes, size_t length, jf_recorded_span *spans, size_t count);
bool jf_decode_values(const uint8_t *bytes, size_t length, size_t label_count,
                      jf_recorded_value *values, size_t count);
bool jf_decode_gpu_work(const uint8_t *bytes, size_t length, jf_gpu_work *work, size_t count);

/* Ask this before anything is allocated for a count that a file claims. */
static inline bool jf_chunk_can_hold(size_t length, size_t count) {
    return count > 0 && count <= length / JF_ITEM_LEAST_BYTES;
}

static inline bool jf_time_is_valid(int64_t time_ns) {
    return -JF_TIME_LIMIT_NS <= time_ns && time_ns <= JF_TIME_LIMIT_NS;
}

#endif
