#include "meter/pauses.h"

#include "base/clock.h"

static const int64_t SHORTEST_SLEEP_NS = JF_NS_PER_S / 2, SHORTEST_STALL_NS = 2 * JF_NS_PER_S;

enum { MOST_WARNINGS = 10 };

void jf_pause_finder_look(jf_pause_finder *finder, int64_t job_start_ns, int64_t period_ns,
                          jf_sensors *sensors) {
    /* Our clock stands still while the machine sleeps, and this one does not. */
    struct timespec since_boot;
    const int64_t before_ns = jf_now_ns();
    clock_gettime(CLOCK_BOOTTIME, &since_boot);
    const int64_t now_ns = jf_now_ns(), asleep_ns = jf_timespec_ns(since_boot) - now_ns;
    if (now_ns - before_ns > SHORTEST_SLEEP_NS / 4)
        return;
    const jf_pause_finder last = *finder;
    finder->looked_ns = now_ns;
    finder->asleep_ns = asleep_ns;
    const bool slept = asleep_ns - last.asleep_ns >= SHORTEST_SLEEP_NS;
    const bool stalled = now_ns - last.looked_ns - period_ns >= SHORTEST_STALL_NS;
    if (!last.looked_ns || !(slept || stalled) || last.count > MOST_WARNINGS)
        return;
    const double at_s = jf_seconds(last.looked_ns - job_start_ns);
    if (finder->count++ == MOST_WARNINGS)
        jf_sensors_warn(sensors, "The machine or the recorder paused more often than is listed.");
    else if (slept)
        jf_sensors_warn(sensors,
                        jf_sensors_text(sensors,
                                        "The machine was suspended for %.1f s, at %.1f s. The "
                                        "figures leave out that time, and its energy.",
                                        jf_seconds(asleep_ns - last.asleep_ns), at_s));
    else
        jf_sensors_warn(
            sensors, jf_sensors_text(sensors,
                                     "The recorder was stopped or held up for %.1f s, at %.1f s. "
                                     "It has no readings from within that time.",
                                     jf_seconds(now_ns - last.looked_ns), at_s));
}
