#include "ops/text/pattern.h"

#include <inttypes.h>
#include <stdlib.h>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

/* PCRE2 limits the steps from each place where a match may start, but not their sum. So a search
 * is first allowed only a few from each. One that needs more is repeated with a slower form of the
 * pattern, which counts every step against an allowance for all the searches of a run. */
enum { QUICK_STEPS = 1000, MOST_MILLION_STEPS = 50, MORE_STEPS_PER_BYTE = 200 };

/* Passing over this many bytes, or putting them into the result, counts as a step. */
enum { BYTES_PER_STEP = 16 };

/* The memory of a few hundred thousand nested repeats. */
enum { FIRST_STACK_BYTES = 32 << 10, MOST_STACK_MIB = 64 };

enum { MOST_PATTERN_KIB = 256 };

struct jf_pattern {
    pcre2_code *quick;
    pcre2_code *counted; /* NULL if that form is too large for PCRE2. */
    uint32_t groups, source_bytes;
};

static jf_status fail_with_code(jf_error *err, jf_status status, const char *what, int code) {
    if (code == PCRE2_ERROR_NOMEMORY || code == PCRE2_ERROR_HEAP_FAILED)
        return jf_fail_memory(err);
    PCRE2_UCHAR cause[128];
    pcre2_get_error_message(code, cause, sizeof cause);
    return jf_fail(err, status, "%s: %s", what, (const char *)cause);
}

static jf_status compile_form(jf_string source, uint32_t options, pcre2_code **form,
                              jf_error *err) {
    int code;
    size_t offset;
    *form = pcre2_compile((PCRE2_SPTR)source.bytes, source.length,
                          options | PCRE2_UTF | PCRE2_MATCH_INVALID_UTF | PCRE2_NEVER_BACKSLASH_C,
                          &code, &offset, NULL);
    if (!*form) {
        const jf_status status = fail_with_code(err, JF_BAD_MODEL, "its pattern is wrong", code);
        jf_error_prefix(err, "at byte %zu", offset);
        return status;
    }
    /* Where the system forbids compiling to machine code, PCRE2 interprets the pattern. */
    pcre2_jit_compile(*form, PCRE2_JIT_COMPLETE);
    return JF_OK;
}

static jf_status compile(const jf_node *node, uint32_t options, void **state, jf_error *err) {
    if (!jf_node_attribute(node, "pattern"))
        return jf_fail(err, JF_BAD_MODEL, "it has no pattern");
    const jf_string source = jf_string_attribute(node, "pattern");
    if (source.length > (size_t)MOST_PATTERN_KIB << 10)
        return jf_fail(err, JF_UNSUPPORTED, "a pattern of more than %d KiB is not supported",
                       MOST_PATTERN_KIB);
    jf_pattern *pattern = *state = calloc(1, sizeof *pattern);
    if (!pattern)
        return jf_fail_memory(err);
    pattern->source_bytes = (uint32_t)source.length;
    JF_TRY(compile_form(source, options, &pattern->quick, err));
    pcre2_pattern_info(pattern->quick, PCRE2_INFO_CAPTURECOUNT, &pattern->groups);
    return compile_form(source, options | PCRE2_AUTO_CALLOUT, &pattern->counted, NULL) ==
                   JF_NO_MEMORY
               ? jf_fail_memory(err)
               : JF_OK;
}

jf_status jf_pattern_open(const jf_node *node, int64_t opset, void **pattern, jf_error *err) {
    (void)opset;
    return compile(node, PCRE2_UCP, pattern, err);
}

/* ONNX means RE2's syntax, in which \d and \w are ASCII. */
static jf_status full_match_open(const jf_node *node, int64_t opset, void **pattern,
                                 jf_error *err) {
    (void)opset;
    return compile(node, PCRE2_ANCHORED | PCRE2_ENDANCHORED | PCRE2_DOLLAR_ENDONLY, pattern, err);
}

void jf_pattern_close(void *pattern) {
    pcre2_code_free(((jf_pattern *)pattern)->quick);
    pcre2_code_free(((jf_pattern *)pattern)->counted);
    free(pattern);
}

size_t jf_pattern_pieces(const jf_pattern *pattern) {
    return JF_MAX(pattern->groups, 1);
}

typedef struct {
    const jf_pattern *pattern;
    pcre2_match_data *data;
    pcre2_match_context *context;
    pcre2_jit_stack *stack;
    int64_t steps_left;
    size_t last_position;
} matcher;

static int count_step(pcre2_callout_block *step, void *context) {
    matcher *m = context;
    m->steps_left -=
        1 + labs((long)step->current_position - (long)m->last_position) / BYTES_PER_STEP;
    m->last_position = step->current_position;
    return m->steps_left < 0 ? PCRE2_ERROR_MATCHLIMIT : 0;
}

static void allow_quick_steps(matcher *m) {
    pcre2_set_match_limit(m->context, QUICK_STEPS + m->pattern->source_bytes);
}

static jf_status begin_matching(matcher *m, const jf_pattern *pattern, jf_error *err) {
    *m = (matcher){pattern, pcre2_match_data_create_from_pattern(pattern->quick, NULL),
                   pcre2_match_context_create(NULL),
                   .steps_left = MOST_MILLION_STEPS * INT64_C(1000000)};
    if (!m->data || !m->context)
        return jf_fail_memory(err);
    allow_quick_steps(m);
    pcre2_set_heap_limit(m->context, MOST_STACK_MIB << 10);
    pcre2_set_callout(m->context, count_step, m);
    return JF_OK;
}

/* A long pattern, such as a list of words, takes more steps at each byte. */
static void begin_text(matcher *m, jf_string text) {
    m->steps_left += (int64_t)text.length * (MORE_STEPS_PER_BYTE + m->pattern->source_bytes);
    m->last_position = 0;
}

