#include "support/tree.h"

#include <sys/fsuid.h>

static void assert_estimate_because(const char *cause) {
    jf_sensors *sensors = open_tree();
    assert_sensors(sensors, "cpu+");
    assert_true(jf_sensors_get(sensors, 0)->estimated);
    assert_advice(sensors, cause);
    jf_sensors_free(sensors);
}

TEST(overlapping_zones_are_shown_but_not_added) {
    put_file("1", "sys/class/powercap/intel-rapl/enabled");
    put_zone("intel-rapl:0", "package-0", "3800000");
    put_zone("intel-rapl:0:0", "core", "800000");
    put_zone("intel-rapl:0:1", "uncore", "200000");
    put_zone("intel-rapl:0:2", "dram", "100000");
    put_zone("intel-rapl:1", "psys", "9600000");
    put_zone("intel-rapl-mmio:0", "package-0", "3930000");
    put_zone("intel-rapl-mmio:0:0", "dram", "100100");
    assert_tree_has("cpu0+ cpu0-core cpu0-uncore ram0+ psys");
}

TEST(zones_are_known_by_name_and_not_by_number) {
    put_zone("intel-rapl:0", "psys", "1");
    put_zone("intel-rapl:9", "package-1", "2");
    put_zone("intel-rapl:a", "package-0", "3");
    put_zone("intel-rapl:a:0", "dram", "4");
    put_zone("intel-rapl:b", "dram-1", "5");
    assert_tree_has("psys cpu1+ cpu0+ ram0+ ram1+");
}

TEST(each_zone_has_its_own_range_or_none) {
    put_zone("intel-rapl:0", "package-0", "1");
    put_zone("intel-rapl:0:0", "dram", "1");
    put_zone("intel-rapl:1", "package-1", "1");
    put_file("65712999613", "sys/class/powercap/intel-rapl:0:0/max_energy_range_uj");
    unlink("sys/class/powercap/intel-rapl:1/max_energy_range_uj");
    jf_sensors *sensors = open_tree();
    assert_int_equal(sensors->probes.items[0].series.range, 262143328850);
    assert_int_equal(sensors->probes.items[1].series.range, 65712999613);
    assert_int_equal(sensors->probes.items[2].series.range, 0);
    jf_sensors_free(sensors);
}

TEST(dies_add_up_on_intel_and_mirror_each_other_on_amd) {
    put_zone("intel-rapl:0", "package-0-die-0", "68000000");
    put_zone("intel-rapl:1", "package-0-die-1", "68000000");
    put_zone("intel-rapl:2", "package-1-die-0", "68000000");
    assert_tree_has("cpu0+ cpu1+");
    put_file("cpu:type:x86,ven0000fam0006mod0055", "sys/devices/system/cpu/modalias");
    assert_tree_has("cpu0+ cpu0-die1+ cpu1+");

    put_zone("intel-rapl:1", "package-0-die-1", "68000900");
    put_zone("intel-rapl:0:0", "core", "1");
    put_file("cpu:type:x86,ven0002fam001Amod0002", "sys/devices/system/cpu/modalias");
    assert_tree_has("cpu0+ cpu1+");
    unlink("sys/devices/system/cpu/modalias");
    assert_tree_has("cpu0+ cpu0-core cpu0-die1+ cpu1+");
}

TEST(mmio_stands_in_for_an_unreadable_zone) {
    put_file("package-0", "sys/class/powercap/intel-rapl:0/name");
    put_zone("intel-rapl-mmio:0", "package-0", "77");
    jf_sensors *sensors = open_tree();
    assert_sensors(sensors, "cpu0+");
    assert_null(jf_sensors_advice(sensors, 0));
    jf_sensors_free(sensors);
}

TEST(a_failed_read_is_no_number) {
    put_zone("intel-rapl:0", "package-0", "5");
    jf_sensors *sensors = open_tree();
    const jf_probe *probe = &sensors->probes.items[0];
    int64_t raw = -1;
    const char *faults[] = {"", "12x", "error", "99999999999999999999"};
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++) {
        put_zone("intel-rapl:0", "package-0", faults[i]);
        assert_false(probe->read(probe->state, &raw));
    }
    unlink("sys/class/powercap/intel-rapl:0/energy_uj");
    assert_false(probe->read(probe->state, &raw));
    assert_int_equal(raw, -1);
    put_zone("intel-rapl:0", "package-0", "260000000000");
    assert_true(probe->read(probe->state, &raw));
    assert_int_equal(raw, 260000000000);
    jf_sensors_free(sensors);
}

TEST(each_cause_of_a_missing_sensor_is_named) {
    assert_estimate_because("no powercap folder");
    put_file("1", "sys/class/powercap/intel-rapl/enabled");
    assert_estimate_because("is empty");
    assert_int_equal(symlink("../../devices/virtual/powercap/intel-rapl/intel-rapl:0",
                             "sys/class/powercap/intel-rapl:0"),
                     0);
    assert_estimate_because("dangling link");
}

TEST(a_forbidden_counter_gets_the_commands_that_grant_access) {
    put_zone("intel-rapl:0", "package-0", "5");
    chmod("sys/class/powercap/intel-rapl:0/energy_uj", 0);
    chmod(".", 0755);
    enum { NOBODY = 65534 };
    const int user = setfsuid(NOBODY);
    jf_sensors *sensors = open_tree();
    setfsuid((uid_t)user);
    assert_sensors(sensors, "cpu+");
    assert_advice(sensors, "permission denied");
    assert_advice(sensors, "sudo chmod g+r /sys/class/powercap/");
    jf_sensors_free(sensors);
}

static double busy_watts_of(const char *cpuinfo) {
    put_file(cpuinfo, "proc/cpuinfo");
    jf_sensors *sensors = open_tree();
    const double watts = sensors->cpu.busy_watts_per_cpu;
    jf_sensors_free(sensors);
    return watts;
}

TEST(the_estimate_follows_the_cpu_model) {
    const char intel[] = "vendor_id\t: GenuineIntel\ncpu family\t: 6\nmodel\t\t: 85\n"
                         "model name\t: Xeon\nstepping\t: %d";
    char cpuinfo[256];
    snprintf(cpuinfo, sizeof cpuinfo, intel, 4);
    assert_near(busy_watts_of(cpuinfo), 4.26, 0);
    snprintf(cpuinfo, sizeof cpuinfo, intel, 7);
    assert_near(busy_watts_of(cpuinfo), 3.97, 0);
    assert_near(busy_watts_of("vendor_id\t: AuthenticAMD\ncpu family\t: 23\nmodel\t\t: 49"), 1.69,
                0);
    assert_near(busy_watts_of("CPU implementer\t: 0x41\nCPU architecture: 8\nCPU part\t: 0xd0c"),
                1.69, 0);
    assert_near(busy_watts_of("vendor_id\t: Other"), 3.5, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        test_in_folder(overlapping_zones_are_shown_but_not_added),
        test_in_folder(zones_are_known_by_name_and_not_by_number),
        test_in_folder(each_zone_has_its_own_range_or_none),
        test_in_folder(dies_add_up_on_intel_and_mirror_each_other_on_amd),
        test_in_folder(mmio_stands_in_for_an_unreadable_zone),
        test_in_folder(a_failed_read_is_no_number),
        test_in_folder(each_cause_of_a_missing_sensor_is_named),
        test_in_folder(a_forbidden_counter_gets_the_commands_that_grant_access),
        test_in_folder(the_estimate_follows_the_cpu_model),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
