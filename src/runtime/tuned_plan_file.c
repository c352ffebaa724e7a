/* A plan as JSON. docs/tuning/plans.md describes the format. */
#include <limits.h>
#include <math.h>
#include <stdlib.h>

#include "base/draft.h"
#include "base/json.h"
#include "base/names.h"
#include "base/pool.h"
#include "base/text_set.h"
#include "base/trade_off_values.h"
#include "graph/file.h"
#include "jouleflow/plan.h"
#include "kernels/kernels.h"

#define FORMAT_NAME "jouleflow-plan"
enum { FORMAT_VERSION = 1, MOST_FILE_MIB = 16 };

/* A LIMIT of null is infinite, and a FIGURE of null is NaN. */
typedef enum {
    TEXT,
    COUNT,
    LIMIT,
    FIGURE,
    SIGNED_FIGURE,
    FLAG,
    GOAL,
    METRIC,
    DEVICE,
    PRECISION,
    KERNEL
} field_kind;

typedef struct {
    const char *key;
    size_t offset;
    field_kind kind;
    int least, most; /* Of a COUNT. */
} field;

#define IN_PLAN(member) #member, offsetof(jf_tuned_plan, member)
static const field plan_fields[] = {
    {IN_PLAN(model_name), .kind = TEXT},
    {IN_PLAN(model_fingerprint), .kind = TEXT},
    {IN_PLAN(cpu), .kind = TEXT},
    {IN_PLAN(cpu_count), COUNT, 1, INT_MAX},
    {IN_PLAN(gpu), .kind = TEXT},
    {IN_PLAN(goal), .kind = GOAL},
    {IN_PLAN(metric), .kind = METRIC},
    {IN_PLAN(max_error), .kind = LIMIT},
    {IN_PLAN(error), .kind = FIGURE},
    {IN_PLAN(service_error), .kind = LIMIT},
    {IN_PLAN(device), .kind = DEVICE},
    {IN_PLAN(isa), .kind = TEXT},
    {IN_PLAN(threads), COUNT, 0, JF_MAX_THREADS},
    {IN_PLAN(batch), COUNT, 1, INT_MAX},
    {IN_PLAN(precision), .kind = PRECISION},
};

#define TRADE_OFF_KEY "trade_off"
#define RESULTS_KEY "results"
static const field trade_off_fields[] = {
    {"estimated", offsetof(jf_tuned_plan, is_estimated), .kind = FLAG},
    {"net", offsetof(jf_tuned_plan, counts_net), .kind = FLAG},
};

#define IN_RESULT(member) #member, offsetof(jf_tune_result, member)
static const field result_fields[] = {
    {IN_RESULT(name), .kind = TEXT},
    {IN_RESULT(device), .kind = DEVICE},
    {IN_RESULT(threads), COUNT, 0, JF_MAX_THREADS},
    {IN_RESULT(batch), COUNT, 1, INT_MAX},
    {IN_RESULT(joules), .kind = SIGNED_FIGURE},
    {IN_RESULT(seconds), .kind = FIGURE},
    {IN_RESULT(cpu_seconds), .kind = FIGURE},
    {IN_RESULT(latency_s), .kind = FIGURE},
    {IN_RESULT(error), .kind = FIGURE},
    {"within_budget", offsetof(jf_tune_result, is_within_budget), .kind = FLAG},
    {"chosen", offsetof(jf_tune_result, is_chosen), .kind = FLAG},
};

static const field node_field = {"node", offsetof(jf_choice, node), .kind = TEXT},
                   hex_field = {"node_hex", offsetof(jf_choice, node), .kind = TEXT},
                   precision_field = {"precision", offsetof(jf_choice, precision),
                                      .kind = PRECISION},
                   kernel_field = {"kernel", offsetof(jf_choice, kernel), .kind = KERNEL};

