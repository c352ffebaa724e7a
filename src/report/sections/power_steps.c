#include "report/sections/power_steps.h"

#include <math.h>

#include "base/size.h"
#include "report/columns.h"

enum { MOST_LINES = 10 };
static const char FULL_BAR[] = "##############################";

/* A line with a gap in it has no figure. */
static jf_power_step merged(const jf_power_step *steps, size_t count) {
    jf_power_step line = {.start_seconds = steps->start_seconds};
    for (const jf_power_step *step = steps; step < steps + count; step++) {
        line.seconds += step->seconds;
        line.watts += step->watts * step->seconds;
        line.cpus += step->cpus * step->seconds;
    }
    line.watts /= line.seconds;
    line.cpus /= line.seconds;
    return line;
}

/* So that the lines start at round times. */
static size_t steps_per_line(size_t count) {
    static const size_t choices[] = {1, 2, 5, 10};
    for (size_t i = 0; i < JF_COUNT_OF(choices); i++)
        if (count <= choices[i] * MOST_LINES)
            return choices[i];
    return JF_MAX(jf_divide_up(count, MOST_LINES), 20);
}

bool jf_write_power_table(const jf_report *report, const jf_format_options *options, FILE *out) {
    const jf_power_step *steps = report->power_steps.items;
    size_t count = 0;
    while (count < report->power_steps.count && steps[count].run == steps->run)
        count++;
    if (count == 0)
        return true;
    jf_power_step lines[MOST_LINES];
    size_t line_count = 0;
    double most_watts = 0;
    for (size_t first = 0, each = steps_per_line(count); first < count; first += each) {
        lines[line_count] = merged(steps + first, JF_MIN(each, count - first));
        most_watts = fmax(most_watts, lines[line_count++].watts);
    }
    fputs("\nPower over time", out);
    if (report->totals.runs > 1)
        fprintf(out, ", in run %d", steps->run);
    fputc('\n', out);
    const jf_table_column columns[] = {{.title = "from"},
                                       {.title = report->totals.estimated ? "est. power" : "power"},
                                       {"its CPUs", .expendable = 1},
                                       {"", .expendable = 2, .stands_left = true}};
    jf_columns table = {columns, .column_count = JF_COUNT_OF(columns)};
    for (const jf_power_step *line = lines; line < lines + line_count; line++) {
        const double share = line->watts > 0 ? line->watts / most_watts : 0;
        jf_columns_add(&table, jf_formatted("%g s", line->start_seconds).text);
        jf_columns_add(&table, jf_with_unit(line->watts, "W").text);
        jf_columns_add(&table, jf_formatted("%.2f", line->cpus).text);
        jf_columns_add(&table, FULL_BAR + lround((1 - share) * (sizeof FULL_BAR - 1)));
    }
    return jf_columns_write(&table, options, out);
}

static json_t *step_json(const void *item) {
    const jf_power_step *step = item;
    json_t *by_kind = json_object();
    for (int kind = 0; kind < JF_KIND_COUNT; kind++)
        if (!isnan(step->watts_by_kind[kind]))
            by_kind =
                jf_json_joined(by_kind, json_pack("{sf}", jf_sensor_kind_name((jf_sensor_kind)kind),
                                                  step->watts_by_kind[kind]));
    return json_pack("{si so so so so so}", "run", step->run, JF_FIELD(step, start_seconds),
                     JF_FIELD(step, seconds), JF_FIELD(step, watts), "watts_by_kind", by_kind,
                     JF_FIELD(step, cpus));
}

json_t *jf_power_steps_json(const jf_report *report) {
    return json_pack("{so}", "timeline", JF_JSON_LIST(report->power_steps, step_json));
}
