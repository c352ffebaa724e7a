/* The drift rule, and a monitor that is read while replicas check and widen. */
#include <pthread.h>
#include <stdatomic.h>

#include "runtime/monitor/drift.h"
#include "support/model_text.h"
#include "support/test.h"

static int alerts_after(jf_drift *drift, double value, int count) {
    const jf_drift_rule rule = {JF_MOST_BLOCK_VALUES, .factor = 2, .least_rise = 0.5};
    int alerts = 0;
    while (count-- > 0)
        alerts += jf_drift_add(drift, rule, value);
    return alerts;
}

TEST(a_lasting_rise_alerts_once_and_again_after_it_recovers) {
    jf_drift drift = {0};
    assert_int_equal(alerts_after(&drift, 50, 8) + alerts_after(&drift, 1, 16), 0);
    assert_near(drift.baseline, 1, 0);
    assert_int_equal(alerts_after(&drift, 1.9, 80), 0);
    assert_int_equal(alerts_after(&drift, 100, 8) + alerts_after(&drift, 1, 8), 0);
    assert_int_equal(alerts_after(&drift, 3, 15), 0);
    assert_int_equal(alerts_after(&drift, 3, 1), 1);
    assert_int_equal(alerts_after(&drift, 3, 4000) + alerts_after(&drift, 1, 8), 0);
    assert_int_equal(alerts_after(&drift, 3, 16), 1);
}

TEST(a_rise_that_is_small_in_itself_does_not) {
    jf_drift drift = {0};
    assert_int_equal(alerts_after(&drift, 0.01, 24) + alerts_after(&drift, 0.4, 80), 0);
}

typedef struct {
    jf_monitor *monitor;
    atomic_bool stops;
    size_t wrong_points, widenings;
} reader;

static void *read_histories(void *context) {
    reader *r = context;
    jf_history_point points[8];
    while (!r->stops) {
        for (const jf_subject *s = jf_monitor_whole(r->monitor); s; s = jf_subject_next(s))
            for (jf_history_kind kind = 0; jf_history_kind_name(kind); kind++)
                for (size_t i = jf_monitor_history(r->monitor, s, kind, points, 8); i-- > 0;)
                    r->wrong_points += !(points[i].value >= 0 && points[i].time_s > 0);
    }
    return NULL;
}

static void count_widening(void *context, const jf_alert *alert) {
    ((reader *)context)->widenings += alert->kind == JF_ALERT_WIDENED;
}

TEST(a_budget_that_only_fp32_meets_widens_every_product) {
    enum { ITEMS = 12, ROUNDS = 4 };
    jf_graph *graph = model_load("input x 1,32,9,9; weights w 32,32,3,3; weights t 40,32;"
                                 "c = Conv x,w; r = Relu c; p = GlobalMaxPool r; f = Flatten p;"
                                 "u = Transpose t; y = MatMul f,u; output y;");
    const jf_session_options options = {sizeof options,      .precision = JF_PRECISION_INT8,
                                        .consumes_graph = 1, .check_share = 1,
                                        .max_error = 1e-9,   .widens = 1};
    jf_session *session;
    jf_tensor *x, *outputs[ITEMS];
    jf_error err;
    assert_ok(jf_session_create(graph, &options, &session, &err), err);
    assert_ok(jf_tensor_create(JF_FLOAT32, 4, (int64_t[]){1, 32, 9, 9}, &x, &err), err);
    for (size_t i = 0; i < jf_tensor_element_count(x); i++)
        ((float *)jf_tensor_data(x))[i] = sinf((float)i);
    reader r = {.monitor = jf_session_monitor(session)};
    jf_monitor_on_alert(r.monitor, count_widening, &r);
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, read_histories, &r), 0);
    for (int round = 0; round < ROUNDS; round++) {
        const jf_feed feed = {"x", x};
        jf_map_item items[ITEMS];
        for (size_t i = 0; i < ITEMS; i++)
            items[i] = (jf_map_item){&feed, 1, .outputs = &outputs[i]};
        assert_ok(jf_session_map(session, items, ITEMS, 3, &err), err);
        for (size_t i = 0; i < ITEMS; i++)
            jf_tensor_free(outputs[i]);
    }
    r.stops = true;
    pthread_join(thread, NULL);

    assert_int_equal(r.wrong_points, 0);
    assert_true(r.widenings >= 2 || jf_session_precision(session) == JF_PRECISION_FP32);
    for (const char *const *name = (const char *[]){"r", "y", NULL}; *name; name++) {
        jf_subject_state found = {.size = sizeof found};
        jf_monitor_state(r.monitor, jf_monitor_find(r.monitor, *name), &found);
        assert_int_equal(found.runs, ITEMS * ROUNDS);
        assert_int_equal(found.precision, JF_PRECISION_FP32);
    }
    jf_tensor_free(x);
    jf_session_free(session);
    jf_graph_free(graph);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_lasting_rise_alerts_once_and_again_after_it_recovers),
        cmocka_unit_test(a_rise_that_is_small_in_itself_does_not),
        cmocka_unit_test(a_budget_that_only_fp32_meets_widens_every_product),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