static jf_status parse_text(field_kind kind, const char *text, void *place, jf_error *err) {
    if (kind == TEXT)
        *(const char **)place = text;
    return kind == GOAL        ? jf_goal_parse(text, place, err)
           : kind == METRIC    ? jf_metric_parse(text, place, err)
           : kind == DEVICE    ? jf_device_parse(text, place, err)
           : kind == PRECISION ? jf_precision_parse(text, place, err)
           : kind == KERNEL    ? jf_kernel_choice_parse(text, place, err)
                               : JF_OK;
}

static const char *text_of(field_kind kind, const void *place) {
    return kind == GOAL        ? jf_goal_name(*(const jf_goal *)place)
           : kind == METRIC    ? jf_metric_name(*(const jf_metric *)place)
           : kind == DEVICE    ? jf_device_name(*(const jf_device *)place)
           : kind == PRECISION ? jf_precision_name(*(const jf_precision *)place)
           : kind == KERNEL    ? jf_kernel_choice_name(*(const jf_kernel_choice *)place)
                               : *(const char *const *)place;
}

/* A text is borrowed from the object. */
static jf_status read_field(const json_t *object, const field *f, void *record, jf_error *err) {
    const json_t *value = json_object_get(object, f->key);
    void *place = (char *)record + f->offset;
    const double number = json_is_number(value) ? json_number_value(value) : NAN;
    if (!value)
        return jf_fail(err, JF_BAD_FILE, "\"%s\" is missing", f->key);
    if (f->kind == COUNT) {
        if (!(number >= f->least && number <= f->most && number == floor(number)))
            return jf_fail(err, JF_BAD_FILE, "\"%s\" must be a whole number from %d to %d", f->key,
                           f->least, f->most);
        *(int *)place = (int)number;
    } else if (f->kind == LIMIT || f->kind == FIGURE) {
        if (!(number >= 0) && !json_is_null(value))
            return jf_fail(err, JF_BAD_FILE, "\"%s\" must be a number from 0 up, or null", f->key);
        *(double *)place = f->kind == LIMIT && json_is_null(value) ? INFINITY : number;
    } else if (f->kind == SIGNED_FIGURE) {
        if (isnan(number) && !json_is_null(value))
            return jf_fail(err, JF_BAD_FILE, "\"%s\" must be a number, or null", f->key);
        *(double *)place = number;
    } else if (f->kind == FLAG) {
        if (!json_is_boolean(value))
            return jf_fail(err, JF_BAD_FILE, "\"%s\" must be true or false", f->key);
        *(bool *)place = json_is_true(value);
    } else if (!json_is_string(value)) {
        return jf_fail(err, JF_BAD_FILE, "\"%s\" must be a text in quotes", f->key);
    } else if (parse_text(f->kind, json_string_value(value), place, err) != JF_OK) {
        return jf_fail(err, JF_BAD_FILE, "%s", err->message);
    }
    return JF_OK;
}

static jf_status check_keys(json_t *object, const char *const *keys, size_t count, jf_error *err) {
    size_t index;
    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at))
        if (jf_name_find("key", keys, count, json_object_iter_key(at), &index, NULL) != JF_OK) {
            jf_line known = "";
            for (size_t i = 0; i < count; i++)
                jf_line_list(known, keys[i]);
            return jf_fail(err, JF_BAD_FILE, "\"%.200s\" is not a key; those are %.400s",
                           json_object_iter_key(at), known);
        }
    return JF_OK;
}

/* The object has each of the fields, and perhaps the other keys, which end with NULL. */
static jf_status read_fields(json_t *object, const field *fields, size_t field_count,
                             const char *const *other_keys, void *record, jf_error *err) {
    if (!json_is_object(object))
        return jf_fail(err, JF_BAD_FILE, "it must be keys and values in braces");
    const char *keys[2 * JF_COUNT_OF(plan_fields)];
    size_t count = 0;
    for (; other_keys && other_keys[count]; count++)
        keys[count] = other_keys[count];
    for (size_t i = 0; i < field_count; i++)
        keys[count++] = fields[i].key;
    JF_TRY(check_keys(object, keys, count, err));
    for (size_t i = 0; i < field_count; i++)
        JF_TRY(read_field(object, &fields[i], record, err));
    return JF_OK;
}

