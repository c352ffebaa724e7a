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

char *python_for_own_module(void) {
    setenv("PYTHONSAFEPATH", "1", 1);
    return (char *)python_interpreter(&(run_options){0});
}

bool python_is_job(const run_options *options) {
    const char *slash = strrchr(options->job[0], '/');
    return options->kind == RUN_SCRIPT ||
           (options->kind == RUN_COMMAND &&
            strncmp(slash ? slash + 1 : options->job[0], "python", 6) == 0);
}

/* The letter of an option with which Python skips PYTHONPATH or sitecustomize, or 0. */
static char isolating_option(char *const *arguments) {
    for (; *arguments && **arguments == '-'; arguments++) {
        const char *letters = *arguments + 1;
        const char found = letters[strcspn(letters, "IEScmWX-")];
        if (found == 'c' || found == 'm')
            break;
        if (found == 'I' || found == 'E' || found == 'S')
            return found;
        /* The next word is this option's value. */
        arguments += (strcmp(letters, "W") == 0 || strcmp(letters, "X") == 0) && arguments[1];
    }
    return 0;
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
    const int option = options->kind == RUN_COMMAND && python_is_job(options)
                           ? isolating_option(options->job + 1)
                           : 0;
    return option
               ? jf_fail(
                     err, JF_UNAVAILABLE,
                     "Python calls are not measured: its option -%c keeps the hook from loading.",
                     option)
               : JF_OK;
}
