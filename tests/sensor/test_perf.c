#include "probes.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <locale.h>

static int refusal;

/* An event counts its code in joules, and 100 more for each step of its CPU's number, once. */
static int open_event(struct perf_event_attr *event, int cpu) {
    const struct perf_event_attr plain = {
        .type = 23, .size = sizeof plain, .config = event->config};
    /* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): the kernel too wants every byte. */
    const int cause = memcmp(event, &plain, sizeof plain) != 0 ? EINVAL : refusal;
    int ends[2];
    if (cause || pipe(ends) != 0) {
        errno = cause;
        return -1;
    }
    const uint64_t count = (event->config + 100 * (uint64_t)cpu) << 32;
    assert_int_equal(write(ends[1], &count, sizeof count), sizeof count);
    close(ends[1]);
    return ends[0];
}

static void put_event(const char *name, const char *code) {
    put_file(code, "sys/devices/power/events/%s", name);
    put_file("2.3283064365386962890625e-10", "sys/devices/power/events/%s.scale", name);
}

static void put_pmu(const char *cpumask) {
    refusal = 0;
    put_file("23", "sys/devices/power/type");
    put_file(cpumask, "sys/devices/power/cpumask");
    put_event("energy-pkg", "event=0x02");
}

static void put_package(int cpu, const char *package) {
    put_file(package, "sys/devices/system/cpu/cpu%d/topology/physical_package_id", cpu);
}

TEST(events_have_the_names_of_their_zones) {
    put_pmu("0,24");
    put_package(0, "0");
    put_package(24, "1");
    put_event("energy-cores", "event=0x01");
    put_event("energy-ram", "event=0x03");
    put_event("energy-gpu", "event=0x04");
    put_event("energy-psys", "event=0x05");
    jf_sensors *sensors = open_tree();
    assert_sensors(sensors,
                   "cpu0+ cpu0-core cpu0-uncore ram0+ psys cpu1+ cpu1-core cpu1-uncore ram1+");
    assert_reads(sensors, "cpu0", JF_ENERGY, 2);
    assert_reads(sensors, "ram1", JF_ENERGY, 2403);
    assert_true(isnan(reading(sensors, "ram1", JF_ENERGY)));
    assert_null(jf_sensors_advice(sensors, 0));
    jf_sensors_free(sensors);
}

TEST(perf_gives_only_what_powercap_does_not) {
    put_pmu("0-1");
    put_event("energy-ram", "event=0x03");
    put_zone("intel-rapl:0", "package-0", "1");
    put_file("package-1", "sys/class/powercap/intel-rapl:1/name");
    jf_sensors *sensors = open_tree();
    assert_sensors(sensors, "cpu0+ ram0+ cpu1+ ram1+");
    assert_string_equal(sensor_of(sensors, "cpu0")->source, "rapl");
    assert_string_equal(sensor_of(sensors, "cpu1")->source, "perf");
    assert_null(jf_sensors_advice(sensors, 0));
    jf_sensors_free(sensors);
}

TEST(a_package_that_the_routes_number_differently_counts_once) {
    put_pmu("0");
    put_package(0, "36");
    put_zone("intel-rapl:0", "package-0", "1");
    assert_tree_has("cpu0+");
}

TEST(dies_add_up_on_intel_and_mirror_each_other_on_amd) {
    put_pmu("0,8");
    put_package(0, "0");
    put_package(8, "0");
    assert_tree_has("cpu0+ cpu0-die1+");
    put_file("cpu:type:x86,ven0002fam001Amod0002", "sys/devices/system/cpu/modalias");
    assert_tree_has("cpu0+");
}

TEST(with_neither_route_open_both_are_explained) {
    put_pmu("0");
    refusal = EACCES;
    put_file("1", "sys/class/powercap/intel-rapl/enabled");
    jf_sensors *sensors = open_tree();
    assert_sensors(sensors, "cpu+");
    assert_advice(sensors, "sudo modprobe intel_rapl_msr");
    assert_advice(sensors, "sudo sysctl kernel.perf_event_paranoid=0");
    jf_sensors_free(sensors);

    put_zone("intel-rapl:0", "package-0", "1");
    put_event("energy-psys", "event=0x05");
    sensors = open_tree();
    assert_null(jf_sensors_advice(sensors, 0));
    jf_sensors_free(sensors);
}

TEST(an_event_with_no_usable_scale_is_left_out) {
    put_pmu("0");
    const char *scales[] = {"", "2,3e-10", "0", "-1e-10", "inf"};
    for (size_t i = 0; i < sizeof scales / sizeof *scales; i++) {
        put_file(scales[i], "sys/devices/power/events/energy-pkg.scale");
        assert_tree_has("cpu+");
    }
}

TEST(the_scale_is_read_alike_under_a_decimal_comma) {
    put_pmu("0");
    put_file(
        "LC_NUMERIC\ndecimal_point \"<U002C>\"\nthousands_sep \"\"\ngrouping -1\nEND LC_NUMERIC",
        "comma.txt");
    /* Its status is no guide, since it warns of the categories that are left out. */
    assert_int_not_equal(system("localedef -c -i ./comma.txt ./comma 2> warnings.txt"), -1);
    setenv("LOCPATH", ".", 1);
    if (!setlocale(LC_NUMERIC, "comma"))
        skip();
    assert_string_equal(localeconv()->decimal_point, ",");
    jf_sensors *sensors = open_tree();
    setlocale(LC_NUMERIC, "C");
    unsetenv("LOCPATH");
    assert_reads(sensors, "cpu0", JF_ENERGY, 2);
    jf_sensors_free(sensors);
}

int main(void) {
    tree_env.open_perf_event = open_event;
    const struct CMUnitTest tests[] = {
        test_in_folder(events_have_the_names_of_their_zones),
        test_in_folder(perf_gives_only_what_powercap_does_not),
        test_in_folder(a_package_that_the_routes_number_differently_counts_once),
        test_in_folder(dies_add_up_on_intel_and_mirror_each_other_on_amd),
        test_in_folder(with_neither_route_open_both_are_explained),
        test_in_folder(an_event_with_no_usable_scale_is_left_out),
        test_in_folder(the_scale_is_read_alike_under_a_decimal_comma),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
