/* Alerts wait in a queue until the run is over, so that a handler holds up no other thread. */
#include "base/line.h"
#include "runtime/monitor/monitor.h"

void jf_monitor_on_alert(jf_monitor *monitor, jf_alert_handler handler, void *context) {
    monitor->handler = handler;
    monitor->handler_context = context;
}

void jf_monitor_raise(jf_monitor *monitor, jf_alert alert) {
    if (monitor->alerts_raised - monitor->alerts_delivered == JF_QUEUED_ALERTS)
        return;
    monitor->alerts[monitor->alerts_raised % JF_QUEUED_ALERTS] = alert;
    monitor->alerts_raised++;
}

static void describe(const jf_monitor *monitor, const jf_alert *alert, jf_line message) {
    jf_line subject = "";
    if (alert->subject == monitor->whole)
        jf_line_append(subject, "the session");
    else
        jf_line_append(subject, "\"%.300s\" (%.100s)", alert->subject->state.name,
                       alert->subject->state.type);
    const char *unit = alert->history == JF_HISTORY_LATENCY  ? " s"
                       : alert->history == JF_HISTORY_ENERGY ? " J"
                                                             : "";
    if (alert->kind == JF_ALERT_DRIFT)
        jf_line_append(message, "The %s of %s has risen from %.3g%s to %.3g%s.",
                       jf_history_kind_name(alert->history), subject, alert->baseline, unit,
                       alert->value, unit);
    else if (alert->kind == JF_ALERT_OVER_BUDGET)
        jf_line_append(message, "An output has an error of %.3g, which is over the budget of %.3g.",
                       alert->value, alert->baseline);
    else
        jf_line_append(message, "The error of %s was %.3g, so it now runs in a wider precision.",
                       subject, alert->value);
}

static bool take_alert(jf_monitor *monitor, jf_alert *alert) {
    jf_fork_lock_take(&monitor->lock);
    const bool has_one = monitor->alerts_delivered != monitor->alerts_raised;
    if (has_one)
        *alert = monitor->alerts[monitor->alerts_delivered++ % JF_QUEUED_ALERTS];
    jf_fork_lock_give(&monitor->lock);
    return has_one;
}

void jf_monitor_deliver(jf_monitor *monitor) {
    jf_alert alert;
    while (monitor && monitor->alerts_delivered != monitor->alerts_raised &&
           take_alert(monitor, &alert)) {
        jf_line message = "";
        describe(monitor, &alert, message);
        alert.message = message;
        /* A warning's text is kept for good, so those with figures in them must stay few. */
        if (alert.kind == JF_ALERT_WIDENED)
            jf_warn(message);
        else if (alert.kind == JF_ALERT_OVER_BUDGET)
            jf_warn("A model's error passed its budget; the monitor's history has the figures.");
        if (monitor->handler)
            monitor->handler(monitor->handler_context, &alert);
    }
}
