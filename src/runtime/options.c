#include "runtime/options.h"

#include "base/cpus.h"
#include "base/error.h"
#include "base/options.h"
#include "base/pool.h"
#include "base/size.h"

/* A loop that does next to nothing takes a few seconds for these. */
enum { DEFAULT_MAX_ROUNDS = 10 * 1000 * 1000 };

static jf_status follow_plan(jf_session_options *options, jf_error *err) {
    const jf_tuned_plan *plan = options->plan;
    if (options->precision != JF_PRECISION_FP32)
        return jf_fail(err, JF_BAD_ARGUMENT,
                       "a plan has its own precisions, so give only one of the two");
    if (options->device != JF_DEVICE_CPU && options->device != plan->device)
        return jf_fail(err, JF_BAD_ARGUMENT, "the plan is for the device %s, not %s",
                       jf_device_name(plan->device), jf_device_name(options->device));
    options->precision = plan->precision;
    options->device = plan->device;
    if (!options->threads)
        options->threads = JF_MIN(plan->threads, jf_cpus_available());
    if (options->max_error == 0 && !options->no_monitor && options->check_share >= 0)
        options->max_error = plan->service_error;
    return JF_OK;
}

jf_status jf_session_options_resolve(const jf_session_options *given, jf_session_options *options,
                                     jf_error *err) {
    JF_TRY(jf_options_copy(options, sizeof *options, given, err));
    if (options->threads < 0 || options->threads > JF_MAX_THREADS)
        return jf_fail(err, JF_BAD_ARGUMENT, "threads is %d, but must be from 1 to %d",
                       options->threads, JF_MAX_THREADS);
    if (!jf_precision_name(options->precision))
        return jf_fail(err, JF_BAD_ARGUMENT, "%d is not a precision", (int)options->precision);
    if (!jf_device_name(options->device))
        return jf_fail(err, JF_BAD_ARGUMENT, "%d is not a device", (int)options->device);
    if (options->choice_count && !options->choices)
        return jf_fail(err, JF_BAD_ARGUMENT, "choice_count is %zu, but choices is NULL",
                       options->choice_count);
    if (options->plan)
        JF_TRY(follow_plan(options, err));
    if (!(options->max_error >= 0))
        return jf_fail(err, JF_BAD_ARGUMENT, "max_error is %g, but must be above 0",
                       options->max_error);
    if (options->max_error > 0 && (options->no_monitor || options->check_share < 0))
        return jf_fail(err, JF_BAD_ARGUMENT, "max_error needs the monitor and its checks");
    if (options->widens && options->max_error == 0 &&
        (!options->plan || options->no_monitor || options->check_share < 0))
        return jf_fail(err, JF_BAD_ARGUMENT,
                       "widening needs a max_error or a plan, and the monitor's checks");
    if (options->max_rounds < 0)
        return jf_fail(err, JF_BAD_ARGUMENT, "max_rounds may not be negative");
    if (!options->max_rounds)
        options->max_rounds = DEFAULT_MAX_ROUNDS;
    if (!options->threads)
        options->threads = JF_MIN(jf_cpus_available(), JF_MAX_THREADS);
    return JF_OK;
}
