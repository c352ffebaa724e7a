#include "support/scene.h"

#include <sys/stat.h>

#include "base/hash.h"
#include "record/chunk.h"
#include "record/database.h"
#include "record/reader.h"
#include "record/writer.h"
#include "support/folder.h"

static void save(const scene *s, const char *path) {
    jf_writer *writer;
    jf_error err;
    assert_ok(jf_writer_create(path, &writer, &err), err);
    assert_ok(jf_writer_append(writer, &s->recording, &err), err);
    jf_writer_free(writer);
}

static void save_sample(const char *path, const char *name) {
    scene *s = scene_create(10, 1);
    scene_call(s, 0, name, 0.2, 0.6, 20);
    scene_counter(s, 0);
    save(s, path);
    scene_free(s);
}

static void run_sql(const char *path, const char *sql) {
    jf_database database;
    jf_error err;
    jf_database_open(&database, path);
    jf_database_script(&database, sql);
    assert_ok(jf_database_close(&database, &err), err);
}

static void assert_refused(const char *path, const char *cause) {
    jf_report *report;
    jf_error err;
    assert_int_not_equal(jf_report_open(path, NULL, &report, &err), JF_OK);
    assert_contains(err.message, cause);
    assert_contains(err.message, path);
}

static void assert_first_row(const char *path, const char *name) {
    jf_report *report;
    jf_error err;
    assert_ok(jf_report_open(path, NULL, &report, &err), err);
    assert_string_equal(jf_report_row(report, 0)->name, name);
    jf_report_free(report);
}

TEST(spans_and_samples_come_back_exact_and_sorted) {
    enum { COUNT = 3 * JF_CHUNK_ITEMS + 5 };
    scene *s = scene_create(10, 100);
    jf_recorded_series *series = scene_counter(s, 0);
    series->samples.items[7].raw = INT64_MIN;
    series->samples.items[8].raw = INT64_MAX;
    for (uint64_t i = 0; i < COUNT; i++) {
        const double start_s = i % 97 ? (double)i / 1000 : (double)(jf_hash_mix(i) % 50000) / 999;
        scene_call(s, i % 2, i % 3 ? "a" : "b", start_s, start_s + (double)(i % 5000) / 1e6, 0);
    }
    save(s, "run.jf");

    jf_recording loaded;
    jf_error err;
    assert_ok(jf_recording_load("run.jf", 1, NULL, &loaded, &err), err);
    assert_int_equal(loaded.series.items[0].samples.count, series->samples.count);
    assert_memory_equal(loaded.series.items[0].samples.items, series->samples.items,
                        series->samples.count * sizeof(jf_sample));
    for (size_t t = 0; t < 2; t++) {
        const jf_recorded_thread *want = &s->recording.threads.items[t],
                                 *got = &loaded.threads.items[t];
        assert_int_equal(got->spans.count, want->spans.count);
        uint64_t difference = 0;
        for (size_t i = 0; i < got->spans.count; i++) {
            const jf_recorded_span *a = &got->spans.items[i], *b = &want->spans.items[i];
            assert_true(i == 0 || a[-1].start_ns <= a->start_ns);
            difference +=
                jf_hash_mix(jf_hash_mix((uint64_t)a->start_ns + a->label) + (uint64_t)a->end_ns) -
                jf_hash_mix(jf_hash_mix((uint64_t)b->start_ns + b->label) + (uint64_t)b->end_ns);
        }
        assert_int_equal(difference, 0);
    }
    jf_recording_free(&loaded);
    scene_free(s);
}

TEST(an_open_span_ends_at_the_last_sample) {
    scene *s = scene_create(10, 2);
    scene_call(s, 0, "stuck", 0.5, 2, 20);
    scene_counter(s, 0);
    s->recording.threads.items[0].spans.items[0].end_ns = JF_STILL_OPEN;
    s->recording.run.finished = false;
    save(s, "run.jf");
    jf_report *report;
    jf_error err;
    assert_ok(jf_report_open("run.jf", NULL, &report, &err), err);
    assert_near(row_named(report, "stuck")->seconds, 1.5, 1e-9);
    assert_true(has_warning(report, "unfinished"));
    jf_report_free(report);
    scene_free(s);
}

