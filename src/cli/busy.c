#include "cli/busy.h"

#include <unistd.h>

#include "base/clock.h"
#include "cli/progress.h"
#include "cli/screen.h"

static const int64_t PERIOD_NS = JF_NS_PER_S / 2;

static void *keep_showing(void *context) {
    busy *b = context;
    const int64_t began_ns = jf_now_ns();
    for (bool shown = false;; shown = true) {
        const struct timespec due = jf_ns_timespec(jf_now_ns() + PERIOD_NS);
        if (sem_clockwait(&b->ended, CLOCK_MONOTONIC, &due) == 0) {
            if (shown)
                progress_draw("");
            return NULL;
        }
        jf_line line = "";
        jf_line_append(line, "jouleflow: %.0f s, %s", jf_seconds(jf_now_ns() - began_ns), b->text);
        progress_draw(line);
    }
}

void busy_begin(busy *b, const char *format, ...) {
    b->is_running = false;
    if (!screen_is_capable(STDERR_FILENO))
        return;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(b->text, sizeof b->text, format, arguments);
    va_end(arguments);
    sem_init(&b->ended, 0, 0);
    /* Signals are for the thread that does the work. */
    sigset_t all, callers;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &callers);
    b->is_running = pthread_create(&b->thread, NULL, keep_showing, b) == 0;
    pthread_sigmask(SIG_SETMASK, &callers, NULL);
}

void busy_end(busy *b) {
    if (!b->is_running)
        return;
    sem_post(&b->ended);
    pthread_join(b->thread, NULL);
    sem_destroy(&b->ended);
}
