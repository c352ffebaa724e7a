/* A back end that has only plain products, sums and ReLU, and runs them on the CPU. It calls its
 * arithmetic fp32 or tf32, and gives member m the time m + 1. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "device/plugin.h"

struct jf_card {
    char unused;
};

struct jf_routine {
    jf_routine_form form;
    char *workspace, *staging;
};

JF_API int stand_in_uploads, stand_in_releases;

static jf_status open_card(jf_card **card, jf_device_facts *facts, jf_error *err) {
    (void)err;
    static jf_card only;
    *card = &only;
    *facts = (jf_device_facts){"a stand-in",
                               {[JF_PRECISION_FP32] = true, [JF_PRECISION_TF32] = true},
                               {[JF_PRECISION_TF32] = 5e12}};
    return JF_OK;
}

static void close_card(jf_card *card) {
    (void)card;
}

static bool supports(const jf_card *card, const jf_command *command) {
    (void)card;
    if (command->unary.kind > JF_UNARY_CLAMP || command->operands[JF_A].type != JF_FLOAT32)
        return false;
    if (command->kind == JF_COMMAND_MAP)
        return command->map.operation <= JF_MAP_ADD;
    return command->kind == JF_COMMAND_PRODUCT && command->product.batches == 1 &&
           !command->product.a_is_transposed && !command->product.b_is_transposed;
}

static jf_status upload(jf_card *card, const void *data, size_t bytes, void **fixed,
                        jf_error *err) {
    (void)card, (void)err;
    *fixed = malloc(bytes);
    if (!*fixed)
        return JF_NO_MEMORY;
    memcpy(*fixed, data, bytes);
    stand_in_uploads++;
    return JF_OK;
}

static void release(jf_card *card, void *fixed) {
    (void)card;
    free(fixed);
    stand_in_releases++;
}

static jf_status load(jf_card *card, const jf_routine_form *form, jf_routine **routine,
                      jf_error *err) {
    (void)card, (void)err;
    *routine = malloc(sizeof **routine);
    if (!*routine)
        return JF_NO_MEMORY;
    **routine = (jf_routine){*form, calloc(1, form->workspace_bytes),
                             malloc(form->input_bytes + form->output_bytes)};
    return (*routine)->workspace && (*routine)->staging ? JF_OK : JF_NO_MEMORY;
}

static void unload(jf_routine *routine) {
    free(routine->workspace);
    free(routine->staging);
    free(routine);
}

static jf_status stage(jf_routine *routine, char **staging, jf_error *err) {
    (void)err;
    *staging = routine->staging;
    return JF_OK;
}

static float get(const jf_routine *routine, const jf_command *command, int operand, int64_t at) {
    const jf_operand *from = &command->operands[operand];
    const char *base = from->fixed ? from->fixed : routine->workspace;
    return from->type ? ((const float *)(base + from->offset))[at] : 0;
}

static void put(const jf_routine *routine, const jf_command *command, int64_t at, float x) {
    const jf_unary f = command->unary;
    ((float *)(routine->workspace + command->operands[JF_OUT].offset))[at] =
        f.kind ? fminf(fmaxf(x, f.alpha), f.beta) : x;
}

static void multiply(const jf_routine *routine, const jf_command *command) {
    const jf_product_form *p = &command->product;
    for (int64_t i = 0; i < p->rows * p->columns; i++) {
        float sum = get(routine, command, JF_C, i % p->columns) + get(routine, command, JF_D, i);
        for (int64_t k = 0; k < p->depth; k++)
            sum += p->scale * get(routine, command, JF_A, i / p->columns * p->depth + k) *
                   get(routine, command, JF_B, k * p->columns + i % p->columns);
        put(routine, command, i, sum);
    }
}

static void add(const jf_routine *routine, const jf_command *command) {
    const jf_map_form *map = &command->map;
    for (int64_t i = 0;; i++) {
        int64_t at[JF_C + 1] = {0}, rest = i;
        for (int axis = map->rank; axis-- > 0; rest /= map->dims[axis])
            for (int operand = 0; operand <= JF_C; operand++)
                at[operand] += rest % map->dims[axis] * map->strides[operand][axis];
        if (rest)
            return;
        put(routine, command, at[JF_OUT],
            get(routine, command, JF_A, at[JF_A]) + get(routine, command, JF_B, at[JF_B]) +
                get(routine, command, JF_C, at[JF_C]));
    }
}

static jf_status run(jf_routine *routine, const jf_watcher *watcher, jf_error *err) {
    (void)err;
    const jf_routine_form *form = &routine->form;
    memcpy(routine->workspace, routine->staging, form->input_bytes);
    for (const jf_command *c = form->commands; c < form->commands + form->command_count; c++) {
        (c->kind == JF_COMMAND_MAP ? add : multiply)(routine, c);
        if (watcher->members_ns)
            watcher->members_ns[c->member] = (int64_t)c->member + 1;
    }
    memcpy(routine->staging + form->input_bytes, routine->workspace + form->input_bytes,
           form->output_bytes);
    return JF_OK;
}

const jf_plugin *jf_plugin_table(void) {
    static const jf_plugin table = {JF_PLUGIN_VERSION, open_card, close_card, supports, upload,
                                    release,           load,      unload,     stage,    run};
    static const jf_plugin newer = {.version = JF_PLUGIN_VERSION + 1};
    return getenv("STAND_IN_IS_NEWER") ? &newer : &table;
}
