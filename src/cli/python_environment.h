/* Making every Python that the job starts load the instrumenter. */
#ifndef JF_CLI_PYTHON_ENVIRONMENT_H
#define JF_CLI_PYTHON_ENVIRONMENT_H

#include "cli/run_options.h"

/* --python, else the interpreter that started us, else python3. */
const char *python_interpreter(const run_options *options);

/* The interpreter for `-m jouleflow.NAME`. It also sets this process's environment, so that a
 * random.py in the working folder cannot stand in for Python's own. */
char *python_for_own_module(void);

/* Whether the job is a script, or a command that looks like an interpreter. */
bool python_is_job(const run_options *options);

/* Changes this process's environment, so call it before any thread is started. Fails with
 * JF_UNAVAILABLE, and a line for the report, where it knows that calls will not be measured. */
jf_status python_environment_set(const run_options *options, jf_error *err);

#endif
