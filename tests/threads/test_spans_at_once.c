/* Many threads use all that span.h, series.h and phase.h offer, beside the meter's own threads. */
#include "jouleflow/energy.h"
#include "jouleflow/jouleflow.h"
#include "jouleflow/phase.h"
#include "jouleflow/series.h"
#include "support/folder.h"
#include "threads/crowd.h"

static jf_label label(const char *name) {
    return jf_label_get(name, NULL, NULL);
}

/* Each round leaves a span open, for whichever thread comes next to end. */
static bool use_everything(void *handed_on) {
    const jf_label step = label("step"), tokens = label("tokens");
    const jf_span phase = jf_phase_begin("forward");
    jf_span_end(jf_span_next(jf_span_begin(label("first")), step));
    jf_task_end(jf_task_begin(label("request"), 0), true);
    jf_mark_end(phase);
    jf_span_end(atomic_exchange_explicit((_Atomic jf_span *)handed_on,
                                         jf_span_begin(label("handed on")), memory_order_acq_rel));
    jf_count(tokens, 2);
    jf_series_add(step, label("depth"), 3);
    jf_record_metric(label("loss"), 0.5, JF_BETTER_LOWER);
    jf_note_arguments(step, 8, "float32[2]", 1);
    jf_note_version("library", "1.0");
    jf_warn("a warning");
    jf_recent_follow();
    jf_recent_joules recent;
    jf_energy_so_far energy;
    return (!jf_recent_get(step, &recent) || recent.calls > 0) &&
           (!jf_energy_get(&energy) || energy.seconds >= 0);
}

static jf_meter *start(const char *path) {
    jf_meter *meter;
    jf_error err;
    assert_ok(jf_meter_start(path, NULL, &meter, &err), err);
    return meter;
}

static double stop_and_count_steps(jf_meter *meter) {
    jf_report *report;
    jf_error err;
    assert_ok(jf_meter_stop(meter, &report, &err), err);
    jf_meter_free(meter);
    double calls = 0;
    const jf_row *row;
    for (size_t i = 0; (row = jf_report_row(report, i)); i++)
        calls += strcmp(row->name, "step") == 0 ? row->calls : 0;
    jf_report_free(report);
    return calls;
}

TEST(every_span_of_every_thread_is_recorded) {
    _Atomic jf_span handed_on = 0;
    crowd c = {use_everything, .context = &handed_on};
    jf_meter *meter = start("run.jf");
    crowd_start(&c);
    crowd_await_rounds(&c, 300);
    jf_recent_refresh();
    crowd_await_rounds(&c, 100);
    crowd_stop(&c);
    assert_near(stop_and_count_steps(meter), c.rounds, 0);
}

TEST(meters_start_and_stop_while_threads_go_on) {
    enum { ROUNDS = 50 };
    _Atomic jf_span handed_on = 0;
    crowd c = {use_everything, .context = &handed_on};
    crowd_start(&c);
    for (int i = 0; i < 2; i++) {
        jf_meter *outer = start("outer.jf"), *inner = start("inner.jf");
        crowd_await_rounds(&c, ROUNDS + CROWD_SIZE);
        const double inner_calls = stop_and_count_steps(inner);
        assert_true(inner_calls >= ROUNDS && stop_and_count_steps(outer) >= inner_calls);
    }
    crowd_stop(&c);
}

int main(void) {
    setenv("JOULEFLOW_SYSFS", "absent", 1);
    setenv("JOULEFLOW_SKIP_SENSORS", "nvml,amdsmi", 1);
    const struct CMUnitTest tests[] = {
        test_in_folder(every_span_of_every_thread_is_recorded),
        test_in_folder(meters_start_and_stop_while_threads_go_on),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
