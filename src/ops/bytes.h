/* Whole tensors between float32 and 8-bit codes, on all the threads. */
#ifndef JF_OPS_BYTES_H
#define JF_OPS_BYTES_H

#include <string.h>

#include "ops/op.h"

static inline bool jf_is_byte(jf_type type) {
    return type == JF_INT8 || type == JF_UINT8;
}

static inline uint8_t jf_byte_flip(jf_type type) {
    return type == JF_INT8 ? 128 : 0;
}

/* For bytes of this type. The scale and the zero point have one element each, or are NULL. */
jf_byte_coding jf_byte_coding_of(jf_type type, const jf_value *scale, const jf_value *zero);

/* The unsigned coding that spans 0 and all of x, as DynamicQuantizeLinear defines it. Its scale is
 * not finite unless all of x is. The pool may be NULL. */
jf_byte_coding jf_byte_coding_fit(const jf_kernels *kernels, jf_pool *pool, size_t count,
                                  const float *x);

void jf_quantize(const jf_context *context, size_t count, const float *x, jf_byte_coding coding,
                 uint8_t *out);
void jf_dequantize(const jf_context *context, size_t count, const uint8_t *x, jf_byte_coding coding,
                   float *out);

#endif
