/* Starting the measured program, and standing in for it until it ends. */
#ifndef JF_CLI_JOB_H
#define JF_CLI_JOB_H

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

typedef struct {
    pid_t id;
    int socket;
} witness;

typedef struct {
    sigset_t original_mask;
    bool children_were_ignored;
    bool has_own_group; /* Set it before a start, for signals to reach the job's children too. */
    pid_t id;           /* 0 while none is running. */
    witness in_group, outside;
    int stop_signal; /* The latest that asked a job to stop, or 0. */
} job;

/* Call it before any thread is started. It overwrites, in a helper process only, the arguments that
 * main received. */
void job_prepare(job *j, char **main_arguments);

/* Starts the command with one more "NAME=VALUE" in its environment. Returns 0,
 * or the errno with which it failed. */
int job_start(job *j, char *const *command, const char *setting);

/* Passes signals on until the job ends, and returns its wait status. */
int job_wait(job *j);

/* The same, but returns false after the wait or a signal. It needs no job to be running. */
bool job_poll(job *j, int64_t wait_ns, int *wait_status);

void job_signal(const job *j, int number);

void job_release(job *j);

/* Gives the job's exit status, or dies of the signal that the job died of. */
int job_exit_like(int wait_status);

#endif
