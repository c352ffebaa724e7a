/* The names of an enumeration's values, which count from 0. */
#ifndef JF_BASE_NAMES_H
#define JF_BASE_NAMES_H

#include "base/line.h"
#include "base/size.h"

/* Defines PREFIX_name, which gives NULL past the last, and PREFIX_parse. */
#define JF_DEFINE_NAMES(prefix, what, ...)                                                         \
    static const char *const prefix##_names[] = {__VA_ARGS__};                                     \
    const char *prefix##_name(prefix value) {                                                      \
        return (size_t)value < JF_COUNT_OF(prefix##_names) ? prefix##_names[value] : NULL;         \
    }                                                                                              \
    /* NOLINTNEXTLINE(bugprone-macro-parentheses): a type */                                       \
    jf_status prefix##_parse(const char *name, prefix *value, jf_error *err) {                     \
        size_t index;                                                                              \
        JF_TRY(                                                                                    \
            jf_name_find(what, prefix##_names, JF_COUNT_OF(prefix##_names), name, &index, err));   \
        *value = (prefix)index;                                                                    \
        return JF_OK;                                                                              \
    }

/* The error lists the names that there are. */
static inline jf_status jf_name_find(const char *what, const char *const *names, size_t count,
                                     const char *name, size_t *index, jf_error *err) {
    jf_line known = "";
    for (*index = 0; *index < count; ++*index) {
        if (strcmp(name, names[*index]) == 0)
            return JF_OK;
        jf_line_append(known, "%s%s",
                       *index == 0          ? ""
                       : *index + 1 < count ? ", "
                                            : " or ",
                       names[*index]);
    }
    return jf_fail(err, JF_BAD_ARGUMENT, "the %s is \"%.200s\"; it can be %.200s", what, name,
                   known);
}

#endif
