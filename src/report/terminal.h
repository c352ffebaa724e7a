/* Names and colours as a terminal shows them. */
#ifndef JF_REPORT_TERMINAL_H
#define JF_REPORT_TERMINAL_H

#include <stdbool.h>
#include <stdio.h>

enum { JF_WIDEST_NAME = 52, JF_WIDEST_DETAIL = 24 };

typedef enum { JF_PLAIN, JF_BOLD, JF_RED, JF_GREEN, JF_YELLOW } jf_tint;

/* The escapes around a text; empty without colour. */
const char *jf_tint_on(bool colour, jf_tint tint);
const char *jf_tint_off(bool colour, jf_tint tint);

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
