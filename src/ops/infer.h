/* Checks and shape rules that many operators share. */
#ifndef JF_OPS_INFER_H
#define JF_OPS_INFER_H

#include <inttypes.h>

#include "ops/numbers.h"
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

/* Where a lane starts: one of the outer × inner runs along the middle axis, in steps of inner. */
static inline size_t jf_lane_start(jf_axis_split split, size_t lane) {
    return lane / split.inner * split.length * split.inner + lane % split.inner;
}

/* Widens shape so that other broadcasts to it, by NumPy's rules. */
jf_status jf_broadcast(jf_shape *shape, const jf_shape *other, jf_error *err);

bool jf_broadcasts_to(const jf_shape *from, const jf_shape *to);

/* Whether a value that broadcasts to shape has all of those axes, and is 1 along the others. */
bool jf_spans_axes(const jf_value *value, const jf_shape *shape, unsigned axes);

/* Every input from first on that is present must be float32, or of the type of inputs[first]. */
jf_status jf_require_float32(const jf_step *step, jf_error *err);
jf_status jf_require_same_type(const jf_step *step, size_t first, jf_error *err);

/* Each of these inputs that is present must be of a floating-point type. */
jf_status jf_require_floats(const jf_step *step, unsigned inputs, jf_error *err);

/* If the input is present, it must have this shape. */
jf_status jf_require_shape(const jf_step *step, size_t input, jf_shape shape, jf_error *err);

/* The kinds are letters of jf_type_kind(), and the name says in a message what they are. */
jf_status jf_require_kinds(const jf_value *value, const char *kinds, const char *name,
                           jf_error *err);

/* Which of the choices a text attribute is. They end with NULL, and the first is the default. */
jf_status jf_node_choice(const jf_node *node, const char *name, const char *const *choices,
                         int *choice, jf_error *err);

/* One of the step's shape_inputs that holds a single number. */
jf_status jf_step_integer(const jf_step *step, size_t input, const char *name, int64_t *integer,
                          jf_error *err);

/* Resolves an axis of input 0, and makes it step->axes. */
jf_status jf_set_axis(jf_step *step, int64_t given, int *axis, jf_error *err);

/* Indices are int32 or int64. */
jf_status jf_require_indices(const jf_value *indices, jf_error *err);

static inline int64_t jf_index_at(const jf_value *indices, size_t i) {
    return indices->type == JF_INT64 ? ((const int64_t *)indices->data)[i]
                                     : ((const int32_t *)indices->data)[i];
}

/* Checks that each index is within its dimension, from either end. They take the dims in turn. */
jf_status jf_check_indices(const jf_value *indices, const int64_t *dims, size_t dim_count,
                           jf_error *err);

/* A checked index, counted from the start. */
static inline size_t jf_place_at(const jf_value *indices, size_t i, size_t dim) {
    const int64_t index = jf_index_at(indices, i);
    return (size_t)index + (index < 0 ? dim : 0);
}

/* An element of a value of a signed integer type. */
static inline int64_t jf_integer_at(const jf_value *value, size_t index) {
    jf_number number;
    jf_numbers_load(value->type, value->data, (ptrdiff_t)index, 1, 1, &number);
    return number.integer;
}

static inline int64_t jf_last_dim(const jf_value *value) {
    return value->shape.rank ? value->shape.dims[value->shape.rank - 1] : 1;
}

/* NULL if it is absent. Unlike step->inputs, it takes any index. */
static inline jf_value *jf_optional_input(const jf_step *step, size_t index) {
    return index < step->input_count ? step->inputs[index] : NULL;
}

static inline void *jf_optional_data(const jf_step *step, size_t index) {
    const jf_value *input = jf_optional_input(step, index);
    return input ? input->data : NULL;
}

/* NULL unless the node asks for it. */
static inline jf_value *jf_optional_output(const jf_step *step, size_t index) {
    return index < step->output_count && step->node->outputs[index] != JF_NO_EDGE
               ? step->outputs[index]
               : NULL;
}

/* Describes an output, if there is a place for it. One that the node leaves out is made empty. */
void jf_set_optional_output(jf_step *step, size_t index, jf_type type, jf_shape shape);

/* Gives output 0 the type of input 0, and this shape. */
jf_status jf_set_output(jf_step *step, const jf_shape *shape);

#endif
