#ifndef JF_BASE_DOTTED_NAME_H
#define JF_BASE_DOTTED_NAME_H

#include <stdbool.h>
#include <string.h>

/* FECoM's names end in brackets, and ours do not. */
static inline size_t jf_length_before_brackets(const char *name) {
    const size_t length = strlen(name);
    return length > 2 && strcmp(name + length - 2, "()") == 0 ? length - 2 : length;
}

/* "keras.Model.fit" is chosen by itself, by "Model.fit" and by "fit". */
static inline bool jf_name_is_chosen(const char *name, const char *choice) {
    const size_t length = jf_length_before_brackets(name),
                 choice_length = jf_length_before_brackets(choice);
    return length >= choice_length &&
           memcmp(name + length - choice_length, choice, choice_length) == 0 &&
           (length == choice_length || name[length - choice_length - 1] == '.');
}

#endif
