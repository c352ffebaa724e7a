/* Telling the caller of a long task how far it has got. */
#ifndef JF_BASE_TICKER_H
#define JF_BASE_TICKER_H

#include "base/clock.h"
#include "base/error.h"
#include "jouleflow/progress.h"

#define JF_TICK_NS (JF_NS_PER_S / 4)

typedef struct {
    jf_progress progress; /* May be NULL. */
    void *context;
    int64_t start_ns;
    double limit_s;
} jf_ticker;

static inline double jf_ticker_elapsed_s(const jf_ticker *ticker) {
    return jf_seconds(jf_now_ns() - ticker->start_ns);
}

static inline jf_status jf_ticker_tell(const jf_ticker *ticker, const char *text, jf_error *err) {
    return !ticker->progress || ticker->progress(ticker->context, text, jf_ticker_elapsed_s(ticker),
                                                 ticker->limit_s)
               ? JF_OK
               : jf_fail(err, JF_INTERRUPTED, "interrupted");
}

#endif
