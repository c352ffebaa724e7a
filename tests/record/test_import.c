/* Numbers, and what the CSV importer makes of whole files, as stored in the recording. */
#include "jouleflow/import.h"

#include <inttypes.h>

#include "base/hash.h"
#include "base/size.h"
#include "record/csv/table.h"
#include "record/decimal.h"
#include "record/reader.h"
#include "support/folder.h"
#include "support/test.h"

static const char SAMPLES[] =
    "time_s,sensor,energy_j\n0,cpu0,10\n1,cpu0,20\n2,cpu0,40\n3,cpu0,50\n";
static const char SPANS[] = "start_s,end_s,name\n1,2,work\n";
static const char SENSORS[] = "sensor,kind\ncpu0,cpu\n";

static void write_file(const char *path, const char *bytes, size_t length) {
    FILE *file = fopen(path, "w");
    require(file && fwrite(bytes, 1, length, file) == length && fclose(file) == 0, "%s", path);
}

static void write_files(const char *samples, const char *spans, const char *sensors) {
    write_file("samples.csv", samples, strlen(samples));
    write_file("spans.csv", spans, strlen(spans));
    write_file("sensors.csv", sensors, strlen(sensors));
}

/* Takes the recording away again, so that a failure can be seen to leave none. */
static jf_status import_files(jf_recording *recording, jf_error *err) {
    const jf_import_csv_options options = {sizeof options, "samples.csv", "spans.csv",
                                           .sensors_path = "sensors.csv"};
    *recording = (jf_recording){0};
    const jf_status status = jf_import_csv("run.jf", &options, NULL, NULL, err);
    if (status == JF_OK)
        assert_ok(jf_recording_load("run.jf", 1, NULL, recording, err), *err);
    assert_int_equal(unlink("run.jf") == 0, status == JF_OK);
    return status;
}

static jf_recording imported(const char *samples, const char *spans, const char *sensors) {
    write_files(samples, spans, sensors);
    jf_recording recording;
    jf_error err;
    assert_ok(import_files(&recording, &err), err);
    return recording;
}

TEST(numbers_are_exact) {
    static const struct {
        const char *text;
        char mark;
        int decimals;
        int64_t scaled;
    } cases[] = {
        {"1766667803.123456789", '.', 9, INT64_C(1766667803123456789)},
        {"1,766667803123456789E+09", ',', 9, INT64_C(1766667803123456789)},
        {"9223372036854775807", '.', 0, INT64_MAX},
        {"0.30000000000000004440892098500626", '.', 9, 300000000},
        {"0.0000000005", '.', 9, 1},
        {"0.00000000049", '.', 9, 0},
        {"0.9999999996", '.', 9, 1000000000},
        {"1e-400", '.', 9, 0},
        {"0e999999999999", '.', 9, 0},
        {"-.5", '.', 3, -500},
        {"\u22122,5", ',', 1, -25},
        {"+007.", '.', 0, 7},
        {"1,234,567.5", '.', 1, 12345675},
        {"1.234.567,5", ',', 1, 12345675},
        {"1\u202f234,5", ',', 1, 12345},
        {"1'234.5", '.', 1, 12345},
        {"12.5 %", '.', 3, 125},
    };
    for (size_t i = 0; i < JF_COUNT_OF(cases); i++) {
        int64_t scaled = -1;
        require(jf_number_parse(cases[i].text, cases[i].mark, cases[i].decimals, &scaled) ==
                        JF_NUMBER_OK &&
                    scaled == cases[i].scaled,
                "%s gave %" PRId64, cases[i].text, scaled);
    }
}

TEST(other_texts_are_not_numbers) {
    static const char *const invalid[] = {
        "",          ".",      "-",     "e5",       "1e",    "1e+",        "--1",
        "inf",       "0x10",   "1,5",   "1,23,456", "0,123", ",123",       "1234,567",
        "1,234 567", "1,234,", "1.2.3", "1 2",      "12:30", "2026-01-02", "1,234e3"};
    static const char *const too_large[] = {"9223372036854775808", "9223372036854775807.5",
                                            "99999999999999999999", "1e19", "1e999999999999"};
    int64_t scaled;
    for (size_t i = 0; i < JF_COUNT_OF(invalid); i++)
        require(jf_number_parse(invalid[i], '.', 0, &scaled) == JF_NUMBER_INVALID, "%s",
                invalid[i]);
    for (size_t i = 0; i < JF_COUNT_OF(too_large); i++)
        require(jf_number_parse(too_large[i], '.', 0, &scaled) == JF_NUMBER_TOO_LARGE, "%s",
                too_large[i]);
}

