#include "meter/follower.h"

#include <math.h>
#include <stdlib.h>

#include "analysis/live/recent.h"
#include "base/clock.h"
#include "base/size.h"
#include "meter/timing.h"

/* A longer stretch resolves more rows, but costs more and is slower to show a change. */
static const double SHORTEST_STRETCH_S = 8, LONGEST_STRETCH_S = 30, STRETCH_LAGS = 100;
enum { MOST_ITEMS = 200000 };

/* No length resolves an estimate, so a routine analysis of one is brief, and comes more often. */
enum { ESTIMATE_ITEMS = 30000 };

/* After an analysis it rests for this many times its cost, which makes 0.5% of a core. */
enum { REST_FACTOR = 200 };
static const int64_t SHORTEST_REST_NS = 900 * JF_NS_PER_MS;

jf_follower jf_follower_make(jf_channel *channel, const jf_sensors *sensors, int64_t period_ns) {
    const double lag_s = jf_total_lag_s(sensors);
    const double stretch_s =
        fmin(fmax(STRETCH_LAGS * fmax(lag_s, 2 * jf_seconds(period_ns)), SHORTEST_STRETCH_S),
             LONGEST_STRETCH_S);
    bool is_measured = false;
    for (int kind = 0; kind < JF_KIND_COUNT; kind++)
        is_measured |= jf_sensors_measure(sensors, (jf_sensor_kind)kind);
    jf_bulletin_begin(&channel->bulletin);
    return (jf_follower){&channel->board, .bulletin = &channel->bulletin,
                         .routine_items = is_measured ? MOST_ITEMS : ESTIMATE_ITEMS,
                         .latest = {.longest_ns = (int64_t)(stretch_s * 1e9),
                                    .most_items = MOST_ITEMS,
                                    .lag_ns = (int64_t)(lag_s * 1e9)}};
}

bool jf_follower_is_awaited(const jf_follower *follower, int64_t sampled_ns) {
    const int64_t wanted_ns = follower->board->wanted_ns;
    return follower->board->until_ns < wanted_ns &&
           wanted_ns <= sampled_ns - follower->latest.lag_ns;
}

static void post(jf_follower *follower, int64_t until_ns, size_t most_items) {
    jf_recent_rows rows = {0};
    const bool found = !follower->out_of_memory &&
                       jf_find_recent_joules(&follower->latest, until_ns, most_items, &rows);
    jf_board_entry *entries = found ? calloc(rows.count + 1, sizeof *entries) : NULL;
    for (size_t i = 0; entries && i < rows.count; i++) {
        const jf_recorded_label *label = &rows.items[i].label;
        entries[i] = (jf_board_entry){jf_board_key(label->name, label->type, label->site),
                                      rows.items[i].joules};
    }
    jf_board_post(follower->board, entries, entries ? rows.count : 0, until_ns);
    free(entries);
    free(rows.items);
}

static int64_t thread_cpu_ns(void) {
    struct timespec used = {0};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return jf_timespec_ns(used);
}

static int64_t next_due_ns(int64_t cpu_before_ns) {
    const int64_t rest_ns = REST_FACTOR * (thread_cpu_ns() - cpu_before_ns);
    return jf_now_ns() + JF_MAX(rest_ns, SHORTEST_REST_NS);
}

static void keep_bulletin(jf_follower *follower, const jf_run_info *run, bool is_watched) {
    if (!is_watched && follower->bulletin_due_ns) {
        jf_bulletin_post(follower->bulletin, NULL);
        follower->bulletin_due_ns = 0;
    } else if (is_watched && run->end_ns >= follower->bulletin_due_ns) {
        const int64_t before_ns = thread_cpu_ns();
        jf_costliest costliest;
        jf_find_costliest(&follower->latest, run->end_ns - follower->latest.lag_ns,
                          follower->routine_items, &costliest);
        jf_bulletin_post(follower->bulletin, &costliest);
        follower->bulletin_due_ns = next_due_ns(before_ns);
    }
}

void jf_follower_take(jf_follower *follower, jf_recording *part, bool job_goes_on) {
    const jf_run_info *run = &part->run;
    const bool followed = follower->board->followed;
    const bool is_watched = job_goes_on && run->end_ns < follower->bulletin->watched_until_ns;
    follower->out_of_memory =
        follower->out_of_memory || !jf_latest_add(&follower->latest, part, followed || is_watched);
    keep_bulletin(follower, run, is_watched && !follower->out_of_memory);
    if (!followed)
        return;
    if (run->finished) {
        post(follower, run->end_ns, MOST_ITEMS);
        return;
    }
    /* The first part that is followed may hold next to nothing of the calls. */
    if (follower->due_ns == 0)
        follower->due_ns = run->end_ns + 1;
    const bool is_awaited = jf_follower_is_awaited(follower, run->end_ns);
    if (job_goes_on && (run->end_ns >= follower->due_ns || is_awaited)) {
        const int64_t before_ns = thread_cpu_ns();
        post(follower, run->end_ns - follower->latest.lag_ns,
             is_awaited ? MOST_ITEMS : follower->routine_items);
        follower->due_ns = next_due_ns(before_ns);
    }
}

void jf_follower_free(jf_follower *follower) {
    jf_latest_free(&follower->latest);
}
