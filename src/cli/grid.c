#include "cli/grid.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"

static bool starts_with_placeholder(const char *text, const char *name) {
    const size_t length = strlen(name);
    return *text == '{' && strncmp(text + 1, name, length) == 0 && text[length + 1] == '}';
}

static bool is_used(const char *name, char *const *words) {
    for (; *words; words++)
        for (const char *at = *words; *at; at++)
            if (starts_with_placeholder(at, name))
                return true;
    return false;
}

static char *trimmed(char *text) {
    text += strspn(text, " ");
    for (size_t length = strlen(text); length > 0 && text[length - 1] == ' ';)
        text[--length] = '\0';
    return text;
}

static jf_status parse_axis(const char *text, size_t most_values, grid_axis *axis, jf_error *err) {
    char *rest = axis->name = strdup(text + strspn(text, " "));
    axis->values = calloc(strlen(text) + 1, sizeof *axis->values);
    if (!axis->name || !axis->values)
        return jf_fail_memory(err);
    strsep(&rest, "=");
    if (!rest || !*trimmed(axis->name) || strpbrk(axis->name, "{}") || strchr(text, '\n'))
        return jf_fail(err, JF_BAD_ARGUMENT, "--param takes NAME=VALUE,VALUE..., not \"%s\"", text);
    for (axis->value_count = 0; rest;) {
        char *value = trimmed(strsep(&rest, ","));
        if (!*value)
            return jf_fail(err, JF_BAD_ARGUMENT, "--param %s has an empty value", axis->name);
        if (axis->value_count == most_values)
            return jf_fail(err, JF_BAD_ARGUMENT, "a sweep can have up to %d points",
                           GRID_MOST_POINTS);
        for (size_t i = 0; i < axis->value_count; i++)
            if (strcmp(axis->values[i], value) == 0)
                return jf_fail(err, JF_BAD_ARGUMENT,
                               "--param %s has the value %s twice; --repeat repeats runs",
                               axis->name, value);
        axis->values[axis->value_count++] = value;
    }
    return JF_OK;
}

jf_status grid_parse(const char *const *texts, size_t count, char *const *words, grid *g,
                     jf_error *err) {
    *g = (grid){.point_count = 1};
    if (count == 0)
        return jf_fail(err, JF_BAD_ARGUMENT, "sweep needs a --param, such as --param n=1000,2000");
    if (count > GRID_MOST_AXES)
        return jf_fail(err, JF_BAD_ARGUMENT, "a sweep can have up to %d parameters",
                       GRID_MOST_AXES);
    for (size_t i = 0; i < count; i++) {
        grid_axis *axis = &g->axes[g->axis_count++];
        JF_TRY(parse_axis(texts[i], GRID_MOST_POINTS / g->point_count, axis, err));
        for (size_t earlier = 0; earlier < i; earlier++)
            if (strcmp(g->axes[earlier].name, axis->name) == 0)
                return jf_fail(err, JF_BAD_ARGUMENT, "--param %s is given twice", axis->name);
        if (!is_used(axis->name, words))
            return jf_fail(err, JF_BAD_ARGUMENT,
                           "the command has no {%s}, so --param %s would change nothing",
                           axis->name, axis->name);
        g->point_count *= axis->value_count;
    }
    return JF_OK;
}

static const char *value_at(const grid *g, size_t point, size_t axis) {
    for (size_t i = g->axis_count - 1; i > axis; i--)
        point /= g->axes[i].value_count;
    return g->axes[axis].values[point % g->axes[axis].value_count];
}

/* Closes a stream from open_memstream, and gives its text. */
static char *finish_text(FILE *out, char **text) {
    if (out && fclose(out) == 0)
        return *text;
    free(*text);
    return NULL;
}

char *grid_describe(const grid *g, size_t point, const char *separator) {
    char *text = NULL;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    for (size_t i = 0; out && i < g->axis_count; i++)
        fprintf(out, "%s%s=%s", i ? separator : "", g->axes[i].name, value_at(g, point, i));
    return finish_text(out, &text);
}

char *grid_fill_word(const grid *g, size_t point, const char *word) {
    char *text = NULL;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    while (out && *word) {
        size_t axis = 0;
        while (axis < g->axis_count && !starts_with_placeholder(word, g->axes[axis].name))
            axis++;
        if (axis == g->axis_count) {
            fputc(*word++, out);
        } else {
            fputs(value_at(g, point, axis), out);
            word += strlen(g->axes[axis].name) + 2;
        }
    }
    return finish_text(out, &text);
}

char **grid_fill(const grid *g, size_t point, char *const *words) {
    size_t count = 0;
    while (words[count])
        count++;
    char **room = calloc(count + 2, sizeof *room);
    if (!room)
        return NULL;
    for (size_t i = 0; i < count; i++) {
        room[i + 1] = grid_fill_word(g, point, words[i]);
        if (!room[i + 1]) {
            grid_free_words(room + 1);
            return NULL;
        }
    }
    return room + 1;
}

void grid_free_words(char **words) {
    for (char **word = words; word && *word; word++)
        free(*word);
    free(words ? words - 1 : NULL);
}

void grid_free(grid *g) {
    for (size_t i = 0; i < g->axis_count; i++) {
        free(g->axes[i].name);
        free(g->axes[i].values);
    }
}