TEST(times_print_and_parse_back) {
    for (uint64_t seed = 0; seed < 10000; seed++) {
        const int64_t time_ns = (int64_t)jf_hash_mix(seed) / (INT64_C(1) << seed % 63);
        int64_t parsed_ns;
        assert_int_equal(jf_number_parse(jf_number_seconds(time_ns).text, '.', 9, &parsed_ns),
                         JF_NUMBER_OK);
        assert_int_equal(parsed_ns, time_ns);
    }
    assert_string_equal(jf_number_seconds(INT64_C(-20000000000)).text, "-20");
}

TEST(dates_keep_every_nanosecond) {
    jf_recording recording =
        imported("time_s,energy_j\n1766667803.000000001,1\n1766667805.999999999,2\n",
                 "start_s,end_s,name\n1766667804.123456789,1766667804.123456790,blink\n", SENSORS);
    assert_int_equal(recording.run.start_ns, INT64_C(1766667803000000001));
    assert_int_equal(recording.run.end_ns, INT64_C(1766667805999999999));
    assert_int_equal(recording.run.started_unix_s, 1766667803);
    assert_int_equal(recording.threads.items[0].spans.items[0].start_ns,
                     INT64_C(1766667804123456789));
    assert_int_equal(recording.threads.items[0].spans.items[0].end_ns,
                     INT64_C(1766667804123456790));
    jf_recording_free(&recording);
}

TEST(each_column_is_a_series_without_its_failed_readings) {
    jf_recording recording =
        imported("time_s,sensor,energy_j,power_w,job_cpu_s,machine_cpu_s,temperature_c,throttled,"
                 "gpu_contexts,gpu_busy\n"
                 "3,gpu0,7.5,250.25,1.5,4.5,-5.5,TRUE,2,75%\n"
                 "1,gpu0,NA,,nan,#N/A,-,,null,n/a\n"
                 "0,gpu0,1,70,0,0,40,no,0,0\n"
                 "0,gpu0,1,70\n",
                 SPANS, "sensor,update_s,averaging_s,range_j,estimated\ngpu0,0.1,1,100,yes\n");
    static const struct {
        jf_quantity quantity;
        double last;
    } wanted[] = {{JF_ENERGY, 7.5},      {JF_POWER, 250.25},     {JF_JOB_CPU, 1.5},
                  {JF_MACHINE_CPU, 4.5}, {JF_TEMPERATURE, -5.5}, {JF_THROTTLED, 1},
                  {JF_GPU_CONTEXTS, 2},  {JF_GPU_BUSY, 0.75}};
    assert_int_equal(recording.series.count, JF_COUNT_OF(wanted));
    assert_int_equal(recording.warnings.count, 0);
    for (size_t i = 0; i < JF_COUNT_OF(wanted); i++) {
        const jf_recorded_series *recorded = &recording.series.items[i];
        const jf_series *series = &recorded->series;
        const jf_quantity quantity = wanted[i].quantity;
        assert_int_equal(series->quantity, quantity);
        assert_int_equal(series->sensor.kind, JF_KIND_GPU);
        assert_int_equal(series->sensor.in_total, quantity <= JF_POWER);
        assert_int_equal(series->sensor.estimated, quantity <= JF_POWER);
        assert_near(series->update_s, 0.1, 0);
        assert_near(series->averaging_s, quantity == JF_POWER || quantity == JF_GPU_BUSY, 0);
        assert_near((double)series->range * series->unit, quantity == JF_ENERGY ? 100 : 0, 1e-9);
        assert_int_equal(recorded->samples.count, 2);
        assert_near((double)recorded->samples.items[1].raw * series->unit, wanted[i].last, 1e-9);
    }
    jf_recording_free(&recording);
}

TEST(spans_are_sorted_and_trimmed_until_they_nest) {
    jf_recording recording = imported(
        SAMPLES, "start_s,end_s,name\n2,2.5,next\n1.5,2.002,inner\n1,2.001,outer\n1,2.001,middle\n",
        SENSORS);
    static const struct {
        const char *name;
        int64_t start_ms, end_ms;
    } wanted[] = {
        {"outer", 1000, 2000}, {"middle", 1000, 2000}, {"inner", 1500, 2000}, {"next", 2000, 2500}};
    assert_int_equal(recording.threads.items[0].spans.count, JF_COUNT_OF(wanted));
    for (size_t i = 0; i < JF_COUNT_OF(wanted); i++) {
        const jf_recorded_span span = recording.threads.items[0].spans.items[i];
        assert_string_equal(recording.labels.items[span.label].name, wanted[i].name);
        assert_int_equal(span.start_ns, wanted[i].start_ms * 1000000);
        assert_int_equal(span.end_ns, wanted[i].end_ms * 1000000);
    }
    jf_recording_free(&recording);
}

