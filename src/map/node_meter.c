#include "map/node_meter.h"

#include <math.h>

#include "base/clock.h"

static void take_reading(jf_node_meter *meter) {
    meter->has_failed =
        meter->has_failed || jf_live_machine_read(&meter->machine, 0, NULL) != JF_OK;
    meter->next_reading_ns = jf_now_ns() + meter->period_ns;
}

void jf_node_meter_start(jf_node_meter *meter) {
    meter->has_started = true;
    meter->has_failed = jf_live_machine_open(&meter->machine, NULL) != JF_OK;
    /* The watch would sleep to keep its pace, and this thread has packets to pass. */
    meter->period_ns = meter->machine.watch.period_ns;
    meter->machine.watch.period_ns = 0;
    meter->next_reading_ns = jf_now_ns() + meter->period_ns;
}

void jf_node_meter_poll(jf_node_meter *meter) {
    if (meter->has_started && jf_now_ns() >= meter->next_reading_ns)
        take_reading(meter);
}

/* A dead sensor is left out, and the estimate stands in for a dead CPU sensor. */
static jf_node_energy sum_up(jf_live_machine *machine) {
    jf_live_machine_conclude(machine);
    jf_node_energy energy = {NAN, false, 1};
    for (size_t i = 0; i < machine->sensors.count; i++) {
        const jf_live_sensor *sensor = &machine->sensors.items[i];
        if (!sensor->is_shown || !sensor->info->in_total || isnan(sensor->joules))
            continue;
        energy.joules = fmax(energy.joules, 0) + sensor->joules;
        energy.estimated |= sensor->info->estimated;
    }
    return energy;
}

jf_node_energy jf_node_meter_stop(jf_node_meter *meter) {
    if (!meter->has_started)
        return (jf_node_energy){0};
    /* Even a probe that is seldom read is due at the end. */
    const jf_watch *watch = &meter->machine.watch;
    for (size_t i = 0; !meter->has_failed && i < watch->seen.series.count; i++)
        watch->due_ns[i] = 0;
    take_reading(meter);
    const jf_node_energy energy =
        meter->has_failed ? (jf_node_energy){NAN, false, 1} : sum_up(&meter->machine);
    jf_live_machine_free(&meter->machine);
    *meter = (jf_node_meter){0};
    return energy;
}