static jf_status read_trade_off(json_t *object, jf_arena *arena, jf_tuned_plan *plan,
                                jf_error *err) {
    JF_TRY(read_fields(object, trade_off_fields, JF_COUNT_OF(trade_off_fields),
                       (const char *[]){RESULTS_KEY, NULL}, plan, err));
    const json_t *list = json_object_get(object, RESULTS_KEY);
    if (!json_is_array(list) || json_array_size(list) > JF_MOST_TRADE_OFF_RESULTS)
        return jf_fail(err, JF_BAD_FILE, "\"%s\" must be a list of up to %d", RESULTS_KEY,
                       JF_MOST_TRADE_OFF_RESULTS);
    jf_tune_result *results;
    plan->result_count = json_array_size(list);
    if (!JF_ARENA_FILL(arena, results, plan->result_count))
        return jf_fail_memory(err);
    plan->results = results;
    for (size_t i = 0; i < plan->result_count; i++) {
        const jf_status status = read_fields(json_array_get(list, i), result_fields,
                                             JF_COUNT_OF(result_fields), NULL, &results[i], err);
        if (status != JF_OK) {
            jf_error_prefix(err, "result %zu", i + 1);
            return status;
        }
    }
    return JF_OK;
}

static jf_status decode_hex(jf_arena *arena, const char **text, jf_error *err) {
    const size_t length = strlen(*text);
    char *bytes;
    if (!JF_ARENA_FILL(arena, bytes, length / 2 + 1))
        return jf_fail_memory(err);
    for (size_t i = 0; i < length / 2; i++)
        bytes[i] = (char)strtol((char[]){(*text)[2 * i], (*text)[2 * i + 1], '\0'}, NULL, 16);
    if (strspn(*text, "0123456789abcdef") != length || 2 * strlen(bytes) != length)
        return jf_fail(err, JF_BAD_FILE, "\"node_hex\" must be pairs of digits from 01 to ff");
    *text = bytes;
    return JF_OK;
}

static jf_status read_choice(json_t *object, jf_arena *arena, jf_choice *choice, jf_error *err) {
    const char *const keys[] = {node_field.key, hex_field.key, precision_field.key,
                                kernel_field.key};
    if (!json_is_object(object))
        return jf_fail(err, JF_BAD_FILE, "it must be like {\"node\": ..., \"precision\": ...}");
    JF_TRY(check_keys(object, keys, JF_COUNT_OF(keys), err));
    const bool is_hex = json_object_get(object, hex_field.key);
    if (is_hex && json_object_get(object, node_field.key))
        return jf_fail(err, JF_BAD_FILE, "it has both \"node\" and \"node_hex\"");
    JF_TRY(read_field(object, is_hex ? &hex_field : &node_field, choice, err));
    if (is_hex)
        JF_TRY(decode_hex(arena, &choice->node, err));
    JF_TRY(read_field(object, &precision_field, choice, err));
    return json_object_get(object, kernel_field.key)
               ? read_field(object, &kernel_field, choice, err)
               : JF_OK;
}

/* The set holds the nodes' names. A choice that only repeats an earlier one is dropped. */
static jf_status read_choices(const json_t *list, jf_text_set *nodes, jf_tuned_plan *plan,
                              jf_error *err) {
    jf_choice *choices;
    if (!json_is_array(list))
        return jf_fail(err, JF_BAD_FILE, "\"choices\" %s", list ? "must be a list" : "is missing");
    if (!JF_ARENA_FILL(&nodes->arena, choices, json_array_size(list)))
        return jf_fail_memory(err);
    plan->choices = choices;
    for (size_t i = 0; i < json_array_size(list); i++) {
        jf_choice choice = {.node = ""};
        const jf_status status = read_choice(json_array_get(list, i), &nodes->arena, &choice, err);
        if (status != JF_OK) {
            jf_error_prefix(err, *choice.node ? "choice %zu (\"%.200s\")" : "choice %zu%s", i + 1,
                            choice.node);
            return status;
        }
        uint32_t number;
        if (!jf_text_set_add(nodes, choice.node, strlen(choice.node), &number))
            return jf_fail_memory(err);
        if (number == plan->choice_count)
            choices[plan->choice_count++] = choice;
        if (choices[number].precision != choice.precision ||
            choices[number].kernel != choice.kernel)
            return jf_fail(err, JF_BAD_FILE, "node \"%.200s\" has two choices that differ",
                           choice.node);
    }
    return JF_OK;
}

