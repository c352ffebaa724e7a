/* Showing a long call's progress on standard error, and giving it up on Ctrl-C. */
#ifndef JF_CLI_PROGRESS_H
#define JF_CLI_PROGRESS_H

#include <signal.h>
#include <stdbool.h>

typedef struct {
    sigset_t earlier_mask;
    bool on_terminal, shown;
    double next_line_s;
    int stop_signal; /* The one that interrupted the call, or 0. */
} progress;

/* Standard error is a terminal, or JOULEFLOW_PROGRESS is 1. */
bool progress_is_wanted(void);

/* As cli_say, for a step of a series. It keeps its line, since the job's own output follows. */
#define progress_say(...) (progress_is_wanted() ? cli_say(__VA_ARGS__) : (void)0)

/* Replaces the terminal's last line. */
void progress_draw(const char *text);

bool asks_to_stop(int signal_number);

/* A blocked signal that asks us to stop, or 0. */
int pending_stop_signal(void);

/* Until progress_end, a signal to stop waits for the call to clean up. */
void progress_begin(progress *p);

/* A jf_progress, whose context is p. */
bool progress_show(void *p, const char *text, double elapsed_s, double limit_s);

/* Clears the line. A signal that waited now ends the process, unless it was blocked before. */
void progress_end(progress *p);

#endif
