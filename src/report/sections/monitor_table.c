#include "report/sections/monitor_table.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/size.h"
#include "report/columns.h"

static const char SESSION[] = "jouleflow.Session.run";
enum { MOST_OPERATORS = 5 };

enum {
    LATENCY,
    OPERATIONS,
    BYTES,
    PEAK_SHARE,
    ERROR,
    JOULES,
    UNRESOLVED_JOULES,
    ESTIMATED_JOULES,
    NANS, /* The rest are running totals. */
    OVERFLOWS,
    FAILURES,
    DRIFTS,
    QUANTITY_COUNT
};

static const char *const QUANTITIES[QUANTITY_COUNT] = {
    "latency_s",         "operations_per_s", "bytes_per_s", "peak_share", "error",    "joules",
    "unresolved_joules", "estimated_joules", "nans",        "overflows",  "failures", "drifts"};

static const char *const FAULT_NAMES[][2] = {
    {"NaN", "NaNs"}, {"overflow", "overflows"}, {"failure", "failures"}, {"drift", "drifts"}};

typedef struct {
    const char *name;
    char type[96];                                 /* With the site, which tells sessions apart. */
    const jf_recorded_history *of[QUANTITY_COUNT]; /* In the run that is shown; or NULL. */
    double faults[QUANTITY_COUNT - NANS];          /* Over all runs. */
} subject;

typedef JF_ARRAY(subject) subject_list;

static int quantity_of(const jf_recorded_history *history) {
    int quantity = 0;
    while (quantity < QUANTITY_COUNT && strcmp(history->quantity, QUANTITIES[quantity]) != 0)
        quantity++;
    return quantity;
}

static bool list_subjects(const jf_report *report, int shown_run, subject_list *subjects) {
    jf_text_set keys = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < report->histories.count; i++) {
        const jf_recorded_history *history = &report->histories.items[i];
        const int quantity = quantity_of(history);
        if (quantity == QUANTITY_COUNT)
            continue;
        uint32_t number;
        subject named = {.name = history->subject};
        snprintf(named.type, sizeof named.type, "%.60s%s%.30s", history->type,
                 *history->type && *history->site ? ", " : "", history->site);
        ok = jf_row_number(&keys, 0, named.name, named.type, &number) &&
             (number < subjects->count || jf_array_push(subjects, named));
        if (ok && quantity >= NANS)
            subjects->items[number].faults[quantity - NANS] += history->most;
        else if (ok && history->run == shown_run)
            subjects->items[number].of[quantity] = history;
    }
    jf_text_set_free(&keys);
    return ok;
}

static double median_of(const subject *s, int quantity) {
    return s->of[quantity] ? s->of[quantity]->median : NAN;
}

static double last_seconds(const jf_recorded_history *history) {
    return history ? history->points[history->point_count - 1].seconds : -1;
}

/* A figure's mark can change as the job goes on, and the latest one holds. */
static int kind_of_joules(const subject *s) {
    int latest = JOULES;
    for (int kind = UNRESOLVED_JOULES; kind <= ESTIMATED_JOULES; kind++)
        if (last_seconds(s->of[kind]) > last_seconds(s->of[latest]))
            latest = kind;
    return latest;
}

/* The session first, and then by falling joules or, without them, latency. */
static int compare_costs(const void *left, const void *right) {
    const subject *both[] = {left, right};
    double ranks[2][4];
    for (int i = 0; i < 2; i++) {
        ranks[i][0] = both[i]->of[LATENCY] != NULL;
        ranks[i][1] = strcmp(both[i]->name, SESSION) == 0;
        ranks[i][2] = fmax(median_of(both[i], kind_of_joules(both[i])), -1);
        ranks[i][3] = fmax(median_of(both[i], LATENCY), -1);
    }
    for (size_t i = 0; i < JF_COUNT_OF(ranks[0]); i++)
        if (ranks[0][i] != ranks[1][i])
            return ranks[0][i] > ranks[1][i] ? -1 : 1;
    return strcmp(both[0]->name, both[1]->name);
}

static jf_short_text latency_cell(const subject *s) {
    return jf_with_unit(median_of(s, LATENCY), "s");
}

static jf_short_text trend_cell(const subject *s) {
    return jf_formatted("%+.0f%%", round(100 * s->of[LATENCY]->trend) + 0.0);
}

static jf_short_text rate_cell(const subject *s) {
    return median_of(s, OPERATIONS) > 0 ? jf_with_unit(median_of(s, OPERATIONS), "op/s")
                                        : jf_with_unit(median_of(s, BYTES), "B/s");
}

static jf_short_text peak_cell(const subject *s) {
    return jf_formatted("%.0f%%", 100 * median_of(s, PEAK_SHARE));
}

static jf_short_text error_cell(const subject *s) {
    return jf_formatted("%.1e", median_of(s, ERROR));
}

