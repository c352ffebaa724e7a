/* Without any one allocation, a recording is whole, or says what it lacks.
 *
 * A sample of them is failed. `test_meter_memory 1` fails every one, which takes half an hour. */
#include "support/scarce_memory.h"

#include "base/clock.h"
#include "jouleflow/jouleflow.h"
#include "meter/keeper.h"
#include "support/folder.h"
#include "support/long_job.h"
#include "support/scene.h"

static size_t step = 211;

static double calls_of(const jf_report *report, const char *name) {
    const jf_row *row;
    for (size_t i = 0; (row = jf_report_row(report, i)); i++)
        if (strcmp(row->name, name) == 0)
            return row->calls;
    return 0;
}

static jf_status measure(void *label, jf_error *err) {
    jf_meter *meter;
    jf_report *report;
    unlink("run.jf");
    JF_TRY(jf_meter_start("run.jf", NULL, &meter, err));
    for (int i = 0; i < 3; i++)
        jf_span_end(jf_span_begin(*(jf_label *)label));
    const jf_status status = jf_meter_stop(meter, &report, err);
    jf_meter_free(meter);
    JF_TRY(status);
    assert_true(calls_of(report, "step") == 3 || has_warning(report, "were dropped") ||
                has_warning(report, "unfinished"));
    jf_report_free(report);
    return JF_OK;
}

TEST(a_meter_starts_records_and_stops) {
    setenv("JOULEFLOW_SYSFS", "none", 1);
    setenv("JOULEFLOW_SKIP_SENSORS", "nvml,amdsmi", 1);
    fail_some_allocations(measure, &(jf_label){jf_label_get("step", NULL, NULL)}, step);
}

/* A limit that is too small to keep makes each part a sum, and joins them. */
static jf_status record_in_sums(long_job *job, jf_error *err) {
    jf_keeper keeper = {.limit = {.path = "run.jf", .most_bytes = 1000}};
    unlink("run.jf");
    JF_TRY(jf_writer_create("run.jf", &keeper.limit.writer, err));
    jf_status status = JF_OK;
    jf_run_info run = {0};
    for (int i = 1; status == JF_OK && i <= 2; i++) {
        jf_recording part;
        const bool is_made = long_job_next(job, i * 12 * JF_NS_PER_S, i == 2, &part);
        run = part.run;
        status = is_made ? jf_keeper_add(&keeper, &part, err) : jf_fail_memory(err);
        jf_recording_free(&part);
    }
    if (status == JF_OK)
        status = jf_keeper_check(&keeper, &run, err);
    jf_writer_free(keeper.limit.writer);
    jf_keeper_free(&keeper);
    return status;
}

static jf_status sum_and_report(void *unused, jf_error *err) {
    (void)unused;
    long_job job = {4 * JF_NS_PER_S, JF_NS_PER_S, .has_gpu = true, .has_tasks = true};
    jf_report *report;
    JF_TRY(record_in_sums(&job, err));
    JF_TRY(jf_report_open("run.jf", NULL, &report, err));
    assert_near(calls_of(report, "backward"), job.steps, 0);
    jf_report_free(report);
    return JF_OK;
}

TEST(a_run_is_summed_and_reported) {
    fail_some_allocations(sum_and_report, NULL, step == 1 ? 1 : 5 * step);
}

int main(int argc, char **argv) {
    step = argc > 1 ? strtoul(argv[1], NULL, 10) : step;
    const struct CMUnitTest tests[] = {
        test_in_folder(a_meter_starts_records_and_stops),
        test_in_folder(a_run_is_summed_and_reported),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
