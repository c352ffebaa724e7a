#include "cli/busy.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "cli/progress.h"
#include "cli/screen.h"

enum { PERIOD_MS = 500 };

static void *keep_showing(void *context) {
    busy *b = context;
    const int64_t began_ns = jf_now_ns();
    for (bool shown = false;; shown = true) {
        if (poll(&(struct pollfd){b->ended, POLLIN, 0}, 1, PERIOD_MS) > 0) {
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
    b->ended = screen_is_capable(STDERR_FILENO) ? eventfd(0, EFD_CLOEXEC) : -1;
    if (b->ended < 0)
        return;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(b->text, sizeof b->text, format, arguments);
    va_end(arguments);
    /* Signals are for the thread that does the work. */
    sigset_t all, callers;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &callers);
    b->is_running = pthread_create(&b->thread, NULL, keep_showing, b) == 0;
    pthread_sigmask(SIG_SETMASK, &callers, NULL);
}

void busy_end(busy *b) {
    if (b->is_running) {
        eventfd_write(b->ended, 1);
        pthread_join(b->thread, NULL);
    }
    if (b->ended >= 0)
        close(b->ended);
}
