#ifndef JF_BASE_DOTTED_NAME_H
#define JF_BASE_DOTTED_NAME_H

#include <stdbool.h>
#include <string.h>

/* "keras.Model.fit" is chosen by itself, by "Model.fit" and by "fit". */
static inline bool jf_name_is_chosen(const char *name, const char *choice) {
    const size_t length = strlen(name), choice_length = strlen(choice);
    return length >= choice_length && strcmp(name + length - choice_length, choice) == 0 &&
           (length == choice_length || name[length - choice_length - 1] == '.');
}

#endif
