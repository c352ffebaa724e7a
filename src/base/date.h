#ifndef JF_BASE_DATE_H
#define JF_BASE_DATE_H

#include <stdint.h>
#include <time.h>

typedef struct {
    char text[40];
} jf_date;

/* Such as "2026-03-01T09:30:00Z"; empty for a time beyond the calendar. */
static inline jf_date jf_date_of(int64_t unix_s) {
    jf_date date = {""};
    struct tm parts;
    if (gmtime_r(&(time_t){unix_s}, &parts))
        strftime(date.text, sizeof date.text, "%Y-%m-%dT%H:%M:%SZ", &parts);
    return date;
}

#endif
