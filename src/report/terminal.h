/* Numbers and names as a terminal shows them. */
#ifndef JF_REPORT_TERMINAL_H
#define JF_REPORT_TERMINAL_H

#include <stdio.h>

enum { JF_NARROWEST_NAME = 18, JF_WIDEST_NAME = 52, JF_WIDEST_DETAIL = 24 };

typedef struct {
    char text[32];
} jf_short_text;

/* Three digits and a unit to suit them, such as "12.3 mJ"; or "-" for NaN. */
jf_short_text jf_with_unit(double value, const char *unit);

/* A printf format for one double; or "-" for NaN. */
jf_short_text jf_formatted(const char *format, double value);

int jf_text_width(const char *text);

/* The width of a column once it fits the text, up to a limit. */
int jf_widened(int width, const char *text, int most);

/* Characters that could drive the terminal become '?'. */
void jf_write_text(FILE *out, const char *text);

/* A text that is too long loses its start, since names differ most at the end. */
void jf_write_column(FILE *out, const char *text, int width);

void jf_write_warnings(FILE *out, const char *const *warnings, size_t count);

#endif
