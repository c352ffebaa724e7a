#include "report/sections/runs_json.h"

#include <math.h>

#include "analysis/runs/parameters.h"

static json_t *parameters_json(const char *lines) {
    json_t *parameters = json_object();
    for (jf_parameter p; jf_parameter_next(&lines, &p);) {
        const double number = jf_parameter_number(&p);
        json_t *value =
            isnan(number) ? json_stringn(p.value, p.value_length) : jf_json_amount(number);
        parameters = jf_json_joined(parameters, json_pack("{s%o}", p.name, p.name_length, value));
    }
    return parameters;
}

static json_t *metric_json(const jf_metric_mean *metric) {
    static const char *const directions[] = {
        [JF_BETTER_UNKNOWN] = NULL, [JF_BETTER_HIGHER] = "higher", [JF_BETTER_LOWER] = "lower"};
    return json_pack("{so so si ss? so}", JF_FIELD(metric, mean), JF_FIELD(metric, deviation),
                     "runs", metric->runs, "better", directions[metric->better], "unbeaten",
                     metric->ranked ? json_boolean(metric->unbeaten) : json_null());
}

static json_t *description_json(const jf_run_totals *run) {
    json_t *metrics = json_object(), *notes = json_object();
    for (size_t i = 0; i < run->metric_count; i++)
        metrics = jf_json_joined(
            metrics, json_pack("{so}", run->metrics[i].name, metric_json(&run->metrics[i])));
    for (size_t i = 0; i < run->note_count; i++)
        notes = jf_json_joined(notes, json_pack("{ss}", run->notes[i].name, run->notes[i].value));
    return json_pack("{ss so so}", "label", run->label, "metrics", metrics, "notes", notes);
}

static json_t *interval_json(const jf_interval *joules) {
    return json_pack("{so so so}", "joules", jf_json_figure(joules->mean), "joules_low",
                     jf_json_figure(joules->low), "joules_high", jf_json_figure(joules->high));
}

static json_t *run_json(const void *item) {
    const jf_run_totals *run = item;
    const jf_energy *energy = &run->energy;
    json_t *per = *run->unit ? jf_json_joined(json_pack("{ss}", "unit", run->unit),
                                              interval_json(&run->joules_per_unit))
                             : json_null();
    json_t *head = json_pack("{so si so}", "parameters", parameters_json(run->parameters), "runs",
                             run->runs, JF_FIELD(run, seconds));
    json_t *figures = json_pack("{so so so sb so so}", JF_FIELD(energy, net_joules),
                                JF_FIELD(energy, net_joules_low), JF_FIELD(energy, net_joules_high),
                                "estimated", run->estimated, "per", per, JF_FIELD(run, change));
    return jf_json_joined(
        jf_json_joined(jf_json_joined(head, interval_json(&run->joules)), figures),
        description_json(run));
}

json_t *jf_runs_json(const jf_report *report) {
    return jf_json_joined(description_json(&report->whole),
                          json_pack("{so so so}", "each_run", JF_JSON_LIST(report->runs, run_json),
                                    "variants", JF_JSON_LIST(report->variants, run_json), "points",
                                    JF_JSON_LIST(report->points, run_json)));
}
