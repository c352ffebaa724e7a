#include "meter/series.h"

#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/size.h"
#include "meter/cuda/tracer.h"
#include "meter/emit.h"
#include "meter/watch.h"
#include "record/metric_values.h"

static const int64_t LONGEST_REFRESH_NS = 5 * JF_NS_PER_S, REFRESH_POLL_NS = 2 * JF_NS_PER_MS;

void jf_series_add(jf_label subject, jf_label quantity, double value) {
    if (!subject || !quantity || !isfinite(value) || !jf_measuring())
        return;
    jf_channel *channel = jf_emit_channel();
    const jf_event events[] = {{.kind = JF_EVENT_QUANTITY,
                                .subject = jf_emit_label_offset(channel, quantity),
                                .time_ns = jf_now_ns()},
                               {.kind = JF_EVENT_VALUE,
                                .subject = jf_emit_label_offset(channel, subject),
                                .amount = value}};
    if (!events[0].subject || !events[1].subject ||
        !jf_emit_together(channel, events, JF_COUNT_OF(events)))
        channel->dropped_events++;
}

void jf_record_metric(jf_label name, double value, jf_better better) {
    if (!jf_measuring())
        return;
    const char *direction = better == JF_BETTER_HIGHER  ? JF_METRIC_HIGHER
                            : better == JF_BETTER_LOWER ? JF_METRIC_LOWER
                                                        : NULL;
    const char *quantity = isfinite(value) ? JF_METRIC_QUANTITY : JF_METRIC_NOT_FINITE;
    jf_series_add(name, jf_label_get(quantity, direction, NULL), isfinite(value) ? value : 1);
}

uint64_t jf_recent_follow(void) {
    jf_channel *channel = jf_emit_channel();
    if (!channel)
        return 0;
    if (!channel->board.followed && channel->recording)
        channel->board.followed = true;
    return (uint64_t)channel->board.until_ns;
}

void jf_await_recent_joules(jf_channel *channel, int64_t until_ns) {
    jf_board *board = &channel->board;
    const int64_t deadline_ns = jf_now_ns() + LONGEST_REFRESH_NS;
    /* An earlier wish is left to be met first, so that a stream of them cannot put it off. */
    while (board->until_ns < until_ns && jf_channel_is_recording(channel) &&
           jf_now_ns() < deadline_ns) {
        int64_t wanted_ns = board->wanted_ns;
        if (wanted_ns <= board->until_ns)
            atomic_compare_exchange_strong(&board->wanted_ns, &wanted_ns, until_ns);
        jf_sleep_until(jf_now_ns() + REFRESH_POLL_NS);
    }
}

void jf_recent_refresh(void) {
    jf_channel *channel = jf_emit_channel();
    if (!jf_channel_is_recording(channel))
        return;
    const int64_t now_ns = jf_now_ns();
    channel->board.followed = true;
    jf_tracer_catch_up();
    jf_await_recent_joules(channel, now_ns);
}

bool jf_recent_get(jf_label label, jf_recent_joules *recent) {
    const jf_channel *channel = jf_emit_channel();
    if (!channel || !label)
        return false;
    const char *name = jf_emit_label_name(label), *type = name + strlen(name) + 1;
    return jf_board_find(&channel->board, jf_board_key(name, type, type + strlen(type) + 1),
                         recent);
}
