/* Damaged FECoM files are refused by name, or give a recording that can be written out again. */
#include "jouleflow/fecom.h"

#include <sys/stat.h>

#include "base/hash.h"
#include "base/size.h"
#include "jouleflow/import.h"
#include "support/folder.h"
#include "support/test.h"

#define PERF_FRAME                                                                                 \
    "{\"columns\":[\"time_elapsed\",\"energy "                                                     \
    "(J)\"],\"data\":[[1,10],[2,10],[3,30],[4,30],[5,10]]}"
#define RECORD(name, zero_s, start_s, end_s)                                                       \
    "{\"" name "\":{\"energy_data\":{\"cpu\":" PERF_FRAME ",\"gpu\":{\"columns\":[\"timestamp\","  \
    "\"power_draw (W)\",\"temperature\"],\"data\":[[" zero_s ",20,30],[" start_s ",20,30],[" end_s \
    ",80,31]]}},\"times\":{\"start_time_execution\":" start_s                                      \
    "000000000,\"end_time_execution\":" end_s "000000000,\"sys_start_time_perf\":" zero_s          \
    "000000000},\"cpu_temperatures\":{"                                                            \
    "\"columns\":[\"time_elapsed\",\"temperature\",\"timestamp\"],\"data\":[[0,29," zero_s         \
    "e9]]},\"input_sizes\":{\"args_size\":64}}}"

static const char EXPERIMENT[] =
    "[" RECORD("f", "100", "102", "104") "," RECORD("g", "110", "112", "114") "]";

static const char *const LOGS[][2] = {
    {"in/perf.txt", "# started on Thu Jan  1 02:00:00 1970\n\n 1.0;9.5;Joules;power/energy-pkg/;;\n"
                    " 2.0;9.5;Joules;power/energy-pkg/;;\n"},
    {"in/nvidia_smi.txt", "1970/01/01 02:00:00.1, 18.5 W, 31\n1970/01/01 02:00:02.1, 18.5 W, 31\n"},
    {"in/cpu_temperature.txt", "0.0;29.0;3.6e+12\n1.0;29.0;3.601e+12\n"},
    {"in/start_times.txt", "PERF_START 3600000000000\nNVIDIA_SMI_START 3600000000000"},
};

/* Seed 0 leaves the text whole. Others put something in place of a byte, or of a number. */
static void write_damaged(const char *path, const char *text, uint64_t seed) {
    static const char *const parts[] = {"0",    "-1",   "1e300", "1e-300", "2305843009213693000",
                                        "null", "2e9",  "1e9",   "\"",     "\n",
                                        "[",    "\xff", ";",     "999999"};
    const uint64_t bits = jf_hash_mix(seed);
    size_t at = seed ? (bits >> 8) % strlen(text) : 0, length = seed > 0;
    if (seed % 4 != 0) {
        at += strcspn(text + at, "0123456789");
        length = strspn(text + at, "0123456789.e-");
    }
    FILE *file = fopen(path, "w");
    require(file, "%s", path);
    fprintf(file, "%.*s%s%s", (int)at, text, seed ? parts[(bits & 255) % JF_COUNT_OF(parts)] : "",
            text + at + length);
    assert_int_equal(fclose(file), 0);
}

/* Gives the recording in FECoM's format; NULL if the files were refused, or hold no energy. */
static char *import_and_export(void) {
    const jf_import_fecom_options source = {sizeof source, "in", NULL};
    const jf_format_options format = {.size = sizeof format, .format = "fecom"};
    jf_report *report;
    jf_error err;
    char *text = NULL;
    const jf_status status = jf_import_fecom("run.jf", &source, &report, NULL, &err);
    if (status == JF_OK) {
        if (!isnan(jf_report_totals(report)->energy.joules))
            assert_ok(jf_report_format(report, &format, &text, &err), err);
        jf_report_free(report);
    } else {
        require((status == JF_BAD_FILE || status == JF_UNSUPPORTED) &&
                    !strstr(err.message, "run.jf"),
                "%s", err.message);
    }
    assert_int_equal(unlink("run.jf") == 0, status == JF_OK);
    return text;
}

static void damage(const char *path, const char *text, uint64_t rounds) {
    size_t accepted = 0;
    for (uint64_t seed = 1; seed <= rounds; seed++) {
        write_damaged(path, text, seed);
        char *again = import_and_export();
        accepted += again != NULL;
        jf_text_free(again);
    }
    assert_in_range(accepted, 1, rounds - 1);
    write_damaged(path, text, 0);
}

TEST(experiment_files_theirs_and_ours) {
    assert_int_equal(mkdir("in", 0777), 0);
    damage("in/experiment-1.json", EXPERIMENT, 80);
    char *ours = import_and_export();
    require(ours, "the whole file was refused");
    damage("in/experiment-1.json", ours, 80);
    jf_text_free(ours);
}

TEST(raw_logs) {
    assert_int_equal(mkdir("in", 0777), 0);
    for (size_t i = 0; i < JF_COUNT_OF(LOGS); i++)
        write_damaged(LOGS[i][0], LOGS[i][1], 0);
    for (size_t i = 0; i < JF_COUNT_OF(LOGS); i++)
        damage(LOGS[i][0], LOGS[i][1], 20);
}

TEST(arguments_are_checked) {
    jf_error err;
    char *text = NULL;
    assert_int_equal(jf_import_fecom("run.jf", NULL, NULL, NULL, &err), JF_BAD_ARGUMENT);
    assert_int_equal(jf_fecom_format_calls("run.jf", NULL, 0, 0, &text, &err), JF_BAD_ARGUMENT);
    assert_null(text);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        test_in_folder(experiment_files_theirs_and_ours),
        test_in_folder(raw_logs),
        cmocka_unit_test(arguments_are_checked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
