#include "ops/text/pattern.h"

#include <stdlib.h>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

/* A pattern that backtracks without end stops at these: a fraction of a second's work for one
 * search, and the memory of a few hundred thousand nested repeats. */
enum { MOST_STEPS = 50000000, FIRST_STACK_BYTES = 32 << 10, MOST_STACK_BYTES = 64 << 20 };

struct jf_pattern {
    pcre2_code *code;
    uint32_t groups;
};

static jf_status fail_with_code(jf_error *err, jf_status status, const char *what, int code) {
    PCRE2_UCHAR cause[128];
    pcre2_get_error_message(code, cause, sizeof cause);
    return jf_fail(err, status, "%s: %s", what, (const char *)cause);
}

static jf_status compile(const jf_node *node, uint32_t options, void **state, jf_error *err) {
    if (!jf_node_attribute(node, "pattern"))
        return jf_fail(err, JF_BAD_MODEL, "it has no pattern");
    jf_pattern *pattern = *state = calloc(1, sizeof *pattern);
    if (!pattern)
        return jf_fail_memory(err);
    const jf_string source = jf_string_attribute(node, "pattern");
    int code;
    size_t offset;
    pattern->code =
        pcre2_compile((PCRE2_SPTR)source.bytes, source.length,
                      options | PCRE2_UTF | PCRE2_MATCH_INVALID_UTF | PCRE2_NEVER_BACKSLASH_C,
                      &code, &offset, NULL);
    if (!pattern->code) {
        const jf_status status = fail_with_code(err, JF_BAD_MODEL, "its pattern is wrong", code);
        jf_error_prefix(err, "at byte %zu", offset);
        return status;
    }
    /* Where the system forbids compiling to machine code, PCRE2 interprets the pattern. */
    pcre2_jit_compile(pattern->code, PCRE2_JIT_COMPLETE);
    pcre2_pattern_info(pattern->code, PCRE2_INFO_CAPTURECOUNT, &pattern->groups);
    return JF_OK;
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
    pcre2_code_free(((jf_pattern *)pattern)->code);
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
} matcher;

static jf_status begin_matching(matcher *m, const jf_pattern *pattern, jf_error *err) {
    *m = (matcher){pattern, pcre2_match_data_create_from_pattern(pattern->code, NULL),
                   pcre2_match_context_create(NULL), NULL};
    if (!m->data || !m->context)
        return jf_fail_memory(err);
    pcre2_set_match_limit(m->context, MOST_STEPS);
    pcre2_set_heap_limit(m->context, MOST_STACK_BYTES >> 10);
    return JF_OK;
}

static void end_matching(matcher *m) {
    pcre2_match_data_free(m->data);
    pcre2_match_context_free(m->context);
    pcre2_jit_stack_free(m->stack);
}

static jf_status search(matcher *m, jf_string text, size_t offset, uint32_t options, bool *found,
                        jf_error *err) {
    for (;;) {
        const int result = pcre2_match(m->pattern->code, (PCRE2_SPTR)text.bytes, text.length,
                                       offset, options, m->data, m->context);
        *found = result > 0;
        if (result > 0 || result == PCRE2_ERROR_NOMATCH)
            return JF_OK;
        /* A stack of its own costs a mapping, which most patterns never need. */
        if (result != PCRE2_ERROR_JIT_STACKLIMIT || m->stack ||
            !(m->stack = pcre2_jit_stack_create(FIRST_STACK_BYTES, MOST_STACK_BYTES, NULL)))
            return fail_with_code(err, JF_UNSUPPORTED,
                                  "its pattern needs too much work on this text", result);
        pcre2_jit_stack_assign(m->context, NULL, m->stack);
    }
}

static jf_status find_in_text(matcher *m, jf_string text, jf_pieces *pieces, jf_error *err) {
    const size_t *ends = pcre2_get_ovector_pointer(m->data);
    for (size_t offset = 0, was_empty = 0;; offset = ends[1]) {
        bool found;
        JF_TRY(search(m, text, offset, was_empty ? PCRE2_NOTEMPTY_ATSTART : 0, &found, err));
        if (!found)
            return JF_OK;
        was_empty = ends[0] >= ends[1];
        for (size_t group = m->pattern->groups > 0; group <= m->pattern->groups; group++) {
            const size_t start = ends[2 * group], end = ends[2 * group + 1];
            if (!jf_array_push(pieces, start < end ? (jf_string){text.bytes + start, end - start}
                                                   : (jf_string){"", 0}))
                return jf_fail_memory(err);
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
    for (size_t i = 0; status == JF_OK && i < count; i++)
        status = search(&m, texts[i], 0, 0, (bool *)call->outputs[0]->data + i, err);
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
