#include "support/tree.h"

#include "base/folders.h"
#include "meter/calibration_file.h"
#include "meter/timing.h"

static jf_applied_calibration applied;
static char stored_path[PATH_MAX];

static void add_gpu(jf_sensors *sensors, const char *detail) {
    jf_probe probe = {.series = {.sensor = {"gpu0", "nvml", detail, JF_KIND_GPU, .in_total = true},
                                 .quantity = JF_ENERGY,
                                 .update_s = 0.1}};
    jf_sensors_add(sensors, probe);
    probe.series.quantity = JF_POWER;
    probe.series.averaging_s = 1;
    jf_sensors_add(sensors, probe);
    probe.series.quantity = JF_TEMPERATURE;
    jf_sensors_add(sensors, probe);
}

static jf_sensors *open_machine(const char *gpu_detail) {
    jf_sensors *sensors = open_tree();
    add_gpu(sensors, gpu_detail);
    return sensors;
}

static const jf_series *from_end(const jf_sensors *sensors, size_t place) {
    return &sensors->probes.items[sensors->probes.count - place].series;
}

static void calibrate_machine(const char *folder) {
    setenv("XDG_STATE_HOME", folder, 1);
    setenv("JOULEFLOW_NODE", "../rack 1/\xff", 1);
    put_zone("intel-rapl:0", "package-0", "1");
    jf_sensors *sensors = open_machine("card A");
    jf_idle_entry entries[] = {
        {&sensors->probes.items[0].series, .idle = {30, 0.6, 0.004}, .update.seconds = 0.002},
        {from_end(sensors, 3), .idle = {70, 1.4, 0.1}, .update.seconds = 0.1005},
        {from_end(sensors, 2), .idle = {71, 1.4, 0.1}},
        {from_end(sensors, 1), .celsius = 31.5},
    };
    char *path;
    jf_error err;
    assert_ok(jf_calibration_path(sensors, &path, &err), err);
    assert_ok(jf_make_parents(path, 0700, &err), err);
    assert_ok(
        jf_calibration_store(sensors, path, &(jf_idle_profile){.entries = {entries, 4}}, &err),
        err);
    snprintf(stored_path, sizeof stored_path, "%s", path);
    jf_sensors_free(sensors);
}

static void assert_not_applied(jf_sensors *sensors, const char *warning) {
    jf_calibration_apply(sensors, &applied);
    assert_int_equal(applied.unix_s, 0);
    if (*warning)
        assert_contains(applied.warning, warning);
    else
        assert_string_equal(applied.warning, "");
    for (size_t i = 0; i < sensors->probes.count; i++)
        assert_true(sensors->probes.items[i].series.idle.error_watts == 0);
    jf_sensors_free(sensors);
}

static void a_calibration_comes_back_and_saves_the_idle_wait(void **state) {
    calibrate_machine(*state);
    assert_contains(stored_path, "/jouleflow/calibration-..-");
    jf_sensors *sensors = open_tree();
    assert_near(jf_idle_wait_s(sensors, 0.01), 0.3, 1e-9);
    add_gpu(sensors, "card A");
    assert_near(jf_idle_wait_s(sensors, 0.01), 0.5, 1e-9);

    jf_calibration_apply(sensors, &applied);
    assert_string_equal(applied.warning, "");
    assert_true(applied.unix_s > 0);
    const jf_series *cpu = &sensors->probes.items[0].series;
    assert_true(cpu->idle.watts == 30 && cpu->idle.error_watts == 0.6);
    assert_true(cpu->idle.noise_j2_per_s == 0.004 && cpu->update_s == 0.002);
    assert_true(from_end(sensors, 3)->idle.watts == 70 && from_end(sensors, 3)->update_s == 0.1);
    assert_true(from_end(sensors, 2)->idle.watts == 71);
    assert_true(isnan(applied.idle_celsius[0]));
    assert_true(applied.idle_celsius[sensors->probes.count - 1] == 31.5);
    assert_true(jf_idle_wait_s(sensors, 0.01) == 0);
    jf_sensors_free(sensors);
}

