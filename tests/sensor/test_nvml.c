#include "probes.h"

#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>

#include "base/size.h"
#include "nvml_stand_in.h"

static void set_all(const char *settings) {
    put_files(settings, "nvml");
}

static void set_card(int index, const char *settings) {
    put_files(settings, "nvml/%d", index);
}

static void assert_visible(const char *list, const char *expected) {
    assert_gpus_in_total("CUDA_VISIBLE_DEVICES", list, expected);
}

static void assert_advised(const char *expected_sensors, const char *advice) {
    jf_sensors *sensors = open_tree();
    assert_sensors(sensors, expected_sensors);
    assert_advice(sensors, advice);
    jf_sensors_free(sensors);
}

static void assert_all_readings(void) {
    set_all("processes=3;busy_percent=40;reasons=0x5");
    jf_sensors *sensors = open_tree();
    assert_sensors(sensors, "gpu0+ cpu+");
    assert_near(reading(sensors, "gpu0", JF_ENERGY), 5e6, 1e5);
    assert_reads(sensors, "gpu0", JF_POWER, 150);
    assert_reads(sensors, "gpu0", JF_TEMPERATURE, 61);
    assert_reads(sensors, "gpu0", JF_THROTTLED, 0x4);
    assert_reads(sensors, "gpu0", JF_GPU_CONTEXTS, 3);
    assert_reads(sensors, "gpu0", JF_GPU_BUSY, 0.4);
    set_all("processes=0");
    assert_reads(sensors, "gpu0", JF_GPU_CONTEXTS, 0);
    assert_int_equal(stand_in_session_count, 1);
    jf_sensors_free(sensors);
    assert_int_equal(stand_in_session_count, 0);
}

TEST(a_card_gives_each_quantity_by_the_new_calls_or_the_old) {
    set_all("nvmlDeviceGetTemperature=13;nvmlDeviceGetCurrentClocksThrottleReasons=13;"
            "nvmlDeviceGetComputeRunningProcesses_v2=13");
    assert_all_readings();
    set_card(
        0, "nvmlDeviceGetTemperature=0;nvmlDeviceGetCurrentClocksThrottleReasons=0;"
           "nvmlDeviceGetComputeRunningProcesses_v2=0;nvmlDeviceGetTemperatureV=13;"
           "nvmlDeviceGetCurrentClocksEventReasons=13;nvmlDeviceGetComputeRunningProcesses_v3=13");
    assert_all_readings();
}

TEST(only_heat_and_power_count_as_throttling) {
    jf_sensors *sensors = open_tree();
    set_all("reasons=0x113");
    assert_reads(sensors, "gpu0", JF_THROTTLED, 0);
    set_all("reasons=0x1ff");
    assert_reads(sensors, "gpu0", JF_THROTTLED, 0xec);
    jf_sensors_free(sensors);
}

TEST(the_gauge_has_the_timing_of_its_architecture) {
    const struct {
        const char *settings;
        double update_s, averaging_s;
    } cases[] = {
        {"architecture=3", 0.02, 0.2},
        {"architecture=5", 0.02, 0.01},
        {"architecture=6", 0.1, 0.1},
        {"architecture=7;capability=80", 0.1, 0.025},
        {"architecture=7;capability=86", 0.1, 1},
        {"architecture=9", 0.1, 1},
        {"architecture=-1", 0.1, 1},
        {"nvmlDeviceGetArchitecture=13", 0.1, 0.1},
    };
    for (size_t i = 0; i < JF_COUNT_OF(cases); i++) {
        set_all(cases[i].settings);
        jf_sensors *sensors = open_tree();
        const jf_series *power = &probe_of(sensors, "gpu0", JF_POWER)->series;
        assert_near(power->update_s, cases[i].update_s, 0);
        assert_near(power->averaging_s, cases[i].averaging_s, 0);
        jf_sensors_free(sensors);
    }
}

TEST(an_unsupported_counter_is_left_out_and_one_that_is_not_ready_is_kept) {
    set_all("count=2");
    set_card(0, "nvmlDeviceGetTotalEnergyConsumption=3");
    set_card(1, "nvmlDeviceGetTotalEnergyConsumption=27");
    jf_sensors *sensors = open_tree();
    assert_sensors(sensors, "gpu0+ gpu1+ cpu+");
    assert_null(find_probe(sensors, "gpu0", JF_ENERGY));
    assert_reads(sensors, "gpu0", JF_POWER, 150);
    assert_true(isnan(reading(sensors, "gpu1", JF_ENERGY)));
    set_card(1, "nvmlDeviceGetTotalEnergyConsumption=0");
    assert_true(reading(sensors, "gpu1", JF_ENERGY) > 0);
    set_card(1, "counter_reads_zero=1");
    assert_true(isnan(reading(sensors, "gpu1", JF_ENERGY)));
    jf_sensors_free(sensors);
}

