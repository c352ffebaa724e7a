#include "support/scarce_memory.h"

#include <errno.h>
#include <jansson.h>
#include <sqlite3.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/mman.h>

#include "support/test.h"

static atomic_size_t made, first_failing = SIZE_MAX, last_failing;

static bool is_refused(void) {
    const size_t position = made++;
    if (position < first_failing || position > last_failing)
        return false;
    errno = ENOMEM;
    return true;
}

/* The linker's --wrap sends calls of NAME here. */
// NOLINTBEGIN(bugprone-reserved-identifier,bugprone-macro-parentheses)
#define WRAP(type, name, parameters, arguments, failure)                                           \
    type __real_##name parameters;                                                                 \
    type __wrap_##name parameters;                                                                 \
    type __wrap_##name parameters {                                                                \
        return is_refused() ? failure : __real_##name arguments;                                   \
    }

WRAP(void *, malloc, (size_t bytes), (bytes), NULL)
WRAP(void *, calloc, (size_t count, size_t bytes), (count, bytes), NULL)
WRAP(void *, realloc, (void *old, size_t bytes), (old, bytes), NULL)
WRAP(void *, reallocarray, (void *old, size_t count, size_t bytes), (old, count, bytes), NULL)
WRAP(int, posix_memalign, (void **out, size_t alignment, size_t bytes), (out, alignment, bytes),
     ENOMEM)
WRAP(char *, strdup, (const char *text), (text), NULL)
WRAP(int, vasprintf, (char **out, const char *format, va_list values), (out, format, values), -1)
WRAP(FILE *, open_memstream, (char **text, size_t *size), (text, size), NULL)
WRAP(void *, mmap, (void *at, size_t bytes, int access, int flags, int file, off_t offset),
     (at, bytes, access, flags, file, offset), MAP_FAILED)

int __wrap_asprintf(char **out, const char *format, ...);
int __wrap_asprintf(char **out, const char *format, ...) {
    va_list values;
    va_start(values, format);
    const int length = __wrap_vasprintf(out, format, values);
    va_end(values);
    return length;
}
// NOLINTEND(bugprone-reserved-identifier,bugprone-macro-parentheses)

static sqlite3_mem_methods sqlite_methods;

static void *sqlite_allocate(int bytes) {
    return is_refused() ? NULL : sqlite_methods.xMalloc(bytes);
}

static void *sqlite_resize(void *old, int bytes) {
    return is_refused() ? NULL : sqlite_methods.xRealloc(old, bytes);
}

static atomic_bool jansson_lacks_memory;

/* Jansson 2.14 overlooks a failure to lengthen a token, and reads past its buffer if the next
 * allocation succeeds. So its first refusal in an attempt lasts. */
static void *jansson_allocate(size_t bytes) {
    void *memory = jansson_lacks_memory ? NULL : malloc(bytes);
    if (!memory) {
        jansson_lacks_memory = true;
        errno = ENOMEM;
    }
    return memory;
}

/* SQLite takes an allocator only before its first use. */
__attribute__((constructor)) static void include_libraries(void) {
    json_set_alloc_funcs(jansson_allocate, free);
    sqlite3_config(SQLITE_CONFIG_GETMALLOC, &sqlite_methods);
    sqlite3_mem_methods scarce = sqlite_methods;
    scarce.xMalloc = sqlite_allocate;
    scarce.xRealloc = sqlite_resize;
    sqlite3_config(SQLITE_CONFIG_MALLOC, &scarce);
}

/* Returns whether the attempt came as far as the first failing allocation. */
static bool attempt_without(memory_attempt *attempt, void *context, size_t first, size_t last) {
    jf_error err = {0};
    made = 0;
    last_failing = last;
    first_failing = first;
    const jf_status status = attempt(context, &err);
    first_failing = SIZE_MAX;
    jansson_lacks_memory = false;
    const bool was_refused = made > first;
    require(status == JF_OK || (was_refused && strcasestr(err.message, "memory")),
            "without allocation %zu%s: status %d, \"%s\"", first,
            last > first ? " and the rest" : "", status, err.message);
    return was_refused;
}

size_t fail_some_allocations(memory_attempt *attempt, void *context, size_t step) {
    size_t count = 0;
    for (; attempt_without(attempt, context, count, count); count += step)
        attempt_without(attempt, context, count, SIZE_MAX);
    require(count > 0, "the attempt allocates nothing");
    return count;
}

size_t fail_each_allocation(memory_attempt *attempt, void *context) {
    return fail_some_allocations(attempt, context, 1);
}
