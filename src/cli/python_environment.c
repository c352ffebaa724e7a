#include "cli/python_environment.h"

#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"

const char *python_interpreter(const run_options *options) {
    const char *starter = getenv("JOULEFLOW_PYTHON");
    return options->python ? options->python : starter && *starter ? starter : "python3";
}

/* Puts an item at the front of a list in the environment. */
static jf_status prepend(const char *variable, const char *item, char separator, jf_error *err) {
    const char *others = getenv(variable);
    char *list;
    if ((others && *others ? asprintf(&list, "%s%c%s", item, separator, others)
                           : asprintf(&list, "%s", item)) < 0)
        return jf_fail_memory(err);
    const int result = setenv(variable, list, 1);
    free(list);
    return result == 0 ? JF_OK : jf_fail_memory(err);
}

jf_status python_environment_set(const run_options *options, jf_error *err) {
    /* We are jouleflow/_native/bin/jouleflow in the package. */
    char program[PATH_MAX], relative[PATH_MAX + 32], folder[PATH_MAX];
    if (!realpath("/proc/self/exe", program) ||
        snprintf(relative, sizeof relative, "%s/../../_startup", dirname(program)) < 0 ||
        !realpath(relative, folder))
        return jf_fail(err, JF_UNAVAILABLE,
                       "Python calls are not measured: this jouleflow was not installed with pip.");
    JF_TRY(prepend("PYTHONPATH", folder, ':', err));
    for (size_t i = 0; i < options->library_count; i++)
        JF_TRY(prepend("JOULEFLOW_LIBRARIES", options->libraries[i], ',', err));
    return JF_OK;
}
