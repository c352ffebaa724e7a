#include "probes.h"

#include "amd_smi_stand_in.h"

enum { NOT_SUPPORTED = 2, NO_PERMISSION = 10, BUSY = 30 };

static void install(int index, const char *name, uint64_t bdf_id, uint64_t energy_count) {
    if (index == 0)
        stand_in = (stand_in_machine){0};
    stand_in.processors[index] = (stand_in_processor){name, bdf_id, energy_count, 0};
}

static void install_four(const char *name, uint64_t odd_energy_count) {
    for (int i = 0; i < 4; i++)
        install(i, name, (uint64_t)(i + 1) << 8, i % 2 ? odd_energy_count : 7);
}

static void put_node(int number, int simd_count, int location) {
    char text[256];
    snprintf(text, sizeof text,
             "cpu_cores_count 0\nsimd_count %d\nlocation_id %d\ndomain 0\nunique_id %d", simd_count,
             location, location);
    put_file(text, "sys/class/kfd/kfd/topology/nodes/%d/properties", number);
}

TEST(a_card_gives_energy_heat_and_load_until_it_fails) {
    install(0, "AMD Instinct MI300X", 0x10000c100, 1000000);
    jf_sensors *sensors = open_tree();
    assert_sensors(sensors, "gpu0+ cpu+");
    assert_string_equal(sensor_of(sensors, "gpu0")->detail, "AMD Instinct MI300X 0001:c1:00.0");
    assert_reads(sensors, "gpu0", JF_ENERGY, 15.3);
    assert_reads(sensors, "gpu0", JF_TEMPERATURE, 58);
    assert_reads(sensors, "gpu0", JF_GPU_BUSY, 0.35);
    stand_in.processors[0].energy_count = UINT64_MAX;
    assert_true(isnan(reading(sensors, "gpu0", JF_ENERGY)));
    stand_in.processors[0].energy_count = 2000000;
    stand_in.processors[0].status = BUSY;
    assert_true(isnan(reading(sensors, "gpu0", JF_ENERGY)));
    assert_true(isnan(reading(sensors, "gpu0", JF_TEMPERATURE)));
    jf_sensors_free(sensors);
}

TEST(hwmon_reads_only_the_cards_that_have_no_counter) {
    install(0, "Radeon RX 7900 XTX", 0x300, 0);
    install(1, "AMD Instinct MI210", 0x10000c100, 5);
    stand_in.processors[0].status = NOT_SUPPORTED;
    put_pci_chip(0, "0001:c1:00.0", "0x740f", "name=amdgpu;power1_average=90000000");
    put_pci_chip(1, "0000:03:00.0", "0x744c", "name=amdgpu;power1_average=40000000");
    jf_sensors *sensors = open_tree();
    assert_sensors(sensors, "gpu0+ gpu1+ cpu+");
    assert_string_equal(sensor_of(sensors, "gpu0")->source, "amdsmi");
    assert_reads(sensors, "gpu1", JF_POWER, 40);
    jf_sensors_free(sensors);

    stand_in.init_status = NO_PERMISSION;
    sensors = open_tree();
    assert_reads(sensors, "gpu1", JF_POWER, 90);
    assert_advice(sensors, "AMD SMI: cannot list the GPUs (status 10)");
    jf_sensors_free(sensors);
}

TEST(an_mi250_is_one_sensor_for_both_dies) {
    install_four("AMD Instinct MI250X", 0);
    jf_sensors *sensors = open_tree();
    assert_sensors(sensors, "gpu0+ gpu1+ cpu+");
    assert_contains(sensor_of(sensors, "gpu1")->detail, "shared");
    jf_sensors_free(sensors);
    assert_gpus_in_total("ROCR_VISIBLE_DEVICES", "1", "gpu0");
    assert_gpus_in_total("ROCR_VISIBLE_DEVICES", "2,3", "gpu1");
}

TEST(hip_chooses_among_the_cards_that_rocr_shows) {
    install_four("AMD Instinct MI300X", 7);
    assert_gpus_in_total("CUDA_VISIBLE_DEVICES", "", "");
    assert_gpus_in_total("CUDA_VISIBLE_DEVICES", "2", "gpu2");
    assert_gpus_in_total("HIP_VISIBLE_DEVICES", "0,1,-1,2", "gpu0 gpu1");
    assert_gpus_in_total("ROCR_VISIBLE_DEVICES", "3,1,0", "gpu1 gpu3");
}

TEST(the_kernels_topology_gives_the_numbering_and_partitions_count_once) {
    install(0, "AMD Instinct MI300X", 0x100, 7);
    install(1, "AMD Instinct MI300X", 0x10000101, 7);
    install(2, "AMD Instinct MI300X", 0x200, 7);
    install(3, "AMD Instinct MI300X", 0x300, 7);
    put_node(0, 0, 0);
    put_node(2, 608, 0x300);
    put_node(9, 608, 0x100);
    put_node(10, 608, 0x101);
    assert_tree_has("gpu0+ gpu1 gpu2+ cpu+");
    assert_gpus_in_total("ROCR_VISIBLE_DEVICES", "0", "gpu2");
    assert_gpus_in_total("ROCR_VISIBLE_DEVICES", "2", "gpu0");
    assert_gpus_in_total("ROCR_VISIBLE_DEVICES", "GPU-0000000000000300", "gpu2");
}

TEST(an_mi300a_includes_its_cpu) {
    install(0, "AMD Instinct MI300A", 0x100, 7);
    install(1, "AMD Instinct MI300A", 0x200, 7);
    assert_tree_has("gpu0+ gpu1+");
    put_zone("intel-rapl:0", "package-0", "1");
    assert_tree_has("cpu0+ gpu0 gpu1");
}

int main(void) {
    tree_env.skipped_drivers = "nvml";
    const struct CMUnitTest tests[] = {
        gpu_test(a_card_gives_energy_heat_and_load_until_it_fails),
        gpu_test(hwmon_reads_only_the_cards_that_have_no_counter),
        gpu_test(an_mi250_is_one_sensor_for_both_dies),
        gpu_test(hip_chooses_among_the_cards_that_rocr_shows),
        gpu_test(the_kernels_topology_gives_the_numbering_and_partitions_count_once),
        gpu_test(an_mi300a_includes_its_cpu),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
