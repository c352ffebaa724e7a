/* An error in service that is past its budget, and the operators to widen for it. */
#include <math.h>

#include "plan/choices.h"
#include "runtime/monitor/monitor.h"

/* The aim is this share of the budget, so that the next input does not pass it again. */
static const double AIM = 0.8;
static const double LARGEST_ERROR = 1e6;

static jf_precision wider_than(const jf_monitor *monitor, jf_precision precision) {
    if (monitor->backend)
        return precision == JF_PRECISION_TF32 ? JF_PRECISION_FP32 : JF_PRECISION_TF32;
    if (precision != JF_PRECISION_INT16 && jf_level_multiplier(monitor->level, JF_PRECISION_INT16))
        return JF_PRECISION_INT16;
    return precision == JF_PRECISION_INT8 && monitor->level->bf16 ? JF_PRECISION_BF16
                                                                  : JF_PRECISION_FP32;
}

/* Independent errors add up as squares. One that has risen since the budget held counts for more.
 */
static double blame_of(const jf_subject *subject, uint64_t run) {
    if (subject->checked_in_run != run)
        return 0;
    const double error = fmin(jf_ring_at(&subject->rings[JF_RING_ERROR], 0)->value, LARGEST_ERROR);
    const double rise = subject->error_baseline > 0 ? fmax(error / subject->error_baseline, 1) : 1;
    return error * error * rise * rise;
}

static jf_subject *most_to_blame(const jf_monitor *monitor, uint64_t run, double *total) {
    jf_subject *worst = NULL;
    *total = 0;
    for (jf_subject *subject = monitor->whole->next; subject; subject = subject->next) {
        *total += blame_of(subject, run);
        if (blame_of(subject, run) > (worst ? blame_of(worst, run) : 0))
            worst = subject;
    }
    return worst;
}

static bool widen(jf_monitor *monitor, uint64_t run, double error) {
    double left;
    jf_subject *worst = most_to_blame(monitor, run, &left);
    const double allowed = left * pow(AIM * monitor->max_error / fmin(error, LARGEST_ERROR), 2);
    bool widened = false;
    for (; worst && left > allowed; worst = most_to_blame(monitor, run, &left)) {
        const jf_observation *seen = jf_ring_at(&worst->rings[JF_RING_ERROR], 0);
        jf_choice choice = jf_choices_get(monitor->choices, worst->state.name);
        choice.precision = wider_than(monitor, (jf_precision)seen->precision);
        worst->checked_in_run = 0;
        if (jf_choices_set(monitor->choices, choice, NULL) != JF_OK)
            continue;
        widened = true;
        jf_monitor_raise(monitor,
                         (jf_alert){JF_ALERT_WIDENED, worst, JF_HISTORY_ERROR, seen->value,
                                    worst->error_baseline > 0 ? worst->error_baseline : NAN, NULL});
    }
    return widened;
}

bool jf_monitor_judge(jf_monitor *monitor, uint64_t run, double error) {
    if (monitor->max_error == 0)
        return false;
    jf_fork_lock_take(&monitor->lock);
    const bool is_over = error > monitor->max_error;
    monitor->whole->state.over_budget += is_over;
    if (is_over && !monitor->is_over_budget)
        jf_monitor_raise(monitor, (jf_alert){JF_ALERT_OVER_BUDGET, monitor->whole, JF_HISTORY_ERROR,
                                             error, monitor->max_error, NULL});
    monitor->is_over_budget = is_over;
    const bool widened = is_over && monitor->widens && widen(monitor, run, error);
    jf_fork_lock_give(&monitor->lock);
    return widened;
}
