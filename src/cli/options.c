#include "cli/options.h"

#include <assert.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

/* What getopt gives for an option is its index, above every letter. */
enum { MOST_OPTIONS = 30, FIRST_INDEX = 256 };

static bool take(const cli_option *option, const char *value) {
    jf_line name = "";
    jf_line_append(name, "--%s", option->name);
    if (option->take)
        return option->take(value, option->context);
    if (option->duration_s)
        return cli_parse_duration(name, value, option->duration_s);
    if (option->number)
        return cli_parse_number(name, value, option->least, option->most, option->number);
    long count;
    if (option->count && !cli_parse_count(name, value, INT_MAX, &count))
        return false;
    if (option->count)
        *option->count = (int)count;
    else if (option->flag)
        *option->flag = true;
    else if (option->text)
        *option->text = value;
    else
        option->list.items[(*option->list.count)++] = value;
    return true;
}

int cli_parse_options(int argc, char **argv, const cli_option *options, const char *help) {
    struct option long_options[MOST_OPTIONS + 2] = {{"help", no_argument, NULL, 'h'}};
    int output = 0;
    for (int i = 0; options[i].name; i++) {
        assert(i < MOST_OPTIONS);
        long_options[i + 1] =
            (struct option){options[i].name, options[i].flag ? no_argument : required_argument,
                            NULL, FIRST_INDEX + i};
        if (strcmp(options[i].name, "output") == 0)
            output = FIRST_INDEX + i;
    }
    for (int found;
         (found = cli_next_option(argc, argv, output ? ":o:h" : ":h", long_options)) != -1;) {
        if (found == 'h')
            return cli_print(help);
        if (found == '?' || !take(&options[(found == 'o' ? output : found) - FIRST_INDEX], optarg))
            return EXIT_FAILED;
    }
    return GO_ON;
}

int cli_parse_only_options(int argc, char **argv, const cli_option *options, const char *help) {
    const int parsed = cli_parse_options(argc, argv, options, help);
    return parsed == GO_ON && optind < argc
               ? cli_fail(EXIT_FAILED, "%s takes no argument, but got \"%s\"", argv[0],
                          argv[optind])
               : parsed;
}
