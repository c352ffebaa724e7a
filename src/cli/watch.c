#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "cli/metrics_server.h"
#include "cli/options.h"
#include "cli/progress.h"
#include "cli/screen.h"
#include "jouleflow/live.h"

// clang-format off
static const char HELP[] =
    "Usage: jouleflow watch [FILE.jf | DIR] [OPTIONS]\n\n"
    "Shows the power of each sensor, and the costliest calls of your jobs that are running under\n"
    "`jouleflow run` or a Meter: of all, of the one that writes FILE.jf, or of those under DIR.\n"
    "Where the output is not a terminal, it prints plain lines.\n\n"
    "  --interval TIME           between updates (1s); from 200ms\n"
    "  --count N                 stop after N updates\n"
    "  --duration TIME           stop after this long: 30, 5m or 2h\n"
    "  --prometheus [HOST:]PORT  also serve the figures at /metrics; on 127.0.0.1 by default\n"
    "  --quiet                   only serve them\n"
    EXAMPLES_HEADING
    "  jouleflow watch\n"
    "  jouleflow watch train.jf --interval 5s --duration 1h > power.log\n"
    "  jouleflow watch --prometheus 9464 --quiet\n";
// clang-format on

#define ENTER_SCREEN "\033[?1049h\033[?25l"
#define LEAVE_SCREEN "\033[?25h\033[?1049l"

static const double SHORTEST_INTERVAL_S = 0.2;

/* The lines of a screen that are not calls, with a few sensors and one job. */
enum { OTHER_LINES = 10 };

typedef struct {
    const char *path, *address;
    double interval_s, duration_s;
    int count; /* 0 for no limit. */
    bool is_quiet, is_on_screen;
    jf_live *live;
    metrics_server *server;
} watcher;

static void send_to_screen(const char *escapes) {
    fputs(escapes, stdout);
    fflush(stdout);
}

static sigset_t suspend_signal(void) {
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGTSTP);
    return set;
}

/* Ctrl-Z waits until the shell has its screen back. */
static bool goes_on(void *context, const char *text, double elapsed_s, double limit_s) {
    (void)text, (void)elapsed_s, (void)limit_s;
    const watcher *w = context;
    const sigset_t suspend = suspend_signal();
    sigset_t pending;
    sigpending(&pending);
    if (sigismember(&pending, SIGTSTP)) {
        send_to_screen(w->is_on_screen ? LEAVE_SCREEN : "");
        pthread_sigmask(SIG_UNBLOCK, &suspend, NULL);
        pthread_sigmask(SIG_BLOCK, &suspend, NULL);
        send_to_screen(w->is_on_screen ? ENTER_SCREEN : "");
    }
    return !pending_stop_signal();
}

/* Each line is written over the old one, so that nothing flickers, and none may scroll. */
static jf_status draw(const watcher *w, jf_error *err) {
    struct winsize size = {0};
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    const int rows = size.ws_row ? size.ws_row : INT_MAX;
    jf_format_options format = {.size = sizeof format,
                                .most_rows = rows > OTHER_LINES ? (size_t)(rows - OTHER_LINES) : 1};
    screen_fit(STDOUT_FILENO, &format);
    char *text;
    JF_TRY(jf_live_format(w->live, &format, &text, err));
    fputs("\033[H", stdout);
    const char *line = text;
    for (int row = 1; *line && row < rows; row++) {
        const size_t length = strcspn(line, "\n");
        printf("\033[K%.*s\n", (int)length, line);
        line += length + (line[length] == '\n');
    }
    jf_text_free(text);
    return cli_write_output(NULL, "\033[J", err);
}

static jf_status print(const watcher *w, const char *name, jf_error *err) {
    jf_format_options format = {.size = sizeof format, .format = name};
    screen_fit(STDOUT_FILENO, &format);
    char *text;
    JF_TRY(jf_live_format(w->live, &format, &text, err));
    const jf_status status = cli_write_output(NULL, text, err);
    jf_text_free(text);
    return status;
}

static jf_status show(const watcher *w, jf_error *err) {
    if (w->server) {
        char *text;
        JF_TRY(jf_live_format(
            w->live,
            &(jf_format_options){.size = sizeof(jf_format_options), .format = "prometheus"}, &text,
            err));
        metrics_server_publish(w->server, text);
    }
    return w->is_quiet ? JF_OK : w->is_on_screen ? draw(w, err) : print(w, "lines", err);
}

static jf_status keep_showing(const watcher *w, jf_error *err) {
    const int64_t began_ns = jf_now_ns();
    double due_s = 0;
    for (int64_t done = 0; (!w->count || done < w->count) && due_s < w->duration_s; done++) {
        const double now_s = jf_seconds(jf_now_ns() - began_ns);
        /* After a suspension, go on from now rather than catch up in a burst. */
        due_s = fmin(fmax(due_s + w->interval_s, now_s + w->interval_s / 2), w->duration_s);
        if (w->duration_s - due_s < SHORTEST_INTERVAL_S / 2)
            due_s = w->duration_s;
        JF_TRY(jf_live_update(w->live, fmax(due_s - now_s, 0), err));
        JF_TRY(show(w, err));
    }
    return JF_OK;
}

static jf_status watch(watcher *w, jf_error *err) {
    const jf_live_options options = {sizeof options, w->path, goes_on, w};
    JF_TRY(jf_live_open(&options, &w->live, err));
    if (w->address)
        JF_TRY(metrics_server_start(w->address, &w->server, err));
    w->is_on_screen = !w->is_quiet && screen_is_capable(STDOUT_FILENO);
    if (!w->is_on_screen)
        return keep_showing(w, err);
    send_to_screen(ENTER_SCREEN "\033[HReading the sensors...");
    const jf_status status = keep_showing(w, err);
    send_to_screen(LEAVE_SCREEN);
    /* What was asked for a set time should outlast the screen. */
    return status == JF_OK ? print(w, "table", err) : status;
}

static int parse(int argc, char **argv, watcher *w) {
    const cli_option options[] = {
        {"interval", .duration_s = &w->interval_s},
        {"count", .count = &w->count},
        {"duration", .duration_s = &w->duration_s},
        {"prometheus", .text = &w->address},
        {"quiet", .flag = &w->is_quiet},
        {0},
    };
    const int parsed = cli_parse_options(argc, argv, options, HELP);
    if (parsed != GO_ON)
        return parsed;
    if (w->interval_s < SHORTEST_INTERVAL_S)
        return cli_fail(EXIT_FAILED, "--interval must be %g s or more", SHORTEST_INTERVAL_S);
    if (w->is_quiet && !w->address)
        return cli_fail(EXIT_FAILED, "--quiet is for --prometheus only");
    if (argc - optind > 1)
        return cli_fail(EXIT_FAILED, "watch takes one recording or folder, but got %d",
                        argc - optind);
    w->path = argv[optind];
    return GO_ON;
}

int cli_watch(int argc, char **argv) {
    watcher w = {.interval_s = 1, .duration_s = INFINITY};
    const int exit_status = parse(argc, argv, &w);
    if (exit_status != GO_ON)
        return exit_status;
    progress stop_signals;
    progress_begin(&stop_signals);
    const sigset_t suspend = suspend_signal();
    pthread_sigmask(SIG_BLOCK, &suspend, NULL);
    jf_error err;
    const jf_status status = watch(&w, &err);
    metrics_server_stop(w.server);
    jf_live_free(w.live);
    progress_end(&stop_signals);
    return cli_exit_status(status, &err);
}