TEST(a_lost_card_fails_its_own_reads_only) {
    set_all("count=2");
    jf_sensors *sensors = open_tree();
    set_card(0, "lost=1");
    const jf_quantity quantities[] = {JF_ENERGY,    JF_POWER,        JF_TEMPERATURE,
                                      JF_THROTTLED, JF_GPU_CONTEXTS, JF_GPU_BUSY};
    for (size_t i = 0; i < JF_COUNT_OF(quantities); i++) {
        assert_true(isnan(reading(sensors, "gpu0", quantities[i])));
        assert_false(isnan(reading(sensors, "gpu1", quantities[i])));
    }
    jf_sensors_free(sensors);
}

TEST(each_cause_of_a_missing_gpu_is_named) {
    set_all("nvmlDeviceGetTotalEnergyConsumption=3;nvmlDeviceGetPowerUsage=3");
    assert_advised("cpu+", "gpu0 (NVIDIA H100) reports no power or energy");
    set_card(0, "lost=1");
    assert_advised("cpu+", "cannot open gpu0: GPU is lost");
    set_all("nvmlInit_v2=9");
    assert_advised("cpu+", "sudo modprobe nvidia");
    set_all("nvmlInit_v2=18");
    assert_advised("cpu+", "reboot");
    assert_int_equal(stand_in_session_count, 0);
}

TEST(only_the_jobs_cards_are_in_the_total) {
    set_all("count=8");
    assert_tree_has("gpu0+ gpu1+ gpu2+ gpu3+ gpu4+ gpu5+ gpu6+ gpu7+ cpu+");
    const char *const cases[][2] = {
        {"", ""},
        {"0,2,-1,1", "gpu0 gpu2"},
        {"3, 1", "gpu1 gpu3"},
        {"1,8,2", "gpu1"},
        {"1,,2", "gpu1"},
        {"6,", "gpu6"},
        {"NoDevFiles", ""},
        {"99999999999999999999999", ""},
        {"GPU-ab3", "gpu3"},
        {"GPU-ab40cdef-0123,GPU-ab1", "gpu1 gpu4"},
        {"GPU-ab2,GPU-ab,GPU-ab1", "gpu2"},
        {"GPU-ab40cdef-01234", ""},
        {"5", "gpu5"},
    };
    for (size_t i = 0; i < JF_COUNT_OF(cases); i++)
        assert_visible(cases[i][0], cases[i][1]);
    jf_sensors *sensors = open_tree();
    assert_sensors(sensors, "gpu0 gpu1 gpu2 gpu3 gpu4 gpu5+ gpu6 gpu7 cpu+");
    assert_null(find_probe(sensors, "gpu4", JF_ENERGY));
    assert_null(find_probe(sensors, "gpu4", JF_TEMPERATURE));
    assert_true(probe_of(sensors, "gpu4", JF_POWER)->read_s >
                probe_of(sensors, "gpu5", JF_POWER)->read_s);
    jf_sensors_free(sensors);
}

TEST(indices_follow_the_bus_and_skip_forbidden_cards) {
    set_all("count=4");
    set_card(0, "nvmlDeviceGetHandleByIndex_v2=4");
    set_card(3, "bus=1");
    assert_tree_has("gpu1+ gpu2+ gpu3+ cpu+");
    assert_visible("0", "gpu3");
    assert_visible("1", "gpu1");
}

TEST(the_numbering_of_mixed_cards_is_called_a_guess) {
    set_all("count=2");
    set_card(0, "name=NVIDIA T400;cores=384");
    setenv("CUDA_VISIBLE_DEVICES", "0", 1);
    assert_advised("gpu0 gpu1+ cpu+", "CUDA_DEVICE_ORDER=PCI_BUS_ID");
    const char *const cases[][3] = {{"0", "FASTEST_FIRST", "gpu1"},
                                    {"0", "PCI_BUS_ID", "gpu0"},
                                    {"GPU-ab0", "FASTEST_FIRST", "gpu0"},
                                    {"1,0", "FASTEST_FIRST", "gpu0 gpu1"}};
    for (size_t i = 0; i < JF_COUNT_OF(cases); i++) {
        setenv("CUDA_DEVICE_ORDER", cases[i][1], 1);
        assert_visible(cases[i][0], cases[i][2]);
        jf_sensors *sensors = open_tree();
        assert_int_equal(strstr(sensor_of(sensors, "gpu0")->detail, "guess") != NULL, i == 0);
        jf_sensors_free(sensors);
    }
}

TEST(a_mig_slice_is_read_through_its_shared_card) {
    set_all("count=4");
    set_card(2, "mig=1");
    assert_visible("MIG-772", "gpu2");
    set_card(3, "mig=1");
    assert_advised("gpu0 gpu1 gpu2 gpu3 cpu+", "no GPU holds MIG-772");
    assert_visible("MIG-GPU-ab30cdef-0123/1/0", "gpu3");
    assert_visible("MIG-7730-4567,MIG-7730-4567,MIG-7720-4567", "gpu2 gpu3");
    jf_sensors *sensors = open_tree();
    assert_contains(sensor_of(sensors, "gpu2")->detail, "shared");
    assert_null(strstr(sensor_of(sensors, "gpu1")->detail, "shared"));
    jf_sensors_free(sensors);
}

