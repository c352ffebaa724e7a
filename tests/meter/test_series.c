#include "support/test.h"

#include <sqlite3.h>

#include "jouleflow/jouleflow.h"
#include "record/reader.h"
#include "support/folder.h"

static jf_label label(const char *name) {
    return jf_label_get(name, NULL, NULL);
}

static jf_meter *start(const char *path) {
    jf_meter *meter = NULL;
    jf_error err;
    assert_ok(jf_meter_start(path, NULL, &meter, &err), err);
    return meter;
}

static void assert_values(const char *path, const double *values, size_t count) {
    jf_recording recording;
    jf_error err;
    assert_ok(jf_recording_load(path, JF_LAST_RUN, NULL, &recording, &err), err);
    assert_int_equal(recording.values.count, count);
    for (size_t i = 0; i < count; i++) {
        const jf_recorded_value *found = &recording.values.items[i];
        assert_near(found->value, values[i], 0);
        assert_string_equal(recording.labels.items[found->subject].name, "queue");
        assert_string_equal(recording.labels.items[found->quantity].name, "depth");
    }
    jf_recording_free(&recording);
}

TEST(values_are_stored_exactly_and_a_joined_meter_keeps_its_own) {
    const jf_label queue = label("queue"), depth = label("depth");
    const double values[] = {0, -1e300, 0.1, 5e-324};
    jf_series_add(queue, depth, 7);
    jf_meter *outer = start("outer.jf");
    jf_series_add(queue, depth, values[0]);
    jf_meter *inner = start("inner.jf");
    jf_series_add(queue, depth, values[1]);
    jf_series_add(queue, depth, NAN);
    jf_series_add(queue, depth, INFINITY);
    jf_series_add(0, depth, 7);
    jf_series_add(queue, 0, 7);
    jf_series_add(queue, depth, values[2]);
    jf_meter_free(inner);
    jf_series_add(queue, depth, values[3]);
    jf_meter_free(outer);
    assert_values("outer.jf", values, 4);
    assert_values("inner.jf", values + 1, 2);
}

TEST(a_damaged_chunk_of_values_is_refused) {
    static const char *const changes[] = {
        "UPDATE value_chunks SET count = 1e15", "UPDATE value_chunks SET count = 2",
        "UPDATE value_chunks SET data = x'09000000'", "UPDATE value_chunks SET data = x'00090000'",
        "UPDATE value_chunks SET data = x'000000ffe003'" /* An infinity. */};
    for (size_t i = 0; i < sizeof changes / sizeof *changes; i++) {
        jf_meter *meter = start("run.jf");
        jf_series_add(label("queue"), label("depth"), 3);
        jf_meter_free(meter);
        sqlite3 *database;
        sqlite3_open("run.jf", &database);
        assert_int_equal(sqlite3_exec(database, changes[i], NULL, NULL, NULL), SQLITE_OK);
        sqlite3_close(database);
        jf_report *report;
        jf_error err;
        assert_int_equal(jf_report_open("run.jf", NULL, &report, &err), JF_BAD_FILE);
        assert_contains(err.message, "a chunk of values");
    }
}

int main(void) {
    setenv("JOULEFLOW_SYSFS", "absent", 1);
    setenv("JOULEFLOW_SKIP_SENSORS", "nvml,amdsmi", 1);
    const struct CMUnitTest tests[] = {
        test_in_folder(values_are_stored_exactly_and_a_joined_meter_keeps_its_own),
        test_in_folder(a_damaged_chunk_of_values_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
