#include "analysis/runs/shared_warnings.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *text;
    size_t first_run, runs;
} shared_warning;

/* Warnings that differ only in their figures are shown once. */
static bool number_warning(jf_text_set *wordings, jf_arena *scratch, const char *text,
                           uint32_t *number) {
    char *wording = jf_arena_text(scratch, text, strlen(text));
    size_t length = 0;
    for (const char *at = text; wording && *at; at++) {
        if (at > text && at[-1] == ' ' && '0' <= *at && *at <= '9')
            at += strspn(at, "0123456789.") - 1;
        else
            wording[length++] = *at;
    }
    return wording && jf_text_set_add(wordings, wording, length, number);
}

bool jf_gather_warnings(jf_report *report, jf_arena *scratch) {
    jf_text_set wordings = {0};
    JF_ARRAY(shared_warning) list = {0};
    JF_ARRAY(size_t) place_of_wording = {0};
    bool ok = true;
    for (size_t i = 0; i < report->sources.count; i++) {
        const jf_report *run = report->sources.items[i].summary;
        for (size_t w = 0; ok && w < run->warnings.count; w++) {
            uint32_t wording;
            ok = number_warning(&wordings, scratch, run->warnings.items[w], &wording) &&
                 (wording < place_of_wording.count || jf_array_push(&place_of_wording, list.count));
            const size_t place = ok ? place_of_wording.items[wording] : 0;
            if (ok && place < list.count && list.items[place].first_run < i)
                list.items[place].runs++;
            else
                ok = ok && jf_array_push(&list, (shared_warning){run->warnings.items[w], i, 1});
        }
    }
    for (size_t i = 0; i < list.count; i++) {
        const shared_warning *warning = &list.items[i];
        if (warning->runs >= report->sources.count)
            jf_report_warn(report, "%s", warning->text);
        else if (report->is_of_nodes)
            jf_report_warn(report, "%s (On %s%s.)", warning->text,
                           report->sources.items[warning->first_run].stay->node_name,
                           warning->runs > 1 ? " and other nodes" : "");
        else
            jf_report_warn(report, "%s (In %zu of the %zu runs, first in run %zu.)", warning->text,
                           warning->runs, report->sources.count, warning->first_run + 1);
    }
    free(list.items);
    free(place_of_wording.items);
    jf_text_set_free(&wordings);
    return ok;
}
