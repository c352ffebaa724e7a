#include "probes.h"

#include <sys/fsuid.h>

static void put_monitor(const char *address, const char *first, const char *second,
                        const char *third) {
    char files[512];
    snprintf(
        files, sizeof files,
        "in1_label=%s;in1_input=5000;curr1_input=1200;in2_label=%s;in2_input=5000;curr2_input=400;"
        "in3_label=%s;in3_input=5000;curr3_input=100;in7_label=sum of shunt voltages;in7_input=9;"
        "update_interval=140",
        first, second, third);
    put_files(files, "sys/bus/i2c/drivers/ina3221/%s/hwmon/hwmon1", address);
}

static void put_grace_meter(int number, const char *label, const char *microwatts) {
    put_file(label, "sys/class/hwmon/hwmon%d/device/power1_oem_info", number);
    put_file(microwatts, "sys/class/hwmon/hwmon%d/device/power1_average", number);
}

TEST(a_package_has_its_temperature_under_its_own_name) {
    put_zone("intel-rapl:0", "package-0", "1");
    put_zone("intel-rapl:0:0", "dram", "1");
    put_chip(0, "name=nvme;temp1_input=30000");
    put_chip(1, "name=coretemp;temp1_label=Package id 1;temp1_input=71000");
    put_chip(2, "name=coretemp;temp1_label=Package id 0;temp1_input=64000;temp2_label=Core "
                "0;temp2_input=1");
    jf_sensors *sensors = open_tree();
    assert_sensors(sensors, "cpu0+ ram0+");
    assert_reads(sensors, "cpu0", JF_TEMPERATURE, 64);
    assert_reads(sensors, "cpu1", JF_TEMPERATURE, 71);
    jf_sensors_free(sensors);
}

TEST(amds_true_temperature_is_preferred_and_is_no_energy_sensor) {
    put_chip(2,
             "name=k10temp;temp1_label=Tctl;temp1_input=77000;temp2_label=Tdie;temp2_input=50000");
    put_chip(10, "device/name=k10temp;device/temp1_input=45500");
    jf_sensors *sensors = open_tree();
    assert_sensors(sensors, "cpu+");
    assert_reads(sensors, "cpu0", JF_TEMPERATURE, 50);
    assert_reads(sensors, "cpu1", JF_TEMPERATURE, 45.5);
    jf_sensors_free(sensors);
}

TEST(throttling_is_counted_once_for_each_package) {
    for (int cpu = 0; cpu < 4; cpu++)
        put_files(cpu < 2
                      ? "topology/physical_package_id=0;thermal_throttle/package_throttle_count=3"
                      : "topology/physical_package_id=1;thermal_throttle/package_throttle_count=8",
                  "sys/devices/system/cpu/cpu%d", cpu);
    jf_sensors *sensors = open_tree();
    assert_reads(sensors, "cpu0", JF_THROTTLE_COUNT, 3);
    assert_reads(sensors, "cpu1", JF_THROTTLE_COUNT, 8);
    size_t series_count = 0;
    for (size_t i = 0; i < sensors->probes.count; i++)
        series_count += sensors->probes.items[i].series.quantity == JF_THROTTLE_COUNT;
    assert_int_equal(series_count, 2);
    jf_sensors_free(sensors);
}

TEST(the_machines_busy_time_leaves_out_waiting_and_counts_guests_once) {
    put_file("cpu  1000 200 30 90000 8000 4 5 700 600 50\ncpu0 1 1 1 1 1 1 1 1 1 1", "proc/stat");
    jf_sensors *sensors = open_tree();
    assert_sensors(sensors, "cpu+");
    assert_reads(sensors, "machine", JF_MACHINE_CPU, 1239.0 / sysconf(_SC_CLK_TCK));
    put_file("cpu  1000 200", "proc/stat");
    assert_true(isnan(reading(sensors, "machine", JF_MACHINE_CPU)));
    jf_sensors_free(sensors);
    put_file("cpu  0 0 0 0 0 0 0 0 0 0", "proc/stat");
    sensors = open_tree();
    assert_null(find_probe(sensors, "machine", JF_MACHINE_CPU));
    jf_sensors_free(sensors);
}

