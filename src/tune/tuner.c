#include "tune/tuner.h"

#include "device/backend.h"

jf_status jf_tuner_tell(jf_tuner *t, const char *format, ...) {
    const int64_t now_ns = jf_now_ns();
    if (now_ns - t->told_ns < JF_TICK_NS)
        return JF_OK;
    t->told_ns = now_ns;
    jf_line text;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    return jf_ticker_tell(&t->ticker, text, t->err);
}

jf_status jf_tuner_warn(jf_tuner *t, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const char *text = jf_arena_vprintf(&t->tuning->arena, format, arguments);
    va_end(arguments);
    for (size_t i = 0; text && i < t->tuning->warnings.count; i++)
        if (strcmp(t->tuning->warnings.items[i], text) == 0)
            return JF_OK;
    return text && jf_array_push(&t->tuning->warnings, text) ? JF_OK : jf_fail_memory(t->err);
}

jf_status jf_tuner_add_variant(jf_tuner *t, jf_setting setting, jf_variant **variant) {
    if (!jf_array_reserve(&t->variants, t->variants.count + 1))
        return jf_fail_memory(t->err);
    JF_TRY(jf_variant_create(setting, variant, t->err));
    t->variants.items[t->variants.count++] = *variant;
    return JF_OK;
}

void jf_tuner_drop(jf_tuner *t, jf_variant *variant) {
    for (size_t i = 0; i < t->variants.count; i++) {
        if (t->variants.items[i] == variant) {
            t->variants.items[i] = t->variants.items[--t->variants.count];
            jf_variant_free(variant);
            return;
        }
    }
}

static bool has_precision(const jf_session *platform, jf_precision precision) {
    if (platform->backend)
        return jf_backend_precision(platform->backend, precision) == precision;
    const jf_multiplier *multiplier = jf_level_multiplier(&platform->level, precision);
    return multiplier && multiplier->precision == precision;
}

size_t jf_tuner_precisions(const jf_tuner *t, const jf_session *platform,
                           jf_precision precisions[JF_PRECISION_COUNT]) {
    static const jf_precision by_error[] = {JF_PRECISION_INT16, JF_PRECISION_TF32,
                                            JF_PRECISION_FP16, JF_PRECISION_BF16,
                                            JF_PRECISION_INT8};
    const bool may_narrow = t->options.max_error > 0 && t->samples.count > 1 &&
                            (platform->choices.listed.count > 0 || platform->backend);
    size_t count = 0;
    for (size_t i = 0; may_narrow && i < JF_COUNT_OF(by_error); i++)
        if (has_precision(platform, by_error[i]))
            precisions[count++] = by_error[i];
    return count;
}
