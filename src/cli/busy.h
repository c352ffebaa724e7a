/* A line on a terminal's standard error, for a call that may be long and cannot say how long. */
#ifndef JF_CLI_BUSY_H
#define JF_CLI_BUSY_H

#include <pthread.h>
#include <stdbool.h>

#include "base/line.h"

typedef struct {
    jf_line text;
    bool is_running;
    pthread_t thread;
    int ended; /* An eventfd; or -1. */
} busy;

/* After half a second, it shows the text and the time so far. Print nothing until busy_end. */
void busy_begin(busy *b, const char *format, ...) JF_PRINTF(2, 3);
void busy_end(busy *b);

#endif
