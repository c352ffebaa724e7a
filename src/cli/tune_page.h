/* `tune --html`: a short run with the new plan, as a page that shows the trade-off. */
#ifndef JF_CLI_TUNE_PAGE_H
#define JF_CLI_TUNE_PAGE_H

#include "cli/model_job.h"

/* The model's inputs list samples. The recording of PAGE.html is kept as PAGE.jf. */
jf_status tune_page_write(model_job_options model, const char *page, jf_error *err);

#endif
