/* Opens a recording, analyses it, and writes it out. The input is an SQLite file; or rows as
 * recording_text.h spells them, after the line "KEY FORMAT FROM_S TO_S PER" with numbers for the
 * first two. */
#include <jansson.h>
#include <utf8proc.h>

#include "base/size.h"
#include "jouleflow/compare.h"
#include "jouleflow/footprint.h"
#include "support/fuzz.h"
#include "support/recording_text.h"

static const char *const KEYS[] = {"name",  "site",  "type", "tree",
                                   "phase", "epoch", "rank", "node"};
static const char *const FORMATS[] = {"table", "json",  "markdown", "latex", "csv", "method",
                                      "runs",  "fecom", "charts",   "trace", "html"};
enum { FIRST_CHART_FORMAT = 8 };

/* The input is small, so to run out of memory is a fault. */
static bool succeeds(jf_status status, const jf_error *err) {
    fuzz_require(fuzz_checked(status, err) != JF_NO_MEMORY);
    return status == JF_OK;
}

static void check_output(char *text, const char *format) {
    fuzz_require(
        utf8proc_decompose((const utf8proc_uint8_t *)text, 0, NULL, 0, UTF8PROC_NULLTERM) >= 0);
    if (strstr("json fecom charts trace", format)) {
        json_t *root = json_loads(text, JSON_DECODE_INT_AS_REAL, NULL);
        fuzz_require(root);
        json_decref(root);
    }
    jf_text_free(text);
}

static void write_out(jf_report *report, const char *format) {
    const jf_format_options options = {sizeof options, format, .width = 80};
    const jf_footprint_options rates = {sizeof rates, .carbon_intensity = "400", .price = "0.3"};
    jf_comparison *comparison;
    jf_error err;
    char *text;
    succeeds(jf_report_set_footprint(report, &rates, &err), &err);
    if (succeeds(jf_report_format(report, &options, &text, &err), &err))
        check_output(text, format);
    if (!succeeds(jf_compare(report, report, NULL, &comparison, &err), &err))
        return;
    if (succeeds(jf_comparison_format(comparison, &options, &text, &err), &err))
        check_output(text, format);
    jf_comparison_free(comparison);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const fuzz_path path = fuzz_file("run.jf", data, size);
    char *text = strndup((const char *)data, size), *next = text, per[32] = "";
    fuzz_require(text);
    jf_report_options options = {.size = sizeof options};
    options.by = KEYS[strtoul(next, &next, 10) % JF_COUNT_OF(KEYS)];
    const size_t format = strtoul(next, &next, 10) % JF_COUNT_OF(FORMATS);
    options.for_charts = format >= FIRST_CHART_FORMAT;
    options.from_s = strtod(next, &next);
    options.to_s = strtod(next, &next);
    options.per = sscanf(next, "%*[ ]%31[a-z0-9=.]", per) == 1 ? per : NULL;
    if (strcmp(text, "SQLite format 3") != 0)
        write_recording_text(path.text, text);
    free(text);

    jf_report *report;
    jf_error err;
    if (succeeds(jf_report_open(path.text, &options, &report, &err), &err)) {
        write_out(report, FORMATS[format]);
        jf_report_free(report);
    }
    return 0;
}
