/* A variant is the runs that have the same label and the same parameters. */
#ifndef JF_ANALYSIS_RUNS_VARIANTS_H
#define JF_ANALYSIS_RUNS_VARIANTS_H

#include "analysis/summary.h"

/* Lists the totals of a report's runs, of its variants, and of all its runs together, and sets the
 * variants against each other. They come in the order of their files, and then as their sweep gave
 * them. Those with parameters are also its points, in rising order of their values. False with no
 * memory. */
bool jf_list_variants(jf_report *report);

#endif
