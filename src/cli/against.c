#include "cli/against.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/line.h"
#include "cli/python_environment.h"

/* The interpreter, "-m" and the module; and the most options besides the inputs. */
enum { FIRST_OPTION = 3, MOST_OPTIONS = 6 };

static jf_status spawn_and_wait(char *const *words, FILE *messages, int *wait_status,
                                jf_error *err) {
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t none;
    pid_t child;
    sigemptyset(&none);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    posix_spawn_file_actions_init(&actions);
    fflush(stdout);
    int failure = posix_spawn_file_actions_adddup2(&actions, fileno(messages), STDERR_FILENO);
    if (!failure)
        failure = posix_spawnp(&child, words[0], &actions, &attributes, words, environ);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    if (failure) {
        errno = failure;
        return jf_fail_errno(err, "cannot start %s", words[0]);
    }
    while (waitpid(child, wait_status, 0) < 0)
        if (errno != EINTR)
            return jf_fail_errno(err, "cannot wait for %s", words[0]);
    return JF_OK;
}

/* The last line of a failure is its cause. After a success, the lines are warnings to pass on. */
static jf_status read_outcome(FILE *messages, int wait_status, jf_error *err) {
    jf_line cause = "Python failed, and gave no cause";
    char *line = NULL;
    size_t capacity = 0;
    for (fseek(messages, 0, SEEK_SET); getline(&line, &capacity, messages) > 0;) {
        if (wait_status == 0)
            fputs(line, stderr);
        else if (*line != '\n')
            snprintf(cause, sizeof cause, "%.*s", (int)strcspn(line, "\n"), line);
    }
    free(line);
    if (WIFSIGNALED(wait_status))
        return jf_fail(err, WTERMSIG(wait_status) == SIGINT ? JF_INTERRUPTED : JF_SYSTEM,
                       "Python was ended by signal %d", WTERMSIG(wait_status));
    return wait_status == 0 ? JF_OK : jf_fail(err, JF_UNAVAILABLE, "%s", cause);
}

static jf_status run_module(char **words, jf_error *err) {
    words[0] = python_for_own_module();
    words[1] = "-m";
    words[2] = "jouleflow._against";
    FILE *messages = tmpfile();
    if (!messages)
        return jf_fail_errno(err, "cannot create a temporary file");
    int wait_status = 0;
    jf_status status = spawn_and_wait(words, messages, &wait_status, err);
    if (status == JF_OK)
        status = read_outcome(messages, wait_status, err);
    fclose(messages);
    return status;
}

/* Joined by '=', a value may start with a dash. False with no memory. */
static bool add_option(char ***next, const char *name, const char *value) {
    char *word;
    if (value && asprintf(&word, "--%s=%s", name, value) < 0)
        return false;
    if (value)
        *(*next)++ = word;
    return true;
}

jf_status against_run(const against_options *options, jf_error *err) {
    char **words = calloc(FIRST_OPTION + MOST_OPTIONS + options->input_count + 1, sizeof *words);
    if (!words)
        return jf_fail_memory(err);
    char **next = words + FIRST_OPTION, batch[16], time_limit_s[32];
    snprintf(batch, sizeof batch, "%d", options->batch);
    snprintf(time_limit_s, sizeof time_limit_s, "%g", options->time_limit_s);
    bool is_whole =
        add_option(&next, "runtime", options->runtime) &&
        add_option(&next, "model", options->model) && add_option(&next, "plan", options->plan) &&
        add_option(&next, "exported", options->exported) && add_option(&next, "batch", batch) &&
        add_option(&next, "time-limit", time_limit_s);
    for (size_t i = 0; is_whole && i < options->input_count; i++)
        is_whole = add_option(&next, "input", options->inputs[i]);
    const jf_status status = is_whole ? run_module(words, err) : jf_fail_memory(err);
    while (next > words + FIRST_OPTION)
        free(*--next);
    free(words);
    if (status != JF_OK)
        jf_error_prefix(err, "--against");
    return status;
}

jf_status against_check(const char *runtime, jf_error *err) {
    return against_run(&(against_options){.runtime = runtime}, err);
}
