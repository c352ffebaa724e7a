/* The points of a sweep: every combination of its parameters' values. */
#ifndef JF_CLI_GRID_H
#define JF_CLI_GRID_H

#include <stddef.h>

#include "jouleflow/status.h"

enum { GRID_MOST_AXES = 16, GRID_MOST_POINTS = 10000 };

typedef struct {
    char *name; /* Its values lie in the same memory. */
    char **values;
    size_t value_count;
} grid_axis;

/* With no axes, it has one point. */
typedef struct {
    grid_axis axes[GRID_MOST_AXES];
    size_t axis_count, point_count;
} grid;

/* Each text is "NAME=VALUE,VALUE...", and some word must hold "{NAME}". Free the grid even if this
 * fails. */
jf_status grid_parse(const char *const *texts, size_t count, char *const *words, grid *g,
                     jf_error *err);

/* A point's values as "name=value", joined by the separator. Free it; NULL with no memory. */
char *grid_describe(const grid *g, size_t point, const char *separator);

/* The word with each "{NAME}" filled in. Free it; NULL with no memory. */
char *grid_fill_word(const grid *g, size_t point, const char *word);

/* The words with each "{NAME}" filled in, and room for one more before them. NULL with no memory.
 */
char **grid_fill(const grid *g, size_t point, char *const *words);
void grid_free_words(char **words);

void grid_free(grid *g);

#endif
