/* Between floats and bytes. These are plain loops, which the compiler vectorises. */

/* Floats of one sign are in the order of their bits, with NaN beyond infinity. */
static void widen_bounds(size_t count, const float *x, float bounds[2]) {
    uint32_t low = bits_of(-fabsf(bounds[0]));
    int32_t high = (int32_t)bits_of(fabsf(bounds[1]));
    for (size_t i = 0; i < count; i++) {
        low = JF_MAX(low, bits_of(x[i]));
        high = JF_MAX(high, (int32_t)bits_of(x[i]));
    }
    memcpy(&bounds[0], &low, sizeof low);
    memcpy(&bounds[1], &high, sizeof high);
}

static void quantize(size_t count, const float *restrict x, jf_byte_coding coding,
                     uint8_t *restrict out) {
    for (size_t i = 0; i < count; i++)
        out[i] = (uint8_t)(nearest_code(x[i] / coding.scale, coding.zero) ^ coding.flip);
}

static void dequantize(size_t count, const uint8_t *restrict x, jf_byte_coding coding,
                       float *restrict out) {
    for (size_t i = 0; i < count; i++)
        out[i] = (float)((x[i] ^ coding.flip) - coding.zero) * coding.scale;
}
