/* The core's limit for float32 arithmetic: independent multiply-adds, all in registers. */
#include <stddef.h>

#if defined(__AVX512F__)
enum { VECTOR_BYTES = 64, CHAINS = 24 };
#elif defined(__AVX__)
enum { VECTOR_BYTES = 32, CHAINS = 12 };
#else
enum { VECTOR_BYTES = 16, CHAINS = 24 };
#endif

typedef float vec __attribute__((vector_size(VECTOR_BYTES)));

static volatile float factor = 0.5F, kept;

/* Returns how many operations it did, with two for each multiply-add. */
__attribute__((visibility("default"))) double multiply_and_add(size_t rounds);

double multiply_and_add(size_t rounds) {
    const vec half = (vec){0} + factor;
    vec sums[CHAINS];
    for (int i = 0; i < CHAINS; i++)
        sums[i] = half * (float)i;
    for (size_t round = 0; round < rounds; round++) {
#pragma GCC unroll 24
        for (int i = 0; i < CHAINS; i++)
            sums[i] = sums[i] * half + half;
    }
    for (int i = 1; i < CHAINS; i++)
        sums[0] += sums[i];
    float total = 0;
    for (size_t lane = 0; lane < VECTOR_BYTES / sizeof(float); lane++)
        total += sums[0][lane];
    kept = total;
    return 2.0 * (double)rounds * CHAINS * VECTOR_BYTES / sizeof(float);
}
