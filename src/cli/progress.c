#include "cli/progress.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/size.h"
#include "cli/cli.h"
#include "cli/screen.h"

static const int stop_signals[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};

/* A log that asks for progress gets whole lines, and few of them. */
static const double LOG_PERIOD_S = 5;

static bool log_wants_progress(void) {
    const char *choice = getenv("JOULEFLOW_PROGRESS");
    return choice && strcmp(choice, "1") == 0;
}

bool progress_is_wanted(void) {
    return isatty(STDERR_FILENO) || log_wants_progress();
}

/* A line that wrapped could not be cleared. No character has more cells than bytes. */
void progress_draw(const char *text) {
    jf_error line;
    jf_error_set(&line, JF_OK, "%s", text);
    const int width = screen_width(STDERR_FILENO);
    size_t length = JF_MIN(strlen(line.message), width > 0 ? (size_t)width - 1 : SIZE_MAX);
    while (length > 0 && (line.message[length] & 0xc0) == 0x80)
        length--;
    fprintf(stderr, "\r\033[K%.*s", (int)length, line.message);
}

void progress_begin(progress *p) {
    *p = (progress){.on_terminal = screen_is_capable(STDERR_FILENO)};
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
        progress_draw(line);
        p->shown = true;
    } else if (progress_is_wanted() && elapsed_s >= p->next_line_s) {
        fprintf(stderr, "%s\n", line);
        p->next_line_s = elapsed_s + LOG_PERIOD_S;
    }
    p->stop_signal = pending_stop_signal();
    return !p->stop_signal;
}

void progress_end(progress *p) {
    if (p->shown)
        progress_draw("");
    pthread_sigmask(SIG_SETMASK, &p->earlier_mask, NULL);
}
