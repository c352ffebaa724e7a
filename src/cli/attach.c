#include "cli/attach.h"

#include <sys/wait.h>

#include "base/clock.h"
#include "cli/cli.h"
#include "cli/progress.h"

static const int64_t POLL_NS = 20 * JF_NS_PER_MS;

/* The recording goes on this long for a load that is about to end, and may still have counts. */
static const int64_t LAST_WORDS_NS = 250 * JF_NS_PER_MS;
static const int64_t DISMISSAL_NS = 3 * JF_NS_PER_S;

static bool ends_within(job *load, int64_t wait_ns, int *wait_status) {
    const int64_t deadline_ns = jf_now_ns() + wait_ns;
    while (jf_now_ns() < deadline_ns)
        if (job_poll(load, deadline_ns - jf_now_ns(), wait_status))
            return true;
    return false;
}

/* The load may itself have shut the process down, or be failing for the lack of it. */
static int after_process_ended(job *load, bool is_one_of_many) {
    int wait_status = W_EXITCODE(is_one_of_many ? EXIT_RUN_FAILED : 0, 0);
    cli_say("the process has ended");
    if (!load->id || ends_within(load, 2 * LAST_WORDS_NS, &wait_status))
        return wait_status;
    cli_say("stopping the load, which had not finished");
    job_signal(load, SIGTERM);
    return W_EXITCODE(EXIT_RUN_FAILED, 0);
}

int attach_wait(job *load, const jf_meter *meter, double duration_s, bool is_one_of_many) {
    const int64_t deadline_ns = duration_s ? jf_now_ns() + (int64_t)(duration_s * 1e9) : INT64_MAX;
    int wait_status = 0;
    for (int64_t left_ns; (left_ns = deadline_ns - jf_now_ns()) > 0;) {
        if (job_poll(load, left_ns < POLL_NS ? left_ns : POLL_NS, &wait_status))
            return wait_status;
        if (load->stop_signal && !load->id)
            return 0;
        if (load->stop_signal)
            return ends_within(load, LAST_WORDS_NS, &wait_status)
                       ? wait_status
                       : W_EXITCODE(0, load->stop_signal);
        if (meter && jf_meter_process_has_ended(meter))
            return after_process_ended(load, is_one_of_many);
    }
    if (load->id) {
        cli_say("the time is up; stopping the load");
        job_signal(load, SIGTERM);
        ends_within(load, LAST_WORDS_NS, &wait_status);
    }
    return 0;
}

void attach_dismiss_load(job *load) {
    int wait_status;
    if (!load->id || ends_within(load, DISMISSAL_NS, &wait_status))
        return;
    job_signal(load, SIGKILL);
    job_wait(load);
}
