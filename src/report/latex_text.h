/* Text in LaTeX, for any engine and font encoding, and with no package. */
#ifndef JF_REPORT_LATEX_TEXT_H
#define JF_REPORT_LATEX_TEXT_H

#include "report/columns.h"

/* Opens a table's float, and defines the commands that the rest uses within it. */
void jf_latex_begin_float(FILE *out);

/* Running text, as for a caption. */
void jf_latex_words(const char *text, FILE *out);

/* A jf_columns_writer. */
bool jf_latex_tabular(jf_columns *table, const jf_format_options *options, FILE *out);

#endif
