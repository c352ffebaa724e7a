/* The energy of calls that ran alone, between a wait for a steady machine and a watch of the tail.
 */
#ifndef JF_ANALYSIS_ISOLATION_H
#define JF_ANALYSIS_ISOLATION_H

/* The spans that end just as an isolated call begins, and begin just as it ends. */
#define JF_SETTLING_NAME "(settling)"
#define JF_TAIL_NAME "(tail)"

#endif
