/* The registry of output formats. */
#include "report/formats.h"

#include <stdlib.h>
#include <string.h>

#include "base/options.h"
#include "base/size.h"

static const struct {
    const char *name;
    bool (*write)(const jf_report *report, const jf_format_options *options, FILE *out);
} formats[] = {
    {"table", jf_write_table},
    {"json", jf_write_json},
};

static jf_status refuse_format(const char *name, jf_error *err) {
    char known[256] = "";
    for (size_t i = 0, used = 0; i < JF_COUNT_OF(formats); i++)
        used += (size_t)snprintf(known + used, sizeof known - used, "%s%s", i ? ", " : "",
                                 formats[i].name);
    return jf_fail(err, JF_BAD_ARGUMENT, "there is no format \"%s\"; the formats are %s", name,
                   known);
}

jf_status jf_report_format(const jf_report *report, const jf_format_options *given, char **text,
                           jf_error *err) {
    jf_format_options options;
    JF_TRY(jf_options_copy(&options, sizeof options, given, err));
    size_t format = 0;
    while (options.format && strcmp(options.format, formats[format].name) != 0)
        if (++format == JF_COUNT_OF(formats))
            return refuse_format(options.format, err);

    char *buffer = NULL;
    size_t length;
    FILE *out = open_memstream(&buffer, &length);
    if (!out)
        return jf_fail_memory(err);
    const bool written = formats[format].write(report, &options, out) && !ferror(out);
    if (fclose(out) != 0 || !written || !buffer) {
        free(buffer);
        return jf_fail_memory(err);
    }
    *text = buffer;
    return JF_OK;
}

void jf_text_free(char *text) {
    free(text);
}