TEST(amd_cards_give_either_power_file_in_the_order_of_the_bus) {
    put_pci_chip(0, "0000:c1:00.0", "0x744c",
                 "name=amdgpu;power1_input=;power1_average=212000000;power1_cap=300000000;temp1_"
                 "input=40000");
    put_pci_chip(1, "0000:03:00.0", "0x74a1",
                 "name=amdgpu;power1_input=140000000;temp2_label=junction;temp2_input=52000");
    put_pci_chip(2, "0000:e1:00.0", "0x744c", "name=amdgpu;power1_average=0");
    jf_sensors *sensors = open_tree();
    assert_sensors(sensors, "gpu0+ gpu1+ cpu+");
    assert_reads(sensors, "gpu0", JF_POWER, 140);
    assert_reads(sensors, "gpu0", JF_TEMPERATURE, 52);
    assert_reads(sensors, "gpu1", JF_POWER, 212);
    assert_reads(sensors, "gpu1", JF_TEMPERATURE, 40);
    assert_advice(sensors, "0000:e1:00.0 reports no power");
    assert_near(sensors->gpu_settings.items[0].power_limit_watts, 0, 0);
    assert_near(sensors->gpu_settings.items[1].power_limit_watts, 300, 0);
    unlink("sys/class/hwmon/hwmon1/power1_input");
    assert_true(isnan(reading(sensors, "gpu0", JF_POWER)));
    jf_sensors_free(sensors);
}

TEST(the_second_die_of_an_mi250_is_read_through_the_first) {
    put_pci_chip(0, "0000:c1:00.0", "0x7408", "name=amdgpu;power1_average=90000000");
    put_pci_chip(1, "0000:c6:00.0", "0x7408", "name=amdgpu");
    put_pci_chip(2, "0000:c9:00.0", "0x7408", "name=amdgpu;power1_average=95000000");
    put_pci_chip(3, "0000:ce:00.0", "0x7408", "name=amdgpu;power1_average=0");
    assert_gpus_in_total("HIP_VISIBLE_DEVICES", "3", "gpu1");
    assert_tree_has("gpu0 gpu1+ cpu+");
}

TEST(an_apu_replaces_the_estimate_and_gives_way_to_rapl) {
    put_chip(0, "name=amdgpu;power1_input=19000000;in1_label=vddnb");
    setenv("HIP_VISIBLE_DEVICES", "", 1);
    assert_tree_has("gpu0+");
    put_zone("intel-rapl:0", "package-0", "1");
    unsetenv("HIP_VISIBLE_DEVICES");
    assert_tree_has("cpu0+ gpu0");
}

TEST(an_intel_card_counts_without_its_parts) {
    put_chip(0, "name=i915_gt0;energy1_input=1000000");
    put_chip(1, "name=i915;energy1_input=2000000");
    put_chip(2, "name=xe;energy1_input=3000000;energy2_input=2500000");
    put_chip(3, "name=xe;energy2_input=4000000");
    put_chip(4, "name=i915;temp1_input=1");
    jf_sensors *sensors = open_tree();
    assert_sensors(sensors, "gpu0+ gpu1+ gpu2+ cpu+");
    assert_reads(sensors, "gpu0", JF_ENERGY, 2);
    assert_reads(sensors, "gpu1", JF_ENERGY, 3);
    assert_reads(sensors, "gpu2", JF_ENERGY, 4);
    jf_sensors_free(sensors);
}

TEST(a_grace_socket_counts_whole_or_else_by_its_rails) {
    put_grace_meter(0, "CPU Power Socket 0", "50000000");
    put_grace_meter(1, "Module Power Socket 0", "200000000");
    put_grace_meter(2, "Grace Power Socket 0", "80000000");
    put_grace_meter(3, "SysIO Power Socket 0", "1000000");
    put_grace_meter(4, "CPU Power Socket 1", "40000000");
    put_grace_meter(5, "SysIO Power Socket 1", "1000000");
    put_chip(2, "device/power1_average_interval=1000");
    jf_sensors *sensors = open_tree();
    assert_sensors(sensors, "cpu0+ cpu0-core cpu1-core+ cpu0-sysio cpu1-sysio+ module0");
    assert_reads(sensors, "cpu0", JF_POWER, 80);
    assert_near(probe_of(sensors, "cpu0", JF_POWER)->series.averaging_s, 1, 0);
    assert_near(probe_of(sensors, "cpu1-core", JF_POWER)->series.averaging_s, 0.05, 0);
    assert_null(jf_sensors_advice(sensors, 0));
    jf_sensors_free(sensors);
}

