/* Numbers and names as a terminal shows them. */
#ifndef JF_REPORT_TERMINAL_H
#define JF_REPORT_TERMINAL_H

#include <stdbool.h>
#include <stdio.h>

enum { JF_WIDEST_NAME = 52, JF_WIDEST_DETAIL = 24 };

typedef struct {
    char text[48];
} jf_short_text;

/* Three digits and a unit to suit them, such as "12.3 mJ"; or "-" for NaN. */
jf_short_text jf_with_unit(double value, const char *unit);

/* The same, without the digits that its 95% interval leaves open, but with one at least. An
 * interval of NaN leaves none open. */
jf_short_text jf_within(double value, double low, double high, const char *unit);

/* Two digits, since an estimate is too rough for a third. */
jf_short_text jf_roughly(double value, const char *unit);

/* Such as "164 J to 170 J", rounded outwards to those digits; or empty for NaN. */
jf_short_text jf_interval_text(double low, double high, const char *unit);

/* 1 or 0: how many decimals an interval supports of a share that is shown in percent. */
int jf_percent_decimals(double low_share, double high_share);

typedef enum { JF_PLAIN, JF_BOLD, JF_RED, JF_GREEN, JF_YELLOW } jf_tint;

/* The escapes around a text; empty without colour. */
const char *jf_tint_on(bool colour, jf_tint tint);
const char *jf_tint_off(bool colour, jf_tint tint);

/* A printf format for one double; or "-" for NaN. */
jf_short_text jf_formatted(const char *format, double value);

int jf_text_width(const char *text);

/* The width of a column once it fits the text, up to a limit. */
int jf_widened(int width, const char *text, int most);

/* Characters that could drive the terminal become '?'. */
void jf_write_text(FILE *out, const char *text);

/* The same, in place. */
void jf_make_printable(char *text);

/* A text that is too long loses its start, since names differ most at the end. */
void jf_write_column(FILE *out, const char *text, int width);

void jf_write_warnings(FILE *out, const char *const *warnings, size_t count);

#endif
