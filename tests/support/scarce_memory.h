/* Failing each allocation in turn. Link the test to the target scarce_memory. */
#ifndef JF_TESTS_SCARCE_MEMORY_H
#define JF_TESTS_SCARCE_MEMORY_H

#include <stddef.h>

#include "jouleflow/status.h"

/* It frees what it made, and checks its result whenever it returns JF_OK. */
typedef jf_status memory_attempt(void *context, jf_error *err);

/* Runs the attempt once for each allocation that it makes, with that one failing; then again,
 * with all from that one on failing. The allocations of SQLite and Jansson count too. An attempt
 * may get by, or fail with a message that names memory. LeakSanitizer reports what is left behind.
 * Returns the count of allocations. */
size_t fail_each_allocation(memory_attempt *attempt, void *context);

/* The same for one in each step, where an attempt makes thousands. */
size_t fail_some_allocations(memory_attempt *attempt, void *context, size_t step);

#endif
