/* Loading a GPU maker's library, and calling it without harm to the program that we are part of. */
#ifndef JF_SENSOR_VENDOR_H
#define JF_SENSOR_VENDOR_H

#include "sensor/sensors.h"

typedef enum { JF_OPTIONAL, JF_REQUIRED } jf_symbol_need;

typedef struct {
    const char *name;
    void *pointer; /* To the function pointer, which stays NULL if the symbol is missing. */
    jf_symbol_need need;
} jf_symbol;

/* A list of X(need, result, name, parameters...) gives the members of a struct with the first, and
 * with the second the jf_symbol entries for such a struct at `api`. */
#define JF_SYMBOL_MEMBER(need, result, name, ...)                                                  \
    result (*name)(__VA_ARGS__); /* NOLINT(bugprone-macro-parentheses): a declaration */
#define JF_SYMBOL_ENTRY(need, result, name, ...) {#name, &api->name, need},

/* Fills the pointers from an open library. Returns NULL, or a required name that it lacks. */
const char *jf_vendor_bind(void *library, const jf_symbol *symbols, size_t symbol_count);

/* Returns NULL, or why the library cannot be used. It stays loaded, as it may have threads. */
const char *jf_vendor_load(jf_sensors *sensors, const char *library, const jf_symbol *symbols,
                           size_t symbol_count);

/* Every use of such a library goes through one of the two calls below. They make fork() wait, so
 * that no child begins with a lock of the library held by a thread that it does not have. */

/* Threads that the library starts meanwhile take none of the program's signals. */
void jf_vendor_run(void (*work)(void *state), void *state);

/* Adds a probe whose read function calls the library. */
void jf_vendor_add(jf_sensors *sensors, jf_probe probe);

#endif