static jf_status read_plan(json_t *root, jf_text_set *nodes, jf_tuned_plan *plan, jf_error *err) {
    const char *format = json_string_value(json_object_get(root, "format"));
    if (!format || strcmp(format, FORMAT_NAME) != 0)
        return jf_fail(err, JF_BAD_FILE, "it is not a plan, whose \"format\" is \"%s\"",
                       FORMAT_NAME);
    int version = 0;
    JF_TRY(read_field(root, &(field){"version", 0, COUNT, 1, INT_MAX}, &version, err));
    if (version > FORMAT_VERSION)
        return jf_fail(err, JF_UNSUPPORTED,
                       "the plan has version %d, and Jouleflow %s reads up to %d; upgrade, or tune "
                       "the model again",
                       version, jf_version(), FORMAT_VERSION);
    JF_TRY(read_fields(root, plan_fields, JF_COUNT_OF(plan_fields),
                       (const char *[]){"format", "version", "choices", TRADE_OFF_KEY, NULL}, plan,
                       err));
    json_t *trade_off = json_object_get(root, TRADE_OFF_KEY);
    if (trade_off && !json_is_null(trade_off) &&
        read_trade_off(trade_off, &nodes->arena, plan, err) != JF_OK) {
        jf_error_prefix(err, "\"%s\"", TRADE_OFF_KEY);
        return err->status;
    }
    if (jf_level_select(plan->isa, &(jf_level){0}, NULL) != JF_OK)
        return jf_fail(err, JF_BAD_FILE,
                       "\"isa\" is \"%.200s\"; it can be empty, or as JOULEFLOW_ISA, such as avx2",
                       plan->isa);
    return read_choices(json_object_get(root, "choices"), nodes, plan, err);
}

jf_status jf_tuned_plan_decode(const char *text, size_t size, jf_tuned_plan **plan, jf_error *err) {
    *plan = NULL;
    jf_error unused;
    err = err ? err : &unused;
    if (size > (size_t)MOST_FILE_MIB << 20)
        return jf_fail(err, JF_UNSUPPORTED, "a plan of more than %d MiB is not supported",
                       MOST_FILE_MIB);
    if (size && memchr(text, '\0', size))
        return jf_fail(err, JF_BAD_FILE, "it is not a plan, which is JSON saved as UTF-8");
    json_t *root;
    JF_TRY(jf_json_parse("it", text, size, JSON_REJECT_DUPLICATES, &root, err));
    jf_text_set nodes = {0};
    jf_tuned_plan read = {0};
    jf_status status = read_plan(root, &nodes, &read, err);
    if (status == JF_OK)
        status = jf_tuned_plan_copy(&read, plan, err);
    jf_text_set_free(&nodes);
    json_decref(root);
    return status;
}

jf_status jf_tuned_plan_load(const char *path, jf_tuned_plan **plan, jf_error *err) {
    *plan = NULL;
    jf_bytes bytes;
    JF_TRY(jf_file_map(path, &bytes, err));
    const jf_status status = jf_tuned_plan_decode((const char *)bytes.data, bytes.size, plan, err);
    jf_file_unmap(bytes);
    if (status != JF_OK)
        jf_error_prefix(err, "%s", path);
    return status;
}

/* The fewest digits that give the number back. */
static int digits_for(double number) {
    char text[40];
    int digits = 14;
    do
        snprintf(text, sizeof text, "%.*g", ++digits, number);
    while (digits < 17 && strtod(text, NULL) != number);
    return digits;
}

