#include "report/sections/findings.h"

#include "report/numbers.h"
#include "report/terminal.h"

enum { MOST_SHOWN = 3 };

static json_t *finding_json(const void *item) {
    const jf_finding *finding = item;
    return json_pack("{ss ss ss ss so sb ss?}", "kind", finding->kind, "title", finding->title,
                     "evidence", finding->evidence, "advice", finding->advice,
                     JF_FIELD(finding, joules), "estimated", finding->estimated, "row",
                     *finding->row ? finding->row : NULL);
}

json_t *jf_findings_json(const jf_report *report) {
    return json_pack("{so}", "findings", JF_JSON_LIST(report->findings, finding_json));
}

void jf_write_findings(const jf_report *report, FILE *out) {
    for (size_t i = 0; i < report->findings.count && i < MOST_SHOWN; i++) {
        const jf_finding *finding = &report->findings.items[i];
        fputs("\nFinding: ", out);
        jf_write_text(out, finding->title);
        fprintf(out, "; %s%s at stake%s\n  ", jf_with_unit(finding->joules, "J").text,
                finding->estimated ? " estimated" : "", report->totals.runs > 1 ? " a run" : "");
        jf_write_text(out, finding->evidence);
        fputs("\n  ", out);
        jf_write_text(out, finding->advice);
        fputc('\n', out);
    }
    if (report->findings.count > MOST_SHOWN)
        fprintf(out, "\nThere are %zu findings in all; `--format json` has each.\n",
                report->findings.count);
}
