#include "cli/contender.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "cli/cli.h"
#include "cli/python_environment.h"
#include "jouleflow/span.h"

/* Brief turns see much the same machine. This one still holds some dozens of readings. */
static const int64_t MODEL_TURN_NS = 500 * JF_NS_PER_MS;

/* "compare", then "--", the shell, "-c", the command and its $0, and the NULL at the end. */
enum { MOST_OWN_WORDS = 7 };

static bool ends_with(const char *text, const char *end) {
    return strlen(text) > strlen(end) && strcasecmp(text + strlen(text) - strlen(end), end) == 0;
}

/* The words of "model.onnx OPTIONS" or "jouleflow run ... model.onnx ...", or NULL for another
 * command. Run here, a model's figures leave out the time that it takes to load. */
static char **words_of_model(const wordexp_t *command) {
    char **words = command->we_wordv;
    if (command->we_wordc > 0 && ends_with(words[0], ".onnx"))
        return words;
    if (command->we_wordc < 3 || strcmp(words[0], "jouleflow") != 0 || strcmp(words[1], "run") != 0)
        return NULL;
    for (char **word = words + 2; *word && strcmp(*word, "--") != 0; word++) {
        if (ends_with(*word, ".py"))
            return NULL;
        if (ends_with(*word, ".onnx"))
            return words + 2;
    }
    return NULL;
}

/* As the shell reads it: a space within quotes does not end it. */
static size_t length_of_word(const char *word) {
    size_t length = 0;
    for (char quote = 0; word[length] && (quote || !strchr(" \t\n;&|", word[length])); length++) {
        if (word[length] == '\\' && quote != '\'' && word[length + 1])
            length++;
        else if (word[length] == quote)
            quote = 0;
        else if (!quote && strchr("'\"", word[length]))
            quote = word[length];
    }
    return length;
}

/* The first word after any NAME=VALUE. */
static const char *find_program(const char *command, size_t *length) {
    const char *word = command;
    *length = 0;
    do {
        word += *length + strspn(word + *length, " \t\n");
        *length = length_of_word(word);
    } while (memchr(word, '=', *length));
    return word;
}

/* The recording holds nothing else of the command. */
static void name_program(contender *c, const char *command) {
    size_t length;
    const char *word = find_program(command, &length);
    const char *slash = memrchr(word, '/', length);
    const char *name = slash ? slash + 1 : word;
    snprintf(c->program, sizeof c->program, "%.*s", (int)(word + length - name), name);
}

/* As under `run`, a script needs no interpreter before it. */
static bool name_interpreter(contender *c, const char *command) {
    size_t length;
    const char *word = find_program(command, &length);
    if (length < 3 || strncmp(word + length - 3, ".py", 3) != 0)
        return true;
    if (asprintf(&c->script_line, "%.*s\"$0\" %s", (int)(word - command), command, word) < 0) {
        c->script_line = NULL;
        return cli_fail(false, "out of memory");
    }
    c->options.job[2] = c->script_line;
    c->options.job[3] = (char *)python_interpreter(&c->options);
    return true;
}

bool contender_parse(contender *c, const char *side, const char *command, char *const *shared,
                     size_t shared_count) {
    *c = (contender){.side = side};
    if (!command[strspn(command, " \t\n")])
        return cli_fail(false, "the %s command is empty", side);
    /* It fails on pipes, lists and substitutions, which are for the shell. */
    char **model = wordexp(command, &c->words, WRDE_NOCMD) == 0 ? words_of_model(&c->words) : NULL;
    c->arguments = calloc(MOST_OWN_WORDS + shared_count + c->words.we_wordc, sizeof(char *));
    if (!c->arguments)
        return cli_fail(false, "out of memory");
    char **next = c->arguments;
    *next++ = "compare";
    next = mempcpy(next, shared, shared_count * sizeof *shared);
    char *in_shell[] = {"--", "/bin/sh", "-c", (char *)command, "sh", NULL};
    for (char **word = model ? model : in_shell; *word; word++)
        *next++ = *word;
    /* Only a call with optind at 0 makes getopt forget how the last arguments were read. */
    optind = 0;
    (void)getopt(1, c->arguments, "+");
    if (run_options_parse((int)(next - c->arguments), c->arguments, false, &c->options) !=
        OPTIONS_OK)
        return false;
    name_program(c, model ? c->options.model.path : command);
    return model || name_interpreter(c, command);
}

jf_status contender_open(contender *c, const char *path, const jf_study_options *study,
                         jf_error *err) {
    c->options.output = path;
    if (c->options.kind == RUN_MODEL)
        JF_TRY(model_job_prepare(&c->options.model, &c->model, err));
    JF_TRY(recorder_prepare(&c->recorder, &c->options, err));
    c->recorder.meter.program = c->program;
    if (c->script_line || strncmp(c->program, "python", strlen("python")) == 0)
        c->recorder.meter.rest_name = "(python)";
    return jf_study_open(path, study, &c->study, err);
}

static jf_status run_command(const contender *c, launcher *l, const jf_meter *meter,
                             jf_error *err) {
    int status;
    if (launcher_run(l, c->options.job, meter, &status) != 0)
        return jf_fail(err, JF_UNAVAILABLE, "the %s command did not start", c->side);
    if (l->job.stop_signal)
        return jf_fail(err, JF_INTERRUPTED, "interrupted");
    if (WIFSIGNALED(status))
        return jf_fail(err, JF_BAD_ARGUMENT, "the %s command was killed: %s", c->side,
                       strsignal(WTERMSIG(status)));
    return status == 0 ? JF_OK
                       : jf_fail(err, JF_BAD_ARGUMENT, "the %s command failed with exit status %d",
                                 c->side, WEXITSTATUS(status));
}

static jf_status run_model(const contender *c, jf_error *err) {
    model_job_warn(c->model, c->options.model.precision);
    return model_job_repeat(c->model, c->options.repeat, MODEL_TURN_NS, err);
}

jf_status contender_run(contender *c, launcher *l, bool is_warm_up, jf_error *err) {
    if (pending_stop_signal())
        return jf_fail(err, JF_INTERRUPTED, "interrupted");
    const jf_meter *meter = NULL;
    if (!is_warm_up) {
        progress_begin(&c->recorder.settling);
        const jf_status started = jf_study_start_run(c->study, "", &c->recorder.meter, &meter, err);
        progress_end(&c->recorder.settling);
        JF_TRY(started);
    }
    const jf_status status = c->model ? run_model(c, err) : run_command(c, l, meter, err);
    if (is_warm_up)
        return status;
    if (status == JF_OK)
        return jf_study_end_run(c->study, JF_RUN_COMPLETE, err);
    jf_error later;
    jf_study_end_run(c->study, status == JF_INTERRUPTED ? JF_RUN_INTERRUPTED : JF_RUN_FAILED,
                     &later);
    return status;
}

void contender_release(contender *c) {
    jf_study_discard(c->study);
    model_job_free(c->model);
    run_options_free(&c->options);
    free(c->script_line);
    free(c->arguments);
    wordfree(&c->words);
}
