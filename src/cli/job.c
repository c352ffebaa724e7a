/* A signal for the whole process group, as from a terminal or a scheduler, reaches the job by
 * itself. One for our process alone must be passed on. Nothing in a signal says which it was, so a
 * witness process sits in the group: if it got the signal too, so did the job. A second, in a group
 * of its own, gets only what is sent to every process in turn, as Slurm does. */
#include "cli/job.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/size.h"
#include "cli/progress.h"

static const int passed_on[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM};

/* A sender that goes through the processes one by one gets this long to reach the witness. */
static const int64_t WITNESS_WAIT_NS = 300 * JF_NS_PER_MS;

typedef struct {
    int64_t number, until_ns;
} question;

static sigset_t awaited_signals(void) {
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGCHLD);
    for (size_t i = 0; i < JF_COUNT_OF(passed_on); i++)
        sigaddset(&set, passed_on[i]);
    return set;
}

static _Noreturn void bear_witness(int socket, char **main_arguments) {
    /* Under our name, `pkill jouleflow` would look like a signal to the whole group. */
    prctl(PR_SET_NAME, "signal-witness");
    for (char **argument = main_arguments; *argument; argument++)
        memset(*argument, 0, strlen(*argument));
    for (question asked; read(socket, &asked, sizeof asked) == sizeof asked;) {
        sigset_t set;
        sigemptyset(&set);
        sigaddset(&set, (int)asked.number);
        const struct timespec wait = jf_ns_timespec(JF_MAX(asked.until_ns - jf_now_ns(), 0));
        const bool got_it = sigtimedwait(&set, NULL, &wait) == asked.number;
        send(socket, &got_it, sizeof got_it, MSG_NOSIGNAL);
    }
    _exit(0);
}

static witness start_witness(char **main_arguments) {
    int sockets[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets) != 0)
        return (witness){-1, -1};
    const pid_t id = fork();
    if (id == 0) {
        close(sockets[0]);
        bear_witness(sockets[1], main_arguments);
    }
    close(sockets[1]);
    return (witness){id, sockets[0]};
}

void job_prepare(job *j, char **main_arguments) {
    *j = (job){0};
    j->children_were_ignored = signal(SIGCHLD, SIG_DFL) == SIG_IGN;
    /* A closed pipe or a file size limit should give us an error, and leave the job running. */
    sigset_t blocked = awaited_signals();
    sigaddset(&blocked, SIGPIPE);
    sigaddset(&blocked, SIGXFSZ);
    sigprocmask(SIG_BLOCK, &blocked, &j->original_mask);
    j->in_group = start_witness(main_arguments);
    j->outside = start_witness(main_arguments);
    if (j->outside.id > 0)
        setpgid(j->outside.id, j->outside.id);
}

static bool witness_got(witness w, int number, int64_t until_ns) {
    const question asked = {number, until_ns};
    bool got_it = false;
    return send(w.socket, &asked, sizeof asked, MSG_NOSIGNAL) > 0 &&
           recv(w.socket, &got_it, sizeof got_it, 0) > 0 && got_it;
}

int job_start(job *j, char *const *command, const char *setting) {
    /* Whatever came while we sampled the idle machine has missed the job, so it is handed over. */
    sigset_t early;
    sigpending(&early);
    int failure_pipe[2];
    if (pipe2(failure_pipe, O_CLOEXEC) != 0)
        return errno;
    j->id = fork();
    int failure = j->id < 0 ? errno : 0;
    if (j->id == 0) {
        if (j->has_own_group)
            setpgid(0, 0);
        for (size_t i = 0; i < JF_COUNT_OF(passed_on); i++)
            if (sigismember(&early, passed_on[i]))
                kill(getpid(), passed_on[i]);
        if (j->children_were_ignored)
            signal(SIGCHLD, SIG_IGN);
        sigprocmask(SIG_SETMASK, &j->original_mask, NULL);
        if (putenv((char *)setting) == 0)
            execvp(command[0], command);
        failure = errno;
        _exit(write(failure_pipe[1], &failure, sizeof failure) > 0 ? 127 : 126);
    }
    close(failure_pipe[1]);
    if (j->id > 0 && read(failure_pipe[0], &failure, sizeof failure) > 0)
        waitpid(j->id, NULL, 0);
    close(failure_pipe[0]);
    j->id = failure ? 0 : j->id;
    return failure;
}

void job_signal(const job *j, int number) {
    if (j->id > 0)
        kill(j->has_own_group && getpgid(j->id) == j->id ? -j->id : j->id, number);
}

static void pass_on(job *j, int number) {
    if (asks_to_stop(number))
        j->stop_signal = number;
    if (!j->id)
        return;
    const int64_t until_ns = jf_now_ns() + WITNESS_WAIT_NS;
    const bool reached_group = witness_got(j->in_group, number, until_ns);
    const bool has_left_group = getpgid(j->id) != getpgrp();
    const bool reached_all = witness_got(j->outside, number, has_left_group ? until_ns : 0);
    if (!reached_group || (has_left_group && !reached_all))
        job_signal(j, number);
    /* `timeout` signals us and then the group, which is one request and not two. */
    sigset_t same;
    sigemptyset(&same);
    sigaddset(&same, number);
    if (reached_group)
        sigtimedwait(&same, NULL, &(struct timespec){0});
}

static bool reap(job *j, int *wait_status) {
    const bool has_ended = j->id > 0 && waitpid(j->id, wait_status, WNOHANG) == j->id;
    j->id = has_ended ? 0 : j->id;
    return has_ended;
}

bool job_poll(job *j, int64_t wait_ns, int *wait_status) {
    if (reap(j, wait_status))
        return true;
    const sigset_t awaited = awaited_signals();
    const struct timespec wait = jf_ns_timespec(JF_MAX(wait_ns, 0));
    const int number = sigtimedwait(&awaited, NULL, &wait);
    if (number > 0 && number != SIGCHLD)
        pass_on(j, number);
    return reap(j, wait_status);
}

int job_wait(job *j) {
    int wait_status = 0;
    while (j->id && !job_poll(j, 3600 * JF_NS_PER_S, &wait_status))
        continue;
    return wait_status;
}

static void dismiss(witness w) {
    if (w.socket >= 0)
        close(w.socket);
    if (w.id > 0) {
        kill(w.id, SIGKILL);
        waitpid(w.id, NULL, 0);
    }
}

void job_release(job *j) {
    dismiss(j->outside);
    dismiss(j->in_group);
}

int job_exit_like(int wait_status) {
    if (!WIFSIGNALED(wait_status))
        return WEXITSTATUS(wait_status);
    /* The core dump that matters is the job's. */
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    prctl(PR_SET_DUMPABLE, 0);
    const int number = WTERMSIG(wait_status);
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, number);
    signal(number, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &set, NULL);
    raise(number);
    return 128 + number;
}
