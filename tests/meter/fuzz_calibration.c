/* Applies a calibration file to a made-up machine. */
#include "base/folders.h"
#include "meter/calibration_file.h"
#include "support/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    setenv("XDG_STATE_HOME", fuzz_folder(), 1);
    setenv("JOULEFLOW_NODE", "node7", 1);
    jf_probe probes[] = {
        {.series = {{"cpu0", "rapl", .detail = "package-0"}, JF_ENERGY, .update_s = 0.001}},
        {.series = {{"gpu0", "nvml", .detail = "card A"}, JF_POWER, .update_s = 0.1}},
        {.series = {{"gpu0", "nvml", .detail = "card A"}, .quantity = JF_TEMPERATURE}},
    };
    jf_sensors sensors = {
        .env.sysfs_root = "/sys", .cpu.name = "a processor", .probes = {probes, .count = 3}};
    char *path;
    fuzz_require(jf_calibration_path(&sensors, &path, NULL) == JF_OK &&
                 jf_make_parents(path, 0700, NULL) == JF_OK);
    fuzz_file(path + strlen(fuzz_folder()), data, size);

    jf_applied_calibration applied;
    jf_calibration_apply(&sensors, &applied);
    const bool has_power =
        probes[0].series.idle.error_watts > 0 || probes[1].series.idle.error_watts > 0;
    fuzz_require(has_power == (applied.unix_s > 0));
    fuzz_require((has_power || *applied.warning) && !strchr(applied.warning, '\n'));
    jf_arena_free(&sensors.arena);
    return 0;
}
