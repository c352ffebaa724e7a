/* A stand-in for libamd_smi.so.26, with one socket for each processor. */
#ifndef JF_TESTS_AMD_SMI_STAND_IN_H
#define JF_TESTS_AMD_SMI_STAND_IN_H

#include <stdint.h>

typedef struct {
    const char *name; /* NULL past the last. */
    uint64_t bdf_id, energy_count;
    unsigned status; /* Of every reading. */
} stand_in_processor;

typedef struct {
    unsigned init_status;
    stand_in_processor processors[8];
} stand_in_machine;

extern stand_in_machine stand_in;

#endif
