/* Each shell's script only passes the words so far to --suggest, which reads the --help. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/size.h"
#include "cli/cli.h"
#include "cli/commands.h"

// clang-format off
static const char HELP[] =
    "Usage: jouleflow completion bash|zsh|fish\n\n"
    "Writes the script with which that shell completes commands, options and their values.\n\n"
    "  --suggest WORD...  for those scripts: what the last of these words could be\n"
    EXAMPLES_HEADING
    "  source <(jouleflow completion bash)\n"
    "  jouleflow completion fish > ~/.config/fish/completions/jouleflow.fish\n";
// clang-format on

static const struct {
    const char *shell, *text;
} SCRIPTS[] = {
    {"bash", "_jouleflow() {\n"
             "    mapfile -t COMPREPLY < <(\"${1/#\\~/$HOME}\" completion --suggest \\\n"
             "        \"${COMP_WORDS[@]:1:COMP_CWORD}\" 2>/dev/null)\n"
             "}\n"
             "complete -o default -F _jouleflow jouleflow\n"},
    {"zsh", "#compdef jouleflow\n"
            "_jouleflow() {\n"
            "    local -a found\n"
            "    found=(${(f)\"$(${~words[1]} completion --suggest \"${(@)words[2,CURRENT]}\" "
            "2>/dev/null)\"})\n"
            "    if (( $#found )); then compadd -- $found; else _files; fi\n"
            "}\n"
            "if [[ $funcstack[1] == _jouleflow ]]; then _jouleflow; else compdef _jouleflow "
            "jouleflow; fi\n"},
    {"fish",
     "function __jouleflow_suggest\n"
     "    set -l words (commandline -opc)\n"
     "    set -l current (commandline -ct)\n"
     "    set -l program $words[1]\n"
     "    set -e words[1]\n"
     "    $program completion --suggest $words \"$current\" 2>/dev/null | string match -r '.+'\n"
     "    or __fish_complete_path \"$current\"\n"
     "end\n"
     "complete -c jouleflow -f -a '(__jouleflow_suggest)'\n"},
};

static const char WORD_LETTERS[] = "abcdefghijklmnopqrstuvwxyz0123456789-";

typedef struct {
    const char *typed;  /* The start of the word. */
    jf_line lead;       /* What goes before it, such as "--format=". */
    char offered[4096]; /* Each between line breaks. */
} suggestions;

static void offer(suggestions *s, const char *word, size_t length) {
    jf_line entry = "";
    jf_line_append(entry, "\n%.*s\n", (int)length, word);
    if (length == 0 || strncmp(entry + 1, s->typed, strlen(s->typed)) != 0 ||
        strstr(s->offered, entry))
        return;
    const size_t used = strlen(s->offered);
    snprintf(s->offered + used, sizeof s->offered - used, "%s", entry);
    printf("%s%s", s->lead, entry + 1);
}

/* Literal words, as in "table|json"; a placeholder is in capitals, or has a dot. */
static void offer_choices(suggestions *s, const char *text) {
    while (islower((unsigned char)*text)) {
        const size_t length = strspn(text, WORD_LETTERS);
        if (!strchr("|, \n", text[length]))
            return;
        offer(s, text, length);
        if (text[length] != '|')
            return;
        text += length + 1;
    }
}

/* What is in backquotes belongs to another command. */
static void offer_options(suggestions *s, const char *help) {
    bool is_quoted = false;
    for (const char *c = help + 1; *c; c++) {
        is_quoted ^= *c == '`';
        if (!is_quoted && strchr(" [\n", c[-1]) && *c == '-' &&
            islower((unsigned char)c[1 + (c[1] == '-')]))
            offer(s, c, strspn(c, WORD_LETTERS));
    }
    offer(s, "--help", strlen("--help"));
}

static void offer_values(suggestions *s, const char *help, const char *option, size_t length) {
    for (const char *line = help; (line = strstr(line, "\n  -"));) {
        line += strlen("\n  ");
        const char *end = strchrnul(line, '\n'), *gap = memmem(line, (size_t)(end - line), "  ", 2);
        for (const char *c = line; c < (gap ? gap : end); c++)
            if (c[-1] == ' ' && strncmp(c, option, length) == 0 && c[length] == ' ')
                offer_choices(s, c + length + 1);
    }
}

static void offer_first_words(suggestions *s, const char *help, const char *name) {
    jf_line usage = "";
    jf_line_append(usage, " jouleflow %s ", name);
    for (const char *found = help; (found = strstr(found, usage));)
        offer_choices(s, found += strlen(usage));
}

/* The words come after the subcommand. Bash splits "--format=json" at the sign. */
static void offer_from_help(suggestions *s, const char *help, char **words, int count) {
    const char *before = words[count - 2], *sign = strchr(s->typed, '=');
    if (strcmp(s->typed, "=") == 0)
        s->typed = "";
    else if (strcmp(before, "=") == 0)
        before = words[count - 3];
    if (*s->typed == '-' && sign) {
        const char *option = s->typed;
        jf_line_append(s->lead, "%.*s=", (int)(sign - option), option);
        s->typed = sign + 1;
        offer_values(s, help, option, (size_t)(sign - option));
    } else if (*s->typed == '-') {
        offer_options(s, help);
    } else if (count == 2) {
        offer_first_words(s, help, words[0]);
    } else {
        offer_values(s, help, before, strlen(before));
    }
}

/* With no suggestion, the shell offers files. */
static int suggest(char **words, int count) {
    suggestions s = {.typed = count ? words[count - 1] : ""};
    if (count <= 1) {
        for (const subcommand *command = SUBCOMMANDS; command->name; command++)
            offer(&s, command->name, strlen(command->name));
        if (*s.typed == '-')
            offer_options(&s, " --version");
        return 0;
    }
    const subcommand *command = subcommand_named(words[0]);
    for (int i = 1; i < count - 1; i++)
        if (strcmp(words[i], "--") == 0)
            return 0;
    char *help = command ? subcommand_help(command) : NULL;
    if (help) {
        char *examples = strstr(help, EXAMPLES_HEADING);
        if (examples)
            *examples = '\0';
        offer_from_help(&s, help, words, count);
    }
    free(help);
    return 0;
}

int cli_completion(int argc, char **argv) {
    const char *word = argc > 1 ? argv[1] : "";
    if (strcmp(word, "--suggest") == 0)
        return suggest(argv + 2, argc - 2);
    const char *text = strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0 ? HELP : NULL;
    for (size_t i = 0; argc == 2 && i < JF_COUNT_OF(SCRIPTS); i++)
        if (strcmp(word, SCRIPTS[i].shell) == 0)
            text = SCRIPTS[i].text;
    return text ? cli_print(text)
                : cli_fail(EXIT_FAILED, "completion takes one shell: bash, zsh or fish");
}
