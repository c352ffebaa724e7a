/* The report as one page. The scripts in page/ draw it from the JSON of the charts. */
#include <stdlib.h>
#include <string.h>

#include "report/formats.h"

extern const unsigned char jf_page_style[], jf_page_library[], jf_page_script[];

/* The policy lets the page load and send nothing. */
static const char HEAD[] =
    "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
    "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; img-src data:; "
    "script-src 'unsafe-inline'; style-src 'unsafe-inline'\">\n"
    "<link rel=\"icon\" href=\"data:,\">\n<title>Jouleflow</title>\n";

/* JSON has a '<' only within a text. With none left, no name can end the element. */
static void write_within_script(const char *json, FILE *out) {
    for (const char *bracket; (bracket = strchr(json, '<')); json = bracket + 1) {
        fwrite(json, 1, (size_t)(bracket - json), out);
        fputs("\\u003c", out);
    }
    fputs(json, out);
}

static jf_status write_report(const jf_report *report, const jf_format_options *options, FILE *out,
                              jf_error *err) {
    jf_text_stream stream;
    char *json;
    JF_TRY(jf_text_stream_open(&stream, err));
    JF_TRY(jf_text_stream_close(&stream, jf_format_charts.write(report, options, stream.out, err),
                                &json, err));
    fprintf(out, "%s<style>\n%s</style>\n<body>\n", HEAD, (const char *)jf_page_style);
    fputs("<noscript>This report needs JavaScript.</noscript>\n"
          "<script id=\"data\" type=\"application/json\">",
          out);
    write_within_script(json, out);
    fprintf(out,
            "</script>\n<script>\n%s</script>\n<script type=\"module\">\n%s</script>\n</html>\n",
            (const char *)jf_page_library, (const char *)jf_page_script);
    free(json);
    return JF_OK;
}

const jf_format jf_format_html = {
    .info = {"html", "one page with charts, which works offline", .suffixes = ".html .htm",
             .reads_recordings = true, .is_for_charts = true},
    .write = write_report,
};
