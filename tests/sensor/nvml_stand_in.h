/* A stand-in for libnvidia-ml.so.1. Files in ./nvml, or for one card in ./nvml/INDEX, set how it
 * behaves. A file that is named after a function holds the status that it returns. */
#ifndef JF_TESTS_NVML_STAND_IN_H
#define JF_TESTS_NVML_STAND_IN_H

extern _Atomic int stand_in_session_count;
extern _Atomic int stand_in_power_reads_under_way;
extern _Atomic int stand_in_started_with_signals_blocked;

/* The file nvml/CARD/loads lists these. The card is busy during each, and draws its watts more. */
typedef struct {
    long long start_ns, end_ns;
    double watts;
} stand_in_load;

#endif