static jf_short_text joules_cell(const subject *s) {
    static const char *const marks[] = {"", "? ", "est. "};
    const int kind = kind_of_joules(s);
    jf_short_text cell;
    snprintf(cell.text, sizeof cell.text, "%s%.24s", marks[kind - JOULES],
             jf_with_unit(median_of(s, kind), "J").text);
    return cell;
}

/* A cell is "-" where there is no figure. */
static const struct {
    const char *title;
    int expendable;
    jf_short_text (*cell)(const subject *s);
} FIGURES[] = {{"latency", 1, latency_cell},   {"trend", 5, trend_cell},
               {"rate", 3, rate_cell},         {"of peak", 4, peak_cell},
               {"J per call", 0, joules_cell}, {"error", 2, error_cell}};

static bool write_figures(const subject *subjects, size_t count, const jf_format_options *options,
                          FILE *out) {
    enum { TEXTS = 2 };
    jf_table_column columns[TEXTS + JF_COUNT_OF(FIGURES)] = {
        {"name", .widest_text = JF_WIDEST_NAME}, {"type", JF_WIDEST_DETAIL, .expendable = 6}};
    for (size_t c = 0; c < JF_COUNT_OF(FIGURES); c++)
        columns[TEXTS + c] = (jf_table_column){
            FIGURES[c].title, .expendable = FIGURES[c].expendable, .is_absent = true};
    jf_columns table = {columns, .column_count = JF_COUNT_OF(columns)};
    for (const subject *s = subjects; s < subjects + count; s++) {
        jf_columns_add(&table, s->name);
        jf_columns_add(&table, s->type);
        for (size_t c = 0; c < JF_COUNT_OF(FIGURES); c++) {
            const jf_short_text cell = FIGURES[c].cell(s);
            columns[TEXTS + c].is_absent &= strcmp(cell.text, "-") == 0;
            jf_columns_add(&table, cell.text);
        }
    }
    return jf_columns_write(&table, options, out);
}

static bool has_faults(const subject *s) {
    bool any = false;
    for (size_t i = 0; i < JF_COUNT_OF(s->faults); i++)
        any |= s->faults[i] > 0;
    return any;
}

static void write_faults_of(const subject *s, int runs, FILE *out) {
    fputs("! ", out);
    jf_write_text(out, s->name);
    const char *separator = ":";
    for (size_t i = 0; i < JF_COUNT_OF(s->faults); i++) {
        if (s->faults[i] > 0) {
            fprintf(out, "%s %.15g %s", separator, s->faults[i], FAULT_NAMES[i][s->faults[i] != 1]);
            separator = ",";
        }
    }
    if (runs > 1)
        fprintf(out, " in %d runs", runs);
    fputc('\n', out);
}

/* A NaN spreads to all that follows, so they come in the order in which they were recorded. */
static void write_faults(const subject_list *subjects, int runs, size_t most_lines, FILE *out) {
    size_t count = 0;
    for (size_t i = 0; i < subjects->count; i++)
        if (has_faults(&subjects->items[i]) && count++ < most_lines)
            write_faults_of(&subjects->items[i], runs, out);
    if (count > most_lines)
        fprintf(out, "! and %zu more\n", count - most_lines);
}

static int last_monitored_run(const jf_report *report) {
    for (size_t i = report->histories.count; i-- > 0;)
        if (quantity_of(&report->histories.items[i]) == LATENCY)
            return report->histories.items[i].run;
    return 0;
}

bool jf_write_monitor_table(const jf_report *report, const jf_format_options *options, FILE *out,
                            bool *any_unresolved) {
    const int run = last_monitored_run(report);
    subject_list subjects = {0};
    subject *ranked = NULL;
    bool ok = list_subjects(report, run, &subjects) &&
              (ranked = calloc(subjects.count + 1, sizeof *ranked));
    if (ok && run > 0 && subjects.count > 0) {
        memcpy(ranked, subjects.items, subjects.count * sizeof *ranked);
        qsort(ranked, subjects.count, sizeof *ranked, compare_costs);
        const size_t most_lines = options->most_rows ? options->most_rows : SIZE_MAX;
        const size_t most_shown = MOST_OPERATORS + (strcmp(ranked->name, SESSION) == 0);
        size_t shown = 0;
        for (; shown < JF_MIN(most_shown, most_lines) && ranked[shown].of[LATENCY]; shown++)
            *any_unresolved |= kind_of_joules(&ranked[shown]) == UNRESOLVED_JOULES;
        if (report->totals.runs > 1)
            fprintf(out, "\nMonitor: medians over run %d of %d\n", run, report->totals.runs);
        else
            fputs("\nMonitor: medians over the job\n", out);
        ok = write_figures(ranked, shown, options, out);
        write_faults(&subjects, report->totals.runs, most_lines, out);
    }
    free(ranked);
    free(subjects.items);
    return ok;
}
