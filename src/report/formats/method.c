/* The statement of method alone. */
#include "report/formats.h"

static jf_status write_report(const jf_report *report, const jf_format_options *options, FILE *out,
                              jf_error *err) {
    (void)options, (void)err;
    fprintf(out, "%s\n", report->method);
    return JF_OK;
}

const jf_format jf_format_method = {
    .info = {"method", "a statement of hardware, sensors and method", .omits_warnings = true},
    .write = write_report,
};