TEST(a_superchip_counts_each_part_once) {
    set_all("name=NVIDIA GH200 480GB");
    put_chip(0, "device/power1_oem_info=Module Power Socket 0;device/power1_average=260000000");
    put_chip(1, "device/power1_oem_info=Grace Power Socket 0;device/power1_average=90000000");
    jf_sensors *sensors = open_tree();
    assert_sensors(sensors, "cpu0+ module0 gpu0+");
    assert_null(find_probe(sensors, "gpu0", JF_ENERGY));
    assert_reads(sensors, "gpu0", JF_POWER, 150);
    jf_sensors_free(sensors);
}

TEST(a_jetsons_gpu_is_not_added_to_its_rails) {
    set_all("count=2");
    set_card(0, "name=Orin (nvgpu)");
    put_files("in1_label=VDD_IN;in1_input=5000;curr1_input=1200",
              "sys/bus/i2c/drivers/ina3221/1-0040/hwmon/hwmon1");
    assert_tree_has("VDD_IN+ gpu0 gpu1+");
}

TEST(gpus_of_other_makers_get_the_next_names) {
    set_all("count=2");
    set_card(1, "nvmlDeviceGetHandleByIndex_v2=4");
    put_chip(0, "name=xe;energy1_input=5");
    assert_tree_has("gpu0+ gpu2+ cpu+");
}

TEST(the_librarys_threads_take_no_signals) {
    jf_sensors_free(open_tree());
    assert_true(stand_in_started_with_signals_blocked);
    sigset_t blocked;
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    assert_false(sigismember(&blocked, SIGINT));
}

static _Atomic bool read_has_ended;

static void *read_power_once(void *sensors) {
    reading(sensors, "gpu0", JF_POWER);
    read_has_ended = true;
    return NULL;
}

/* Returns how many reads the child found under way. */
static int fork_during_read(const char *settings) {
    jf_sensors *sensors = open_tree();
    set_all(settings);
    read_has_ended = false;
    pthread_t reader;
    assert_int_equal(pthread_create(&reader, NULL, read_power_once, sensors), 0);
    while (!stand_in_power_reads_under_way && !read_has_ended)
        usleep(100);
    const pid_t child = fork();
    if (child == 0)
        _exit(stand_in_power_reads_under_way);
    int status = -1;
    waitpid(child, &status, 0);
    unlink("nvml/hangs");
    pthread_join(reader, NULL);
    jf_sensors_free(sensors);
    assert_true(WIFEXITED(status));
    return WEXITSTATUS(status);
}

TEST(a_fork_waits_for_a_call_but_not_for_one_that_hangs) {
    assert_int_equal(fork_during_read("power_delay_us=100000"), 0);
    assert_int_equal(fork_during_read("hangs=1"), 1);
}

TEST(a_forked_child_leaves_the_parents_session_open_and_can_have_its_own) {
    jf_sensors *sensors = open_tree();
    const pid_t child = fork();
    if (child == 0) {
        jf_sensors_free(sensors);
        jf_sensors_open_in(&tree_env, &sensors, NULL);
        _exit(stand_in_session_count);
    }
    int status = -1;
    waitpid(child, &status, 0);
    jf_sensors_free(sensors);
    assert_true(WIFEXITED(status));
    assert_int_equal(WEXITSTATUS(status), 2);
}

int main(void) {
    tree_env.skipped_drivers = "amdsmi";
    const struct CMUnitTest tests[] = {
        gpu_test(a_card_gives_each_quantity_by_the_new_calls_or_the_old),
        gpu_test(only_heat_and_power_count_as_throttling),
        gpu_test(the_gauge_has_the_timing_of_its_architecture),
        gpu_test(an_unsupported_counter_is_left_out_and_one_that_is_not_ready_is_kept),
        gpu_test(a_lost_card_fails_its_own_reads_only),
        gpu_test(each_cause_of_a_missing_gpu_is_named),
        gpu_test(only_the_jobs_cards_are_in_the_total),
        gpu_test(indices_follow_the_bus_and_skip_forbidden_cards),
        gpu_test(the_numbering_of_mixed_cards_is_called_a_guess),
        gpu_test(a_mig_slice_is_read_through_its_shared_card),
        gpu_test(a_superchip_counts_each_part_once),
        gpu_test(a_jetsons_gpu_is_not_added_to_its_rails),
        gpu_test(gpus_of_other_makers_get_the_next_names),
        gpu_test(the_librarys_threads_take_no_signals),
        gpu_test(a_fork_waits_for_a_call_but_not_for_one_that_hangs),
        gpu_test(a_forked_child_leaves_the_parents_session_open_and_can_have_its_own),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
