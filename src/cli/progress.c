#include "cli/progress.h"

#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/size.h"
#include "cli/cli.h"

static const int stop_signals[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};

/* A log gets whole lines, and few of them. */
static const double LOG_PERIOD_S = 5;

#define CLEAR_LINE "\r\033[K"

void progress_begin(progress *p) {
    *p = (progress){.on_terminal = isatty(STDERR_FILENO)};
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < JF_COUNT_OF(stop_signals); i++)
        sigaddset(&set, stop_signals[i]);
    pthread_sigmask(SIG_BLOCK, &set, &p->earlier_mask);
}

bool asks_to_stop(int signal_number) {
    /* A blocked signal is kept even if it is ignored, as under nohup. */
    struct sigaction action;
    for (size_t i = 0; i < JF_COUNT_OF(stop_signals); i++)
        if (stop_signals[i] == signal_number)
            return sigaction(signal_number, NULL, &action) == 0 && action.sa_handler != SIG_IGN;
    return false;
}

int pending_stop_signal(void) {
    sigset_t pending;
    sigpending(&pending);
    for (size_t i = 0; i < JF_COUNT_OF(stop_signals); i++)
        if (sigismember(&pending, stop_signals[i]) && asks_to_stop(stop_signals[i]))
            return stop_signals[i];
    return 0;
}

bool progress_show(void *context, const char *text, double elapsed_s, double limit_s) {
    progress *p = context;
    char line[JF_MESSAGE_BYTES];
    snprintf(line, sizeof line, "jouleflow: %.0f of %g s, %s", elapsed_s, limit_s, text);
    if (p->on_terminal) {
        /* A line that wrapped could not be cleared. */
        struct winsize size = {0};
        ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
        fprintf(stderr, CLEAR_LINE "%.*s", size.ws_col - 1, line);
        p->shown = true;
    } else if (elapsed_s >= p->next_line_s) {
        fprintf(stderr, "%s\n", line);
        p->next_line_s = elapsed_s + LOG_PERIOD_S;
    }
    p->stop_signal = pending_stop_signal();
    return !p->stop_signal;
}

void progress_end(progress *p) {
    if (p->shown)
        fputs(CLEAR_LINE, stderr);
    pthread_sigmask(SIG_SETMASK, &p->earlier_mask, NULL);
}
