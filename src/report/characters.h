/* Reading a name one character at a time, for the formats that must spell some of them out. */
#ifndef JF_REPORT_CHARACTERS_H
#define JF_REPORT_CHARACTERS_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

typedef struct {
    int32_t code; /* U+FFFD for a byte that is not valid UTF-8. */
    /* It shows nothing itself, but could drive a terminal, end a line or reorder the text. */
    bool is_control;
} jf_character;

/* Takes the next character off a text that is not empty. */
jf_character jf_take_character(const char **text);

/* As itself; or if it is a control, as its code: "<U+001B>". */
void jf_put_character(jf_character character, FILE *out);

/* The last characters of a text, since names differ most at the end. */
const char *jf_last_characters(const char *text, size_t most);

#endif