static void end_matching(matcher *m) {
    pcre2_match_data_free(m->data);
    pcre2_match_context_free(m->context);
    pcre2_jit_stack_free(m->stack);
}

static int match(matcher *m, const pcre2_code *form, jf_string text, size_t offset,
                 uint32_t options) {
    for (;;) {
        const int result = pcre2_match(form, (PCRE2_SPTR)text.bytes, text.length, offset, options,
                                       m->data, m->context);
        if (result != PCRE2_ERROR_JIT_STACKLIMIT || m->stack)
            return result;
        /* A stack of its own costs a mapping, which most patterns never need. */
        m->stack = pcre2_jit_stack_create(FIRST_STACK_BYTES, (size_t)MOST_STACK_MIB << 20, NULL);
        if (!m->stack)
            return PCRE2_ERROR_NOMEMORY;
        pcre2_jit_stack_assign(m->context, NULL, m->stack);
    }
}

static jf_status refuse_work(const matcher *m, int code, jf_error *err) {
    if (code == PCRE2_ERROR_JIT_STACKLIMIT || code == PCRE2_ERROR_HEAPLIMIT)
        return jf_fail(err, JF_UNSUPPORTED,
                       "its pattern needs too much work on this text: over %d MiB to backtrack",
                       MOST_STACK_MIB);
    if (m->steps_left < 0)
        return jf_fail(err, JF_UNSUPPORTED,
                       "its pattern needs too much work on this text: over %d million steps, and "
                       "%" PRIu32 " more for each byte",
                       MOST_MILLION_STEPS, MORE_STEPS_PER_BYTE + m->pattern->source_bytes);
    return fail_with_code(err, JF_UNSUPPORTED, "its pattern needs too much work on this text",
                          code);
}

static jf_status search(matcher *m, jf_string text, size_t offset, uint32_t options, bool *found,
                        jf_error *err) {
    int result = match(m, m->pattern->quick, text, offset, options);
    if (result == PCRE2_ERROR_MATCHLIMIT && m->pattern->counted) {
        pcre2_set_match_limit(m->context, UINT32_MAX);
        result = match(m, m->pattern->counted, text, offset, options);
        allow_quick_steps(m);
    }
    *found = result > 0;
    return result > 0 || result == PCRE2_ERROR_NOMATCH ? JF_OK : refuse_work(m, result, err);
}

/* Groups that look ahead can make a result far larger than its text. */
static jf_status keep_piece(matcher *m, jf_string piece, jf_pieces *pieces, jf_error *err) {
    m->steps_left -= 1 + (int64_t)(piece.length / BYTES_PER_STEP);
    if (m->steps_left < 0)
        return refuse_work(m, PCRE2_ERROR_MATCHLIMIT, err);
    return jf_array_push(pieces, piece) ? JF_OK : jf_fail_memory(err);
}

static jf_status find_in_text(matcher *m, jf_string text, jf_pieces *pieces, jf_error *err) {
    const size_t *ends = pcre2_get_ovector_pointer(m->data);
    begin_text(m, text);
    for (size_t offset = 0, was_empty = 0;; offset = ends[1]) {
        bool found;
        JF_TRY(search(m, text, offset, was_empty ? PCRE2_NOTEMPTY_ATSTART : 0, &found, err));
        if (!found)
            return JF_OK;
        was_empty = ends[0] >= ends[1];
        for (size_t group = m->pattern->groups > 0; group <= m->pattern->groups; group++) {
            const size_t start = ends[2 * group], end = ends[2 * group + 1];
            JF_TRY(keep_piece(
                m, start < end ? (jf_string){text.bytes + start, end - start} : (jf_string){"", 0},
                pieces, err));
        }
    }
}

jf_status jf_pattern_find_all(const jf_pattern *pattern, const jf_string *texts, size_t count,
                              jf_pieces *pieces, jf_error *err) {
    matcher m;
    jf_status status = begin_matching(&m, pattern, err);
    for (size_t i = 0; status == JF_OK && i < count; i++)
        status = find_in_text(&m, texts[i], pieces, err);
    end_matching(&m);
    return status;
}

static jf_status find_all_evaluate(const jf_call *call, jf_error *err) {
    const jf_string *texts;
    size_t count;
    JF_TRY(jf_string_input(call, 0, &texts, &count, err));
    const size_t columns = jf_pattern_pieces(call->state);
    jf_pieces pieces = {0};
    jf_status status = jf_pattern_find_all(call->state, texts, count, &pieces, err);
    if (status == JF_OK)
        status = jf_pieces_to_tensor(&pieces, columns > 1 ? columns : 0, &call->outputs[0], err);
    free(pieces.items);
    return status;
}

static jf_status full_match_evaluate(const jf_call *call, jf_error *err) {
    const jf_string *texts;
    size_t count;
    JF_TRY(jf_string_input(call, 0, &texts, &count, err));
    JF_TRY(jf_tensor_allocate(JF_BOOL, &call->inputs[0]->shape, &call->outputs[0], err));
    matcher m;
    jf_status status = begin_matching(&m, call->state, err);
    for (size_t i = 0; status == JF_OK && i < count; i++) {
        begin_text(&m, texts[i]);
        status = search(&m, texts[i], 0, 0, (bool *)call->outputs[0]->data + i, err);
    }
    end_matching(&m);
    return status;
}

const jf_op jf_pattern_ops[] = {
    {"RegexFullMatch", 1, 1, .evaluate = full_match_evaluate, .open = full_match_open,
     .close = jf_pattern_close},
    {"jouleflow.FindAll", 1, 1, .evaluate = find_all_evaluate, .open = jf_pattern_open,
     .close = jf_pattern_close},
    {0},
};
