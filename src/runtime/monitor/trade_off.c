/* What a session's plan was chosen from, for the recording. See base/trade_off_values.h. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/hash.h"
#include "base/trade_off_values.h"
#include "jouleflow/series.h"
#include "runtime/monitor/monitor.h"

jf_status jf_monitor_keep_plan(jf_monitor *monitor, const jf_tuned_plan *plan, jf_error *err) {
    if (!plan || plan->result_count == 0)
        return JF_OK;
    char *text;
    JF_TRY(jf_tuned_plan_encode(plan, &text, err));
    monitor->plan_hash = jf_hash_bytes(text, strlen(text));
    free(text);
    return jf_tuned_plan_copy(plan, &monitor->plan, err);
}

static jf_label subject_of(const jf_monitor *monitor, size_t number) {
    char name[24], site[24];
    snprintf(name, sizeof name, "%zu", number);
    snprintf(site, sizeof site, "%016" PRIx64, monitor->plan_hash);
    return jf_label_get(name, JF_TRADE_OFF_TYPE, site);
}

static void add_number(jf_label subject, const char *quantity, double value) {
    jf_series_add(subject, jf_label_get(quantity, NULL, NULL), value);
}

static void add_text(jf_label subject, const char *quantity, const char *text) {
    jf_series_add(subject, jf_label_get(quantity, text, NULL), 1);
}

static void record_result(jf_label subject, const jf_tune_result *result) {
    add_text(subject, "name", result->name);
    add_text(subject, "device", jf_device_name(result->device));
    add_number(subject, "threads", result->threads);
    add_number(subject, "batch", result->batch);
    add_number(subject, "joules", result->joules);
    add_number(subject, "latency_s", result->latency_s);
    add_number(subject, "error", result->error);
    add_number(subject, "within_budget", result->is_within_budget);
    add_number(subject, "chosen", result->is_chosen);
}

void jf_monitor_record_trade_off(jf_monitor *monitor) {
    const jf_tuned_plan *plan = monitor->plan;
    const uint64_t runs = monitor->runs;
    if (!plan || !monitor->was_measured ||
        atomic_exchange(&monitor->plan_recorded_at_run, runs) == runs)
        return;
    for (size_t i = 0; i < plan->result_count; i++)
        record_result(subject_of(monitor, i + 1), &plan->results[i]);
    const jf_label whole = subject_of(monitor, 0);
    add_text(whole, "model", plan->model_name);
    add_text(whole, "goal", jf_goal_name(plan->goal));
    add_text(whole, "metric", jf_metric_name(plan->metric));
    add_number(whole, "max_error", plan->max_error);
    add_number(whole, "estimated", plan->is_estimated);
    add_number(whole, "net", plan->counts_net);
}
