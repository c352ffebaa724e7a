#include "cli/screen.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

bool screen_is_capable(int descriptor) {
    const char *kind = getenv("TERM");
    return isatty(descriptor) && !(kind && strcmp(kind, "dumb") == 0);
}

int screen_width(int descriptor) {
    const char *given = getenv("COLUMNS");
    char *end;
    const long columns = strtol(given ? given : "", &end, 10);
    if (!*end && 0 < columns && columns <= INT_MAX)
        return (int)columns;
    struct winsize size = {0};
    ioctl(descriptor, TIOCGWINSZ, &size);
    return size.ws_col;
}

void screen_fit(int descriptor, jf_format_options *format) {
    const char *no_colour = getenv("NO_COLOR");
    format->width = screen_width(descriptor);
    format->colour = screen_is_capable(descriptor) && !(no_colour && *no_colour);
}
