/* CUPTI has one place for a subscriber and one for a source of buffers. We leave the first empty,
 * so another profiler can start at any time. It then takes the second without telling us. */
#include "meter/cuda/tracer.h"

#include <errno.h>
#include <linux/futex.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/size.h"
#include "meter/cuda/buffers.h"
#include "meter/cuda/records.h"
#include "meter/cuda/sync.h"
#include "meter/emit.h"
#include "meter/gpu_emit.h"

static const int64_t FLUSH_PERIOD_NS = 100 * JF_NS_PER_MS, POLL_PERIOD_NS = 10 * JF_NS_PER_MS;
static const int64_t LONGEST_SILENCE_NS = JF_NS_PER_S, LONGEST_WAIT_NS = 2 * JF_NS_PER_S;

/* Exit goes on to take CUPTI down, which is safe only once our thread has left it. */
static const int64_t LONGEST_EXIT_WAIT_NS = 20 * JF_NS_PER_S;

/* Graphs need no kind of their own: their kernels carry the correlation of the graph's launch. */
static const int NEEDED_KINDS[] = {JF_CUPTI_KERNEL, JF_CUPTI_RUNTIME_CALL, JF_CUPTI_DRIVER_CALL};
static const int OTHER_KINDS[] = {JF_CUPTI_COPY, JF_CUPTI_FILL, JF_CUPTI_PEER_COPY,
                                  JF_CUPTI_INTERNAL_CALL};

/* Frameworks make these calls several times for each launch. */
static const uint32_t IGNORED_CALLS[] = {JF_CUPTI_GET_LAST_ERROR, JF_CUPTI_PEEK_AT_LAST_ERROR,
                                         JF_CUPTI_SET_DEVICE, JF_CUPTI_GET_DEVICE};

static const char OTHER_PROFILER[] = "another profiler has CUPTI";

static struct {
    _Atomic pid_t running_in; /* A forked child has no thread. */
    _Atomic pid_t attached_in;
    _Atomic bool stopping, detaches;
    _Atomic int64_t complete_ns; /* INT64_MAX while there is nothing to wait for. */
    _Atomic uint32_t is_woken;   /* A futex. */
    /* The rest is the thread's. */
    jf_cupti_reader *reader; /* NULL until CUPTI is attached. */
    uint64_t traffic;
    int64_t heard_ns;
    bool gave_way;
} tracer;

static void warn_of(const char *cause) {
    char message[JF_LABEL_PART_BYTES];
    snprintf(message, sizeof message, "A process's GPU work could not be traced: %s.", cause);
    jf_emit_warning(message);
}

static void warn_of_status(const jf_cupti_api *cupti, int status) {
    const char *name = "an unknown error";
    cupti->cuptiGetResultString(status, &name);
    warn_of(status == JF_CUPTI_HAS_OTHER_CLIENT ? OTHER_PROFILER : name);
}

static void disable_records(const jf_cupti_api *cupti) {
    for (size_t i = 0; i < JF_COUNT_OF(NEEDED_KINDS); i++)
        cupti->cuptiActivityDisable(NEEDED_KINDS[i]);
    for (size_t i = 0; i < JF_COUNT_OF(OTHER_KINDS); i++)
        cupti->cuptiActivityDisable(OTHER_KINDS[i]);
}

static int enable_records(const jf_cupti_api *cupti) {
    int status = jf_buffers_offer(cupti);
    if (status != JF_CUPTI_SUCCESS)
        return status;
    status = cupti->cuptiSetThreadIdType(JF_CUPTI_SYSTEM_THREAD_IDS);
    for (size_t i = 0; status == JF_CUPTI_SUCCESS && i < JF_COUNT_OF(NEEDED_KINDS); i++)
        status = cupti->cuptiActivityEnable(NEEDED_KINDS[i]);
    if (status != JF_CUPTI_SUCCESS) {
        disable_records(cupti);
        return status;
    }
    for (size_t i = 0; i < JF_COUNT_OF(OTHER_KINDS); i++)
        cupti->cuptiActivityEnable(OTHER_KINDS[i]);
    for (size_t i = 0; cupti->cuptiActivityEnableRuntimeApi && i < JF_COUNT_OF(IGNORED_CALLS); i++)
        cupti->cuptiActivityEnableRuntimeApi(IGNORED_CALLS[i], false);
    return status;
}

