/* Whatever a recording holds, its figures are finite, ordered and add up. */
#include "support/scene.h"

#include <stdio.h>

#include "base/hash.h"

enum { SEEDS = 400 };

static uint64_t random_state;

static double uniform(void) {
    return (double)(jf_hash_mix(random_state++) >> 11) * 0x1p-53;
}

static double any_scale(double least, double most) {
    return least * pow(most / least, uniform());
}

static bool sometimes(void) {
    return uniform() < 0.3;
}

static void add_spans(scene *s, double seconds) {
    const double longest_s = seconds * any_scale(1e-4, 1);
    for (int count = (int)any_scale(0.5, 200); count > 0; count--) {
        char name[16];
        snprintf(name, sizeof name, "call %d", (int)any_scale(1, 40));
        const double start_s = seconds * uniform();
        scene_call(s, (size_t)any_scale(0.5, 4), name, start_s,
                   fmin(start_s + (sometimes() ? 0 : longest_s * uniform()), seconds),
                   any_scale(0.1, 300));
    }
}

static void add_series(scene *s, double seconds, jf_quantity quantity, bool is_gpu) {
    jf_recorded_series *series =
        scene_series(s, (jf_series){.sensor = {is_gpu ? "gpu0" : "cpu0", "", "",
                                               is_gpu ? JF_KIND_GPU : JF_KIND_CPU,
                                               quantity == JF_JOB_CPU, uniform() < 0.9},
                                    .quantity = quantity,
                                    .unit = 1e-6,
                                    .range = sometimes() ? (int64_t)any_scale(1, 1e12) : 0,
                                    .max_watts = sometimes() ? 3000 : 0,
                                    .update_s = sometimes() ? 0 : seconds * any_scale(1e-5, 3),
                                    .averaging_s = sometimes() ? seconds * any_scale(1e-5, 3) : 0});
    const double step_s = seconds * any_scale(1e-3, 2), wild_share = sometimes() ? uniform() : 0;
    const bool is_status = quantity > JF_MACHINE_CPU;
    double time_s = sometimes() ? seconds * uniform() : -fmin(1, 20 * step_s);
    const double end_s = seconds * (sometimes() ? uniform() : 1.1);
    int64_t raw = 0;
    while (time_s < end_s) {
        const double earlier_j = quantity == JF_POWER ? scene_joules(s, time_s - 1) : 0;
        if (is_status)
            raw = uniform() < 0.1 ? !raw : raw;
        else if (uniform() < wild_share)
            raw = sometimes() ? raw : (int64_t)jf_hash_mix(random_state++) >> (int)(63 * uniform());
        else
            raw = llround(1e6 * (scene_joules(s, time_s) - earlier_j));
        scene_sample(series, time_s, raw);
        time_s += sometimes() ? step_s * any_scale(1e-9, 10) : step_s;
    }
}

static void assert_sound(const jf_energy *energy, int seed) {
    require(isfinite(energy->joules) &&
                isfinite(energy->net_joules_high - energy->net_joules_low) &&
                energy->net_joules_low <= energy->net_joules &&
                energy->net_joules <= energy->net_joules_high,
            "seed %d gives %g J, %g J net, from %g to %g", seed, energy->joules, energy->net_joules,
            energy->net_joules_low, energy->net_joules_high);
}

TEST(random_recordings_give_sound_figures) {
    for (int seed = 0; seed < SEEDS; seed++) {
        random_state = (uint64_t)seed << 32;
        const double seconds = any_scale(1e-6, 1e5);
        scene *s = scene_create(sometimes() ? 0 : 30, seconds);
        if (sometimes()) {
            s->recording.run.rest_name = "";
            s->recording.run.idle_start_ns = 0;
        }
        add_spans(s, seconds);
        const bool is_gpu = uniform() < 0.5;
        for (int quantity = 0; quantity < JF_QUANTITY_COUNT; quantity++)
            if (uniform() < 0.6)
                add_series(s, seconds, (jf_quantity)quantity, is_gpu);
        const jf_report *report = scene_report(s, JF_BY_NAME);
        for (size_t i = 0; i < report->sensors.count; i++)
            assert_sound(&report->sensors.items[i].energy, seed);
        for (size_t i = 0; i < report->rows.count && !isnan(report->totals.energy.joules); i++) {
            assert_sound(&report->rows.items[i].own, seed);
            assert_sound(&report->rows.items[i].inclusive, seed);
        }
        scene_free(s);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(random_recordings_give_sound_figures)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
