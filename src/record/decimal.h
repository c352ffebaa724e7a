/* Decimal numbers as people and spreadsheets write them. Exact, and the same in every locale. */
#ifndef JF_RECORD_DECIMAL_H
#define JF_RECORD_DECIMAL_H

#include <stdint.h>

typedef enum { JF_NUMBER_OK, JF_NUMBER_INVALID, JF_NUMBER_TOO_LARGE } jf_number_status;

/* Gives the number times 10^decimals, to the nearest integer. The mark is '.' or ','. The other of
 * the two, a space or an apostrophe may group the whole digits in threes. */
jf_number_status jf_number_parse(const char *text, char mark, int decimals, int64_t *scaled);

typedef enum {
    JF_MARK_ABSENT,    /* It reads the same with either decimal mark, or with neither. */
    JF_MARK_AMBIGUOUS, /* It reads as two different numbers, as 1.234 does. */
    JF_MARK_POINT = '.',
    JF_MARK_COMMA = ',',
} jf_shown_mark;

jf_shown_mark jf_number_shown_mark(const char *text);

enum { JF_SECONDS_TEXT_BYTES = 24 };

typedef struct {
    char text[JF_SECONDS_TEXT_BYTES];
} jf_seconds_text;

/* Every digit of a time in seconds, so that people can search their file for it. */
jf_seconds_text jf_number_seconds(int64_t time_ns);

#endif
