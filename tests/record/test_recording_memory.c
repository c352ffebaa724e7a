/* Without any one allocation, the main paths give the usual result or say that memory ran out. They
 * run on the fuzzers' seeds.
 *
 * To fail every allocation takes minutes: test_recording_memory all [TEST]. Otherwise a sample of
 * them is failed, where a path makes many. */
#include "support/scarce_memory.h"

#include "base/size.h"
#include "fuzz_import.h"
#include "jouleflow/compare.h"
#include "record/reader.h"
#include "support/recording_text.h"
#include "support/test.h"

typedef struct {
    const char *format;
    jf_report_options options;
    jf_report *report;
    char *usual_text; /* From an attempt with memory to spare. */
} trial;

enum { SAMPLE_STEP = 199 };
static size_t step = SAMPLE_STEP;

static char *read_seed(const char *name) {
    char path[4096], *text = NULL;
    snprintf(path, sizeof path, "%s/%s", CORPUS, name);
    FILE *file = fopen(path, "r");
    require(file && getdelim(&text, &(size_t){0}, '\0', file) > 0, "cannot read %s", path);
    fclose(file);
    return text;
}

static void write_recording(const char *seed) {
    char *text = read_seed(seed);
    write_recording_text(recording_path().text, text);
    free(text);
}

static jf_status check_text(trial *t, jf_status status, char *text) {
    if (status == JF_OK && !t->usual_text) {
        t->usual_text = text;
    } else if (status == JF_OK) {
        assert_string_equal(text, t->usual_text);
        jf_text_free(text);
    }
    return status;
}

static jf_status check_report(trial *t, const jf_report *report, jf_error *err) {
    const jf_format_options options = {sizeof options, t->format, .width = 80};
    char *text = NULL;
    const jf_status status = jf_report_format(report, &options, &text, err);
    return check_text(t, status, text);
}

static jf_status check_and_free(trial *t, jf_report *report, jf_error *err) {
    const jf_status status = check_report(t, report, err);
    jf_report_free(report);
    return status;
}

static void try_all(memory_attempt *attempt, trial t) {
    jf_error err;
    assert_ok(attempt(&t, &err), err);
    if (fail_some_allocations(attempt, &t, step) == SAMPLE_STEP)
        fail_each_allocation(attempt, &t);
    jf_text_free(t.usual_text);
}

/* A failed import leaves no file. */
static jf_status check_import(trial *t, jf_status status, jf_report *report, jf_error *err) {
    assert_int_equal(unlink(recording_path().text) == 0, status == JF_OK);
    return status == JF_OK ? check_and_free(t, report, err) : status;
}

static fuzz_path inputs[JF_COUNT_OF(FECOM_NAMES)];

static void write_inputs(const char *seed, const char *const *names, size_t count) {
    char *text = read_seed(seed);
    write_parts((const uint8_t *)text, strlen(text), names, count, inputs);
    free(text);
    unlink(recording_path().text);
}

static jf_status import_csv(void *t, jf_error *err) {
    const jf_import_csv_options options = {sizeof options, inputs[0].text, inputs[1].text,
                                           .sensors_path = inputs[2].text};
    jf_report *report = NULL;
    const jf_status status = jf_import_csv(recording_path().text, &options, &report, NULL, err);
    return check_import(t, status, report, err);
}

static jf_status import_fecom(void *t, jf_error *err) {
    const jf_import_fecom_options options = {sizeof options, .source_path = fuzz_folder()};
    jf_report *report = NULL;
    const jf_status status = jf_import_fecom(recording_path().text, &options, &report, NULL, err);
    return check_import(t, status, report, err);
}

static jf_status open_recording(void *context, jf_error *err) {
    trial *t = context;
    jf_report *report;
    JF_TRY(jf_report_open(recording_path().text, &t->options, &report, err));
    return check_and_free(t, report, err);
}

static jf_status write_report(void *context, jf_error *err) {
    trial *t = context;
    return check_report(t, t->report, err);
}

static jf_status compare(void *context, jf_error *err) {
    trial *t = context;
    const jf_format_options options = {sizeof options, .format = t->format};
    jf_comparison *comparison;
    char *text = NULL;
    JF_TRY(jf_compare(t->report, t->report, NULL, &comparison, err));
    const jf_status status = jf_comparison_format(comparison, &options, &text, err);
    jf_comparison_free(comparison);
    return check_text(t, status, text);
}

static void try_formats(memory_attempt *attempt, const char *seed, const char *const *formats) {
    write_recording(seed);
    const jf_report_options options = {sizeof options, .for_charts = true};
    jf_report *report;
    jf_error err;
    assert_ok(jf_report_open(recording_path().text, &options, &report, &err), err);
    for (; *formats; formats++)
        try_all(attempt, (trial){*formats, .report = report});
    jf_report_free(report);
}

TEST(importing_csv) {
    write_inputs("csv/counter", CSV_NAMES, JF_COUNT_OF(CSV_NAMES));
    try_all(import_csv, (trial){.format = "csv"});
}

TEST(importing_fecom) {
    static const char *const seeds[] = {"fecom/experiments", "fecom/logs"};
    for (size_t i = 0; i < JF_COUNT_OF(seeds); i++) {
        write_inputs(seeds[i], FECOM_NAMES, JF_COUNT_OF(FECOM_NAMES));
        try_all(import_fecom, (trial){.format = "csv"});
    }
}

TEST(opening_a_recording) {
    static const struct {
        const char *seed;
        jf_report_options options;
    } cases[] = {
        {"recording/calls", {.by = "tree", .per = "tokens"}},
        {"recording/gpu", {.from_s = 0.2, .to_s = 0.9}},
        {"recording/phases-and-tasks", {.by = "phase"}},
        {"recording/cluster", {.by = "rank"}},
        {"recording/sums", {.by = "phase"}},
        {"recording/sweep", {0}},
    };
    for (size_t i = 0; i < JF_COUNT_OF(cases); i++) {
        write_recording(cases[i].seed);
        trial t = {"csv", .options = cases[i].options};
        t.options.size = sizeof t.options;
        try_all(open_recording, t);
    }
}

TEST(the_seeds_reach_the_sums) {
    write_recording("recording/sums");
    jf_recording recording;
    jf_error err;
    assert_ok(jf_recording_load(recording_path().text, 1, NULL, &recording, &err), err);
    assert_int_equal(recording.summed.count, 1);
    assert_int_equal(recording.summed.items->intervals.count, 3);
    assert_int_equal(recording.series.items[0].sums.count, 2);
    jf_recording_free(&recording);
}

TEST(writing_each_format) {
    try_formats(write_report, "recording/calls",
                (const char *[]){"table", "json", "csv", "method", "runs", "fecom", "latex",
                                 "markdown", "charts", "trace", "html", NULL});
}

TEST(comparing) {
    try_formats(compare, "recording/calls",
                (const char *[]){"table", "json", "markdown", "latex", NULL});
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(importing_csv),       cmocka_unit_test(importing_fecom),
        cmocka_unit_test(opening_a_recording), cmocka_unit_test(the_seeds_reach_the_sums),
        cmocka_unit_test(writing_each_format), cmocka_unit_test(comparing),
    };
    if (argc > 1 && strcmp(argv[1], "all") == 0)
        step = 1;
    if (argc > 2)
        cmocka_set_test_filter(argv[2]);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
