/* What the terminal at the other end of a stream can show. */
#ifndef JF_CLI_SCREEN_H
#define JF_CLI_SCREEN_H

#include "jouleflow/report.h"

/* Whether it is a terminal that understands escapes. */
bool screen_is_capable(int descriptor);

/* COLUMNS, else the terminal's width, else 0. */
int screen_width(int descriptor);

/* Sets the width and the colour. */
void screen_fit(int descriptor, jf_format_options *format);

#endif