/* False with no memory, or for a text that is not UTF-8, and then nothing is written. */
static bool put_field(FILE *out, const char *before, const field *f, const void *record) {
    const void *place = (const char *)record + f->offset;
    const bool is_real = f->kind == LIMIT || f->kind == FIGURE || f->kind == SIGNED_FIGURE;
    const double real = is_real ? *(const double *)place : 0;
    json_t *value = f->kind == COUNT  ? json_integer(*(const int *)place)
                    : f->kind == FLAG ? json_boolean(*(const bool *)place)
                    : !is_real        ? json_string(text_of(f->kind, place))
                    : isfinite(real)  ? json_real(real)
                                      : json_null();
    char *text = json_dumps(value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(digits_for(real)));
    json_decref(value);
    if (!text)
        return false;
    fprintf(out, "%s\"%s\": %s", before, f->key, text);
    free(text);
    return true;
}

static bool put_fields(FILE *out, const char *between, const field *fields, size_t count,
                       const void *record) {
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++)
        ok = put_field(out, i ? between : "", &fields[i], record);
    return ok;
}

static bool put_choice(FILE *out, const jf_choice *choice) {
    if (!put_field(out, "", &node_field, choice)) {
        fprintf(out, "\"%s\": \"", hex_field.key);
        for (const char *byte = choice->node; *byte; byte++)
            fprintf(out, "%02x", (unsigned char)*byte);
        fputc('"', out);
    }
    return put_field(out, ", ", &precision_field, choice) &&
           (choice->kernel == JF_KERNEL_AUTO || put_field(out, ", ", &kernel_field, choice));
}

static bool put_trade_off(FILE *out, const jf_tuned_plan *plan) {
    fprintf(out, ",\n  \"%s\": {", TRADE_OFF_KEY);
    bool ok = put_fields(out, ", ", trade_off_fields, JF_COUNT_OF(trade_off_fields), plan);
    fprintf(out, ", \"%s\": [", RESULTS_KEY);
    for (size_t r = 0; ok && r < plan->result_count; r++) {
        fputs(r ? ",\n    {" : "\n    {", out);
        ok = put_fields(out, ", ", result_fields, JF_COUNT_OF(result_fields), &plan->results[r]);
        fputc('}', out);
    }
    fputs("\n  ]}", out);
    return ok;
}

static bool put_plan(FILE *out, const jf_tuned_plan *plan) {
    fprintf(out, "{\n  \"format\": \"%s\",\n  \"version\": %d,\n  ", FORMAT_NAME, FORMAT_VERSION);
    bool ok = put_fields(out, ",\n  ", plan_fields, JF_COUNT_OF(plan_fields), plan);
    fputs(",\n  \"choices\": [", out);
    for (size_t i = 0; ok && i < plan->choice_count; i++) {
        fputs(i ? ",\n    {" : "\n    {", out);
        ok = put_choice(out, &plan->choices[i]);
        fputc('}', out);
    }
    fputs("\n  ]", out);
    ok = ok && (plan->result_count == 0 || put_trade_off(out, plan));
    fputs("\n}\n", out);
    return ok && !ferror(out);
}

jf_status jf_tuned_plan_encode(const jf_tuned_plan *plan, char **text, jf_error *err) {
    size_t size;
    *text = NULL;
    FILE *out = open_memstream(text, &size);
    if (!out)
        return jf_fail_memory(err);
    const bool is_whole = put_plan(out, plan);
    /* Nothing is given out that could not be read again. */
    jf_tuned_plan *read = NULL;
    const jf_status status = fclose(out) != 0 || !is_whole
                                 ? jf_fail_memory(err)
                                 : jf_tuned_plan_decode(*text, size, &read, err);
    jf_tuned_plan_free(read);
    if (status != JF_OK) {
        jf_error_prefix(err, "the plan cannot be written");
        free(*text);
        *text = NULL;
    }
    return status;
}

jf_status jf_tuned_plan_save(const jf_tuned_plan *plan, const char *path, jf_error *err) {
    char *text;
    JF_TRY(jf_tuned_plan_encode(plan, &text, err));
    const jf_status status = jf_replace_file(path, text, strlen(text), err);
    free(text);
    return status;
}