TEST(a_jetsons_input_rail_is_its_whole_total) {
    put_monitor("1-0040", "VDD_IN", "VDD_CPU_GPU_CV", "VDD_SOC");
    jf_sensors *sensors = open_tree();
    assert_sensors(sensors, "VDD_IN+ VDD_CPU_GPU_CV VDD_SOC");
    assert_reads(sensors, "VDD_IN", JF_POWER, 6);
    assert_near(probe_of(sensors, "VDD_IN", JF_POWER)->series.update_s, 0.14, 0);
    jf_sensors_free(sensors);
    put_zone("intel-rapl:0", "package-0", "1");
    assert_tree_has("cpu0+ VDD_IN VDD_CPU_GPU_CV VDD_SOC");
}

TEST(with_no_input_rail_the_separate_rails_add_up) {
    put_monitor("1-0040", "VDD_GPU_SOC", "VDD_CPU_CV", "VIN_SYS_5V0");
    put_monitor("1-0041", "NC", "VDDQ_VDD2_1V8AO", "CAMERA");
    assert_tree_has("VDD_GPU_SOC+ VDD_CPU_CV+ VIN_SYS_5V0+ VDDQ_VDD2_1V8AO CAMERA");
}

TEST(the_older_jetson_driver_gives_milliwatts_to_those_who_may_read) {
    const char folder[] = "sys/bus/i2c/drivers/ina3221x/6-0040/iio:device0";
    put_files(
        "rail_name_0=POM_5V_IN;in_power0_input=2500;rail_name_2=POM_5V_CPU;in_power2_input=700",
        "%s", folder);
    jf_sensors *sensors = open_tree();
    assert_sensors(sensors, "POM_5V_IN+ POM_5V_CPU");
    assert_reads(sensors, "POM_5V_IN", JF_POWER, 2.5);
    jf_sensors_free(sensors);

    chmod(folder, 0);
    chmod(".", 0755);
    enum { NOBODY = 65534 };
    const int user = setfsuid(NOBODY);
    sensors = open_tree();
    setfsuid((uid_t)user);
    chmod(folder, 0755);
    assert_sensors(sensors, "cpu+");
    assert_advice(sensors, "sudo chmod -R a+rX /sys/bus/i2c/drivers/ina3221");
    jf_sensors_free(sensors);
}

TEST(a_source_can_be_skipped) {
    put_zone("intel-rapl:0", "package-0", "1");
    put_chip(0, "name=xe;energy1_input=3000000");
    const char *usual = tree_env.skipped_drivers;
    tree_env.skipped_drivers = "nvml,rapl,amdsmi,spin";
    jf_sensors *sensors = open_tree();
    tree_env.skipped_drivers = usual;
    assert_sensors(sensors, "gpu0+ cpu+");
    jf_sensors_free(sensors);
}

TEST(a_list_chooses_among_the_cards_of_any_maker) {
    put_pci_chip(0, "0000:c1:00.0", "0x744c", "name=amdgpu;power1_average=90000000");
    put_pci_chip(1, "0000:c6:00.0", "0x744c", "name=amdgpu;power1_average=90000000");
    put_chip(2, "name=i915;energy1_input=2000000");
    tree_env.gpus = "1";
    assert_tree_has("gpu0 gpu1+ gpu2 cpu+");
    tree_env.gpus = "gpu2,0";
    assert_tree_has("gpu0+ gpu1 gpu2+ cpu+");
    tree_env.gpus = NULL;
}

int main(void) {
    const struct CMUnitTest tests[] = {
        gpu_test(a_package_has_its_temperature_under_its_own_name),
        gpu_test(amds_true_temperature_is_preferred_and_is_no_energy_sensor),
        gpu_test(throttling_is_counted_once_for_each_package),
        gpu_test(the_machines_busy_time_leaves_out_waiting_and_counts_guests_once),
        gpu_test(amd_cards_give_either_power_file_in_the_order_of_the_bus),
        gpu_test(the_second_die_of_an_mi250_is_read_through_the_first),
        gpu_test(an_apu_replaces_the_estimate_and_gives_way_to_rapl),
        gpu_test(an_intel_card_counts_without_its_parts),
        gpu_test(a_grace_socket_counts_whole_or_else_by_its_rails),
        gpu_test(a_jetsons_input_rail_is_its_whole_total),
        gpu_test(with_no_input_rail_the_separate_rails_add_up),
        gpu_test(the_older_jetson_driver_gives_milliwatts_to_those_who_may_read),
        gpu_test(a_source_can_be_skipped),
        gpu_test(a_list_chooses_among_the_cards_of_any_maker),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