TEST(an_earlier_file_is_renamed_and_can_come_back) {
    save_sample("run.jf", "first");
    save_sample("run.jf", "second");
    save_sample("run.jf", "third");
    jf_writer *writer;
    jf_error err;
    assert_ok(jf_writer_create("run.jf", &writer, &err), err);
    assert_string_equal(jf_writer_earlier_path(writer), "run~3.jf");
    jf_writer_discard(writer);
    assert_first_row("run~1.jf", "first");
    assert_first_row("run~2.jf", "second");
    assert_first_row("run.jf", "third");
    assert_int_not_equal(access("run~3.jf", F_OK), 0);

    mkdir("folder.jf", 0777);
    assert_int_equal(jf_writer_create("folder.jf", &writer, &err), JF_BAD_ARGUMENT);
    assert_int_equal(jf_writer_create("absent/run.jf", &writer, &err), JF_SYSTEM);
}

TEST(a_file_is_not_taken_from_its_writer) {
    jf_writer *first, *second;
    jf_error err;
    jf_recording part = {0};
    assert_ok(jf_writer_create("run.jf", &first, &err), err);
    assert_int_equal(jf_writer_create("run.jf", &second, &err), JF_UNAVAILABLE);
    assert_contains(err.message, "another run is recording to run.jf");
    part.run.finished = 1;
    assert_ok(jf_writer_append(first, &part, &err), err);
    assert_ok(jf_writer_create("run.jf", &second, &err), err);

    assert_int_equal(rename("run.jf", "moved.jf"), 0);
    assert_int_equal(jf_writer_append(second, &part, &err), JF_SYSTEM);
    assert_contains(err.message, "moved or deleted");
    jf_writer_free(first);
    jf_writer_free(second);
}

TEST(names_that_sqlite_knows_are_plain_files) {
    save_sample(":memory:", "a");
    assert_first_row(":memory:", "a");
    save_sample("file:x?mode=ro", "b");
    assert_first_row("file:x?mode=ro", "b");
}

TEST(what_is_no_recording_gets_its_cause) {
    assert_refused("absent.jf", "No such file");
    mkdir("folder.jf", 0777);
    assert_refused("folder.jf", "a folder with no recording");
    FILE *file = fopen("text.jf", "w");
    require(file, "cannot write");
    assert_refused("text.jf", "is empty");
    fputs("time_s,sensor,energy_j\n0,cpu0,1\n", file);
    fclose(file);
    assert_refused("text.jf", "not a Jouleflow recording");

    save_sample("run.jf", "a");
    run_sql("run.jf", "PRAGMA user_version = 999");
    assert_refused("run.jf", "has format 999");
    run_sql("run.jf", "PRAGMA application_id = 7");
    assert_refused("run.jf", "not a Jouleflow recording");
    save_sample("cut.jf", "a");
    assert_int_equal(truncate("cut.jf", 20000), 0);
    assert_refused("cut.jf", "cut off or damaged");
}

TEST(impossible_contents_are_refused) {
    const char *damages[] = {
        "UPDATE span_chunks SET count = 1 << 40",
        "UPDATE span_chunks SET data = x'63000001'",
        "UPDATE span_chunks SET thread = 9",
        "UPDATE sample_chunks SET data = substr(data, 1, length(data) - 1)",
        "UPDATE sample_chunks SET series = -1",
        "INSERT INTO sample_chunks SELECT * FROM sample_chunks",
        "UPDATE series SET unit = 1e300",
        "UPDATE series SET kind = 'fan'",
        "UPDATE run SET value = 1 << 62 WHERE key = 'end_ns'",
        "DELETE FROM labels",
        "DROP TABLE counts",
        "ALTER TABLE warnings RENAME TO w; CREATE VIEW warnings AS SELECT 1 AS text, 1 AS rowid",
    };
    for (size_t i = 0; i < JF_COUNT_OF(damages); i++) {
        save_sample("run.jf", "a");
        run_sql("run.jf", damages[i]);
        assert_refused("run.jf", "damaged");
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        test_in_folder(spans_and_samples_come_back_exact_and_sorted),
        test_in_folder(an_open_span_ends_at_the_last_sample),
        test_in_folder(an_earlier_file_is_renamed_and_can_come_back),
        test_in_folder(a_file_is_not_taken_from_its_writer),
        test_in_folder(names_that_sqlite_knows_are_plain_files),
        test_in_folder(what_is_no_recording_gets_its_cause),
        test_in_folder(impossible_contents_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