/* The title moves the line endings across the edge of the first read. */
TEST(lines_are_counted_across_reads) {
    static char spans[JF_CSV_MOST_ROW_BYTES + 100];
    static const char rest[] = "\r\nstart_s,end_s,name\r\n1,x,a\r\n";
    jf_recording recording;
    jf_error err;
    for (size_t title_bytes = 65500; title_bytes < 65540; title_bytes++) {
        memset(spans, 't', title_bytes);
        memcpy(spans + title_bytes, rest, sizeof rest);
        write_files(SAMPLES, spans, SENSORS);
        assert_int_equal(import_files(&recording, &err), JF_BAD_FILE);
        assert_contains(err.message, "line 3, column end_s: \"x\"");
    }
    for (size_t excess = 0; excess < 2; excess++) {
        memset(spans, 't', JF_CSV_MOST_ROW_BYTES + excess);
        memcpy(spans + JF_CSV_MOST_ROW_BYTES + excess, rest, sizeof rest);
        write_files(SAMPLES, spans, SENSORS);
        assert_int_equal(import_files(&recording, &err), excess ? JF_UNSUPPORTED : JF_BAD_FILE);
        assert_contains(err.message, excess ? "line 1: it is longer" : "line 3");
    }
}

TEST(damaged_files_are_imported_or_refused_by_name) {
    static const char *const paths[] = {"samples.csv", "spans.csv", "sensors.csv"};
    static const char *const texts[] = {
        "\ufeffsep=;\r\ntime_s;sensor;energy_j;power_w\r\n0;cpu0;1.000;5 "
        "W\r\n1,5;cpu0;1.010,5;\r\n3;\"cpu0\";2E3;7\r\n",
        "start_s\tend_s\tname\tthread\n0.5\t2.5\t\"caf\u00e9\n\"\"a\"\"\"\t1\n1\t2\t\u00a0b \t1\n",
        "sensor,kind,update_s,range_j,in_total\ncpu0,cpu,0.001,\"5,000.5\",yes\n"};
    static const char damage[] = "\"\"\n\r,;\t.e-9# \xc2\xa0\xff";
    size_t refused_count = 0;
    enum { ROUNDS = 900 };
    for (uint64_t round = 0; round < ROUNDS; round++) {
        const size_t victim = round % 3;
        char bytes[256];
        size_t length = (size_t)(stpcpy(bytes, texts[victim]) - bytes);
        const uint64_t random = jf_hash_mix(round);
        bytes[random % length] = damage[(random >> 16) % sizeof damage];
        if (round % 4 == 0)
            length = (random >> 32) % length;
        write_files(texts[0], texts[1], texts[2]);
        write_file(paths[victim], bytes, length);
        jf_recording recording;
        jf_error err;
        if (import_files(&recording, &err) != JF_OK) {
            assert_contains(err.message, ".csv");
            refused_count++;
        }
        jf_recording_free(&recording);
    }
    assert_in_range(refused_count, ROUNDS / 4, ROUNDS - ROUNDS / 20);
}

TEST(options_are_checked) {
    jf_error err;
    assert_int_equal(jf_import_csv("run.jf", NULL, NULL, NULL, &err), JF_BAD_ARGUMENT);
    const jf_import_csv_options options = {sizeof options, "a", "b", .decimal_mark = ';'};
    assert_int_equal(jf_import_csv("run.jf", &options, NULL, NULL, &err), JF_BAD_ARGUMENT);
    assert_contains(err.message, "decimal mark");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_are_exact),
        cmocka_unit_test(other_texts_are_not_numbers),
        cmocka_unit_test(times_print_and_parse_back),
        test_in_folder(dates_keep_every_nanosecond),
        test_in_folder(each_column_is_a_series_without_its_failed_readings),
        test_in_folder(spans_are_sorted_and_trimmed_until_they_nest),
        test_in_folder(lines_are_counted_across_reads),
        test_in_folder(damaged_files_are_imported_or_refused_by_name),
        test_in_folder(options_are_checked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
