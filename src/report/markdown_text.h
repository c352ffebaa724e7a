/* Text in GitHub's Markdown. Only a code span keeps a name from becoming a mention, a link or an
 * emoji, since those are found after escapes are undone. */
#ifndef JF_REPORT_MARKDOWN_TEXT_H
#define JF_REPORT_MARKDOWN_TEXT_H

#include "report/columns.h"

/* Lines for a terminal become paragraphs, and the indented ones a list. Any word that is more than
 * letters or a number becomes code. */
void jf_markdown_paragraphs(const char *lines, FILE *out);

/* A jf_columns_writer. */
bool jf_markdown_table(jf_columns *table, const jf_format_options *options, FILE *out);

#endif