static void another_card_in_the_same_slot_is_not_calibrated(void **state) {
    calibrate_machine(*state);
    jf_sensors *sensors = open_machine("card B");
    jf_calibration_apply(sensors, &applied);
    assert_true(sensors->probes.items[0].series.idle.watts == 30);
    assert_true(from_end(sensors, 3)->idle.error_watts == 0);
    assert_near(jf_idle_wait_s(sensors, 0.01), 0.5, 1e-9);
    jf_sensors_free(sensors);
}

static void it_is_for_one_node_tree_and_processor(void **state) {
    calibrate_machine(*state);
    jf_sensors *sensors = open_machine("card A");
    sensors->cpu.name = "another processor";
    assert_not_applied(sensors, "another machine");

    sensors = open_machine("card A");
    sensors->env.sysfs_root = "/host/sys";
    assert_not_applied(sensors, "");

    put_zone("intel-rapl:0", "package-1", "1");
    assert_not_applied(open_machine("card B"), "other sensors");

    setenv("JOULEFLOW_NODE", "../rack 2", 1);
    assert_not_applied(open_machine("card A"), "");
}

static void a_file_that_is_cut_off_anywhere_changes_nothing(void **state) {
    calibrate_machine(*state);
    struct stat file;
    assert_int_equal(stat(stored_path, &file), 0);
    for (off_t length = file.st_size - 2; length >= 0; length -= 37) {
        assert_int_equal(truncate(stored_path, length), 0);
        assert_not_applied(open_machine("card A"), "was not used: line");
    }
}

/* Later releases must still open this file. Never change it. */
static void a_file_of_format_1_opens(void **state) {
    setenv("XDG_STATE_HOME", *state, 1);
    setenv("JOULEFLOW_NODE", "node7", 1);
    jf_sensors *sensors = open_machine("card A");
    sensors->env.sysfs_root = "/sys";
    sensors->cpu.name = "a processor";
    char *path;
    jf_error err;
    assert_ok(jf_calibration_path(sensors, &path, &err), err);
    assert_ok(jf_make_parents(path, 0700, &err), err);
    assert_int_equal(symlink(FORMAT_1_PATH, path), 0);

    jf_calibration_apply(sensors, &applied);
    assert_string_equal(applied.warning, "");
    assert_int_equal(applied.unix_s, 1772357400);
    const jf_series *gauge = from_end(sensors, 2);
    assert_true(gauge->idle.watts == 71.5 && gauge->idle.error_watts == 1.4);
    assert_true(gauge->idle.noise_j2_per_s == 0.1 && gauge->update_s == 0.1);
    assert_true(applied.idle_celsius[sensors->probes.count - 1] == 31.5);
    jf_sensors_free(sensors);
}

static void a_huge_file_or_a_pipe_is_not_read(void **state) {
    calibrate_machine(*state);
    assert_int_equal(truncate(stored_path, (1 << 20) + 1), 0);
    assert_not_applied(open_machine("card A"), "past the limit of 1048576 bytes");
    assert_int_equal(unlink(stored_path) || mkfifo(stored_path, 0600), 0);
    assert_not_applied(open_machine("card A"), "it is not a file");
}

int main(void) {
    setenv("JOULEFLOW_SKIP_SENSORS", "nvml,amdsmi", 1);
    const struct CMUnitTest tests[] = {
        test_in_folder(a_calibration_comes_back_and_saves_the_idle_wait),
        test_in_folder(another_card_in_the_same_slot_is_not_calibrated),
        test_in_folder(it_is_for_one_node_tree_and_processor),
        test_in_folder(a_file_that_is_cut_off_anywhere_changes_nothing),
        test_in_folder(a_file_of_format_1_opens),
        test_in_folder(a_huge_file_or_a_pipe_is_not_read),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