static void ignore_call(void *user, uint32_t domain, uint32_t function, const void *data) {
    (void)user, (void)domain, (void)function, (void)data;
}

/* Subscribing is CUPTI's way to ask whether a profiler is at work. */
static int check_for_other_client(const jf_cupti_api *cupti) {
    void *subscriber;
    const int status = cupti->cuptiSubscribe(&subscriber, ignore_call, NULL);
    return status == JF_CUPTI_SUCCESS ? cupti->cuptiUnsubscribe(subscriber) : status;
}

static bool attach(bool is_late) {
    const jf_cupti_api *cupti = jf_cupti();
    if (!cupti) {
        warn_of(jf_cupti_failure());
        return false;
    }
    tracer.attached_in = getpid();
    int status = is_late ? check_for_other_client(cupti) : JF_CUPTI_SUCCESS;
    if (status == JF_CUPTI_SUCCESS)
        status = enable_records(cupti);
    if (status != JF_CUPTI_SUCCESS) {
        warn_of_status(cupti, status);
        return false;
    }
    tracer.reader = jf_cupti_reader_create(jf_cuda_driver(), cupti);
    if (!tracer.reader)
        disable_records(cupti);
    tracer.complete_ns = tracer.heard_ns = jf_now_ns();
    tracer.traffic = jf_buffers_traffic();
    tracer.gave_way = false;
    return tracer.reader;
}

/* It is safe on any thread at any time, and leaves a record. */
static bool driver_answers(void) {
    int count;
    return jf_cuda_driver()->cuDeviceGetCount(&count) == JF_CUDA_SUCCESS;
}

static bool hears_from_cupti(void) {
    const uint64_t earlier = tracer.traffic;
    tracer.traffic = jf_buffers_traffic();
    if (tracer.traffic != earlier)
        tracer.heard_ns = jf_now_ns();
    return tracer.traffic != earlier;
}

/* CUPTI is silent while its buffer holds unfinished work, too. Calls that are enough to fill one
 * make it ask for the next, unless it asks someone else. */
static bool is_taken_over(void) {
    if (jf_cupti_ignores_reader(tracer.reader))
        return false;
    for (size_t call = 0; call < 2 * JF_BUFFER_BYTES / sizeof(jf_cupti_call); call++)
        if (!driver_answers() || hears_from_cupti())
            return false;
    return true;
}

static void flush(bool is_last) {
    const bool heard = hears_from_cupti();
    if (tracer.gave_way && !heard)
        return;
    const int64_t now_ns = jf_now_ns();
    tracer.gave_way = (is_last || now_ns - tracer.heard_ns > LONGEST_SILENCE_NS) && is_taken_over();
    if (!tracer.gave_way) {
        driver_answers();
        tracer.gave_way = jf_cupti()->cuptiActivityFlushAll(is_last ? JF_CUPTI_FLUSH_FORCED : 0) !=
                          JF_CUPTI_SUCCESS;
    }
    /* With no buffer out, only a word from CUPTI shows that it had nothing for another profiler. */
    hears_from_cupti();
    const bool is_ours = !tracer.gave_way && (is_last || jf_cupti_ignores_reader(tracer.reader));
    const int64_t complete_ns =
        jf_cupti_read(tracer.reader, is_ours ? now_ns : JF_MIN(now_ns, tracer.heard_ns), is_last);
    tracer.complete_ns = tracer.gave_way ? INT64_MAX : complete_ns;
    if (tracer.gave_way)
        jf_emit_warning("Another profiler took CUPTI over, so a process's GPU work was not traced "
                        "from then on.");
    else if (is_last && complete_ns >= now_ns)
        jf_emit_gpu_progress(0);
}

/* False once it is time to stop. A semaphore would wait by the wall clock, which can be set back.
 */
static bool rest(int64_t duration_ns) {
    const struct timespec duration = jf_ns_timespec(duration_ns);
    if (!tracer.stopping)
        syscall(SYS_futex, &tracer.is_woken, FUTEX_WAIT_PRIVATE, 0, &duration);
    tracer.is_woken = 0;
    return !tracer.stopping;
}

