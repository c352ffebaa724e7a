#include "record/chunk.h"

#include <math.h>
#include <string.h>

#include "record/varint.h"

/* Differences are taken modulo 2^64, so no input can overflow. */

size_t jf_encode_samples(const jf_sample *samples, size_t count, uint8_t *bytes) {
    uint8_t *next = bytes;
    uint64_t time_ns = 0, raw = 0;
    for (size_t i = 0; i < count; i++) {
        next = jf_put_signed(next, (uint64_t)samples[i].time_ns - time_ns);
        next = jf_put_signed(next, (uint64_t)samples[i].raw - raw);
        time_ns = (uint64_t)samples[i].time_ns;
        raw = (uint64_t)samples[i].raw;
    }
    return (size_t)(next - bytes);
}

bool jf_decode_samples(const uint8_t *bytes, size_t length, jf_sample *samples, size_t count) {
    jf_varints from = {.bytes = bytes, .length = length};
    uint64_t time_ns = 0, raw = 0;
    for (size_t i = 0; i < count; i++) {
        time_ns += jf_take_signed(&from);
        raw += jf_take_signed(&from);
        samples[i] = (jf_sample){(int64_t)time_ns, (int64_t)raw};
        from.damaged |= !jf_time_is_valid(samples[i].time_ns);
    }
    return !from.damaged && from.position == length;
}

size_t jf_encode_spans(const jf_recorded_span *spans, size_t count, uint8_t *bytes) {
    uint8_t *next = bytes;
    uint64_t end_ns = 0;
    for (size_t i = 0; i < count; i++) {
        next = jf_put_unsigned(next, spans[i].label);
        next = jf_put_signed(next, (uint64_t)spans[i].start_ns - end_ns);
        end_ns = (uint64_t)spans[i].end_ns;
        next = jf_put_unsigned(next, end_ns - (uint64_t)spans[i].start_ns);
    }
    return (size_t)(next - bytes);
}

bool jf_decode_spans(const uint8_t *bytes, size_t length, size_t label_count,
                     jf_recorded_span *spans, size_t count) {
    jf_varints from = {.bytes = bytes, .length = length};
    uint64_t end_ns = 0;
    for (size_t i = 0; i < count; i++) {
        const uint64_t label = jf_take_unsigned(&from);
        const uint64_t start_ns = end_ns + jf_take_signed(&from);
        end_ns = start_ns + jf_take_unsigned(&from);
        const jf_recorded_span span = {(int64_t)start_ns, (int64_t)end_ns,
                                       .label = (uint32_t)label};
        from.damaged |= label >= label_count || !jf_time_is_valid(span.start_ns) ||
                        !jf_time_is_valid(span.end_ns) || span.end_ns < span.start_ns;
        spans[i] = span;
    }
    return !from.damaged && from.position == length;
}

size_t jf_encode_tasks(const jf_recorded_span *spans, size_t count, uint8_t *bytes) {
    uint8_t *next = bytes;
    for (size_t i = 0; i < count; i++)
        next = jf_put_unsigned(jf_put_unsigned(next, spans[i].task), spans[i].parent_task);
    return (size_t)(next - bytes);
}

bool jf_decode_tasks(const uint8_t *bytes, size_t length, jf_recorded_span *spans, size_t count) {
    jf_varints from = {.bytes = bytes, .length = length};
    for (size_t i = 0; i < count; i++) {
        const uint64_t task = jf_take_unsigned(&from), parent_task = jf_take_unsigned(&from);
        from.damaged |= task > UINT16_MAX || parent_task > UINT16_MAX;
        spans[i].task = (uint16_t)task;
        spans[i].parent_task = (uint16_t)parent_task;
    }
    return !from.damaged && from.position == length;
}

/* A double's bytes are reversed, so that a round number takes few. */
size_t jf_encode_values(const jf_recorded_value *values, size_t count, uint8_t *bytes) {
    uint8_t *next = bytes;
    uint64_t time_ns = 0, bits;
    for (size_t i = 0; i < count; i++) {
        memcpy(&bits, &values[i].value, sizeof bits);
        next = jf_put_unsigned(next, values[i].subject);
        next = jf_put_unsigned(next, values[i].quantity);
        next = jf_put_signed(next, (uint64_t)values[i].time_ns - time_ns);
        next = jf_put_unsigned(next, __builtin_bswap64(bits));
        time_ns = (uint64_t)values[i].time_ns;
    }
    return (size_t)(next - bytes);
}

bool jf_decode_values(const uint8_t *bytes, size_t length, size_t label_count,
                      jf_recorded_value *values, size_t count) {
    jf_varints from = {.bytes = bytes, .length = length};
    uint64_t time_ns = 0;
    for (size_t i = 0; i < count; i++) {
        const uint64_t subject = jf_take_unsigned(&from);
        const uint64_t quantity = jf_take_unsigned(&from);
        time_ns += jf_take_signed(&from);
        const uint64_t bits = __builtin_bswap64(jf_take_unsigned(&from));
        values[i] = (jf_recorded_value){(int64_t)time_ns, (uint32_t)subject, (uint32_t)quantity, 0};
        memcpy(&values[i].value, &bits, sizeof bits);
        from.damaged |= subject >= label_count || quantity >= label_count ||
                        !jf_time_is_valid(values[i].time_ns) || !isfinite(values[i].value);
    }
    return !from.damaged && from.position == length;
}

size_t jf_encode_gpu_work(const jf_gpu_work *work, size_t count, uint8_t *bytes) {
    uint8_t *next = bytes;
    uint64_t launch_ns = 0, end_ns = 0;
    for (size_t i = 0; i < count; i++) {
        next = jf_put_signed(next, (uint64_t)work[i].launch_ns - launch_ns);
        next = jf_put_signed(next, (uint64_t)work[i].start_ns - end_ns);
        launch_ns = (uint64_t)work[i].launch_ns;
        end_ns = (uint64_t)work[i].end_ns;
        next = jf_put_unsigned(next, end_ns - (uint64_t)work[i].start_ns);
    }
    return (size_t)(next - bytes);
}

bool jf_decode_gpu_work(const uint8_t *bytes, size_t length, jf_gpu_work *work, size_t count) {
    jf_varints from = {.bytes = bytes, .length = length};
    uint64_t launch_ns = 0, end_ns = 0;
    for (size_t i = 0; i < count; i++) {
        launch_ns += jf_take_signed(&from);
        const uint64_t start_ns = end_ns + jf_take_signed(&from);
        end_ns = start_ns + jf_take_unsigned(&from);
        work[i] = (jf_gpu_work){(int64_t)launch_ns, (int64_t)start_ns, (int64_t)end_ns};
        from.damaged |= !jf_time_is_valid(work[i].launch_ns) ||
                        !jf_time_is_valid(work[i].start_ns) || !jf_time_is_valid(work[i].end_ns) ||
                        work[i].end_ns < work[i].start_ns;
    }
    return !from.damaged && from.position == length;
}
