#include "cli/format_help.h"

#include <stdio.h>
#include <string.h>

format_help help_with_formats(const char *before, jf_format_subject subject, int column,
                              const char *after) {
    static const char OPTION[] = "  --format ", GAP[] = "  ";
    format_help help;
    const char *const end = help.text + sizeof help.text;
    snprintf(help.text, sizeof help.text, "%s", before);
    char *next = strchr(help.text, '\0');
    const jf_format_info *format;
    for (size_t i = 0; (format = jf_format_get(subject, i)); i++, next = strchr(next, '\0'))
        snprintf(next, (size_t)(end - next), "%s%-*s%s%s\n", OPTION,
                 column - (int)(strlen(OPTION) + strlen(GAP)), format->name, GAP, format->summary);
    snprintf(next, (size_t)(end - next), "%s", after);
    return help;
}