static void wake(void) {
    tracer.is_woken = 1;
    syscall(SYS_futex, &tracer.is_woken, FUTEX_WAKE_PRIVATE, 1);
}

static void finish_at_exit(void);

/* Attaching first might initialise CUDA, after which the job could not fork. */
static bool attach_once_initialised(void) {
    int64_t unused_until_ns = 0;
    while (!driver_answers()) {
        unused_until_ns = jf_now_ns();
        if (!rest(POLL_PERIOD_NS))
            return false;
    }
    if (!attach(true))
        return false;
    atexit(finish_at_exit);
    jf_emit_gpu_gap(unused_until_ns, jf_now_ns(), 0);
    return true;
}

static void *keep_tracing(void *unused) {
    if (tracer.reader || attach_once_initialised()) {
        jf_emit_gpu_progress(tracer.complete_ns);
        do
            flush(false);
        while (rest(FLUSH_PERIOD_NS));
        flush(true);
        if (tracer.detaches && !tracer.gave_way) {
            disable_records(jf_cupti());
            jf_cupti()->cuptiActivityFlushAll(JF_CUPTI_FLUSH_FORCED);
        }
    }
    jf_cupti_reader_free(tracer.reader);
    tracer.reader = NULL;
    tracer.running_in = 0;
    return unused;
}

/* Waits until the trace is complete up to a time, or has ended. A driver that hangs may not hang
 * the job with it. */
static void await(int64_t time_ns, int64_t longest_ns) {
    const int64_t deadline_ns = jf_now_ns() + longest_ns;
    for (int64_t wake_ns = 0; tracer.running_in == getpid() && jf_now_ns() < deadline_ns &&
                              (tracer.stopping || tracer.complete_ns < time_ns);) {
        if (jf_now_ns() >= wake_ns) {
            wake();
            wake_ns = jf_now_ns() + POLL_PERIOD_NS;
        }
        usleep(500);
    }
}

static void finish_at_exit(void) {
    tracer.stopping = true;
    await(INT64_MAX, LONGEST_EXIT_WAIT_NS);
}

static bool is_wanted(void) {
    const char *setting = secure_getenv("JOULEFLOW_GPU_TRACE");
    return !(setting && strcmp(setting, "0") == 0);
}

static bool claim(void) {
    const pid_t attached_in = tracer.attached_in;
    if (!is_wanted() || (attached_in && attached_in != getpid()) || !jf_cuda_driver() ||
        atomic_exchange(&tracer.running_in, getpid()) == getpid())
        return false;
    tracer.stopping = tracer.detaches = false;
    tracer.complete_ns = INT64_MAX;
    tracer.is_woken = 0;
    return true;
}

static bool start_thread(void) {
    pthread_t thread;
    const bool started = pthread_create(&thread, NULL, keep_tracing, NULL) == 0;
    if (started)
        pthread_detach(thread);
    else
        tracer.running_in = 0;
    return started;
}

/* Threads that start meanwhile, ours and CUPTI's, take none of the job's signals. */
static sigset_t block_signals(void) {
    sigset_t all, callers;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &callers);
    return callers;
}

void jf_tracer_inject(void) {
    const int callers_errno = errno;
    const sigset_t callers = block_signals();
    if (jf_emit_channel()) {
        jf_gpu_sync_prepare();
        if (claim()) {
            if (!attach(false))
                tracer.running_in = 0;
            else if (!start_thread())
                disable_records(jf_cupti());
            atexit(finish_at_exit);
        }
    }
    pthread_sigmask(SIG_SETMASK, &callers, NULL);
    errno = callers_errno;
}

bool jf_tracer_start(void) {
    const sigset_t callers = block_signals();
    const bool started = claim() && start_thread();
    pthread_sigmask(SIG_SETMASK, &callers, NULL);
    return started;
}

void jf_tracer_stop(void) {
    tracer.detaches = true;
    finish_at_exit();
}

void jf_tracer_catch_up(void) {
    await(jf_now_ns(), LONGEST_WAIT_NS);
}
