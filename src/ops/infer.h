/* Checks and shape rules that many operators share. */
#ifndef JF_OPS_INFER_H
#define JF_OPS_INFER_H

#include <inttypes.h>

#include "ops/op.h"

typedef struct {
    const int64_t *items; /* NULL if the list was not given, which differs from an empty one. */
    size_t count;
} jf_integers;

jf_integers jf_attribute_integers(const jf_step *step, const char *name);

/* A list from one of the step's shape_inputs, or else from the attribute of older opsets. */
jf_status jf_step_integers(const jf_step *step, size_t input, const char *attribute,
                           jf_integers *list, jf_error *err);

/* Makes a negative axis count from the end, and checks that it is below rank. */
jf_status jf_resolve_axis(int64_t axis, int rank, int *resolved, jf_error *err);

/* The same for a list without repeats, as a bit for each axis. */
jf_status jf_resolve_axes(jf_integers axes, int rank, unsigned *bits, jf_error *err);

static inline bool jf_has_axis(unsigned axes, int axis) {
    return axes >> axis & 1;
}

/* The bits of the axes from first to the last. */
static inline unsigned jf_axes_from(int first, int rank) {
    return (1U << rank) - (1U << first);
}

/* A shape seen as three axes, of which the middle one is a run of neighbouring axes. */
typedef struct {
    size_t outer, length, inner;
} jf_axis_split;
jf_axis_split jf_split_at(const jf_shape *shape, unsigned axes);

/* Widens shape so that other broadcasts to it, by NumPy's rules. */
jf_status jf_broadcast(jf_shape *shape, const jf_shape *other, jf_error *err);

bool jf_broadcasts_to(const jf_shape *from, const jf_shape *to);

/* Whether a value that broadcasts to shape has all of those axes, and is 1 along the others. */
bool jf_spans_axes(const jf_value *value, const jf_shape *shape, unsigned axes);

/* Every input from first on that is present must be float32, or of the type of inputs[first]. */
jf_status jf_require_float32(const jf_step *step, jf_error *err);
jf_status jf_require_same_type(const jf_step *step, size_t first, jf_error *err);

/* Gives output 0 the type of input 0, and this shape. */
jf_status jf_set_output(jf_step *step, const jf_shape *shape);

#endif
