#include "ops/walk.h"

#include <string.h>

typedef struct {
    int rank;
    size_t dims[JF_MAX_RANK];
    ptrdiff_t steps[JF_MAX_RANK][JF_WALK_OPERANDS];
    jf_run_visitor *visit;
    void *context;
} walk;

jf_strides jf_dense_strides(const jf_shape *shape, int rank) {
    jf_strides strides = {0};
    ptrdiff_t stride = 1;
    for (int axis = shape->rank - 1; axis >= 0; axis--) {
        strides.of[axis + rank - shape->rank] = shape->dims[axis] == 1 ? 0 : stride;
        stride *= shape->dims[axis];
    }
    return strides;
}

/* Axes are added innermost first. One that continues the last in every operand just extends it. */
static void add_axis(walk *w, size_t dim, const jf_strides *strides, int axis) {
    bool continues = w->rank > 0;
    for (int i = 0; i < JF_WALK_OPERANDS; i++) {
        w->steps[w->rank][i] = strides[i].of[axis];
        continues = continues && strides[i].of[axis] ==
                                     w->steps[w->rank - 1][i] * (ptrdiff_t)w->dims[w->rank - 1];
    }
    if (continues)
        w->dims[w->rank - 1] *= dim;
    else
        w->dims[w->rank++] = dim;
}

static void move_along(const walk *w, int axis, ptrdiff_t distance, ptrdiff_t *offsets) {
    for (int i = 0; i < JF_WALK_OPERANDS; i++)
        offsets[i] += distance * w->steps[axis][i];
}

static void walk_range(void *context, size_t begin, size_t end, int thread) {
    (void)thread;
    const walk *w = context;
    size_t position[JF_MAX_RANK] = {0}, rest = begin;
    ptrdiff_t offsets[JF_WALK_OPERANDS] = {0};
    for (int axis = 0; axis < w->rank; rest /= w->dims[axis++]) {
        position[axis] = rest % w->dims[axis];
        move_along(w, axis, (ptrdiff_t)position[axis], offsets);
    }
    while (begin < end) {
        const size_t length = JF_MIN(w->dims[0] - position[0], end - begin);
        w->visit(w->context, offsets, w->steps[0], length);
        begin += length;
        for (int axis = 0; axis < w->rank; axis++) {
            if (axis > 0 && position[axis] + 1 < w->dims[axis]) {
                position[axis]++;
                move_along(w, axis, 1, offsets);
                break;
            }
            move_along(w, axis, -(ptrdiff_t)position[axis], offsets);
            position[axis] = 0;
        }
    }
}

static walk simplify(const jf_shape *shape, const jf_strides *strides) {
    walk w = {.dims = {1}};
    for (int axis = shape->rank - 1; axis >= 0; axis--)
        if (shape->dims[axis] != 1)
            add_axis(&w, (size_t)shape->dims[axis], strides, axis);
    return w;
}

void jf_walk(jf_pool *pool, const jf_shape *shape, const jf_strides strides[JF_WALK_OPERANDS],
             jf_run_visitor *visit, void *context) {
    walk w = simplify(shape, strides);
    w.visit = visit;
    w.context = context;
    jf_parallel_for(pool, jf_shape_count(shape), JF_ELEMENTS_PER_PIECE, walk_range, &w);
}

enum { FROM, TO };

/* A copy whose innermost axis is taken out of the walk, to be done for a whole run at once. */
typedef struct {
    const char *from;
    char *to;
    size_t width, inner_count;
    ptrdiff_t inner_steps[2];
} copy_job;

static inline __attribute__((always_inline)) void copy_elements(ptrdiff_t width, const char *from,
                                                                ptrdiff_t from_step, char *to,
                                                                ptrdiff_t to_step,
                                                                ptrdiff_t count) {
    for (ptrdiff_t i = 0; i < count; i++)
        memcpy(to + i * to_step * width, from + i * from_step * width, (size_t)width);
}

static void copy_run(void *context, const ptrdiff_t *offsets, const ptrdiff_t *steps,
                     size_t length) {
    const copy_job job = *(const copy_job *)context;
    const ptrdiff_t width = (ptrdiff_t)job.width, count = (ptrdiff_t)length;
    for (ptrdiff_t i = 0; i < (ptrdiff_t)job.inner_count; i++) {
        const char *from = job.from + (offsets[FROM] + i * job.inner_steps[FROM]) * width;
        char *to = job.to + (offsets[TO] + i * job.inner_steps[TO]) * width;
        if (steps[FROM] == 1 && steps[TO] == 1)
            memcpy(to, from, length * job.width);
        else if (width == 1)
            copy_elements(1, from, steps[FROM], to, steps[TO], count);
        else if (width == 2)
            copy_elements(2, from, steps[FROM], to, steps[TO], count);
        else if (width == 4)
            copy_elements(4, from, steps[FROM], to, steps[TO], count);
        else if (width == 8)
            copy_elements(8, from, steps[FROM], to, steps[TO], count);
        else
            copy_elements(width, from, steps[FROM], to, steps[TO], count);
    }
}

void jf_copy_strided(jf_pool *pool, jf_type type, const jf_shape *shape, const void *from,
                     jf_strides from_strides, void *to, jf_strides to_strides) {
    if (jf_shape_count(shape) == 0)
        return;
    copy_job job = {.from = from, .to = to, .width = jf_type_bytes(type), .inner_count = 1};
    const jf_strides strides[JF_WALK_OPERANDS] = {[FROM] = from_strides, [TO] = to_strides};
    jf_shape outer = *shape;
    /* Runs as short as the colours of a pixel would cost more in calls than in copying. */
    const int last = shape->rank - 1;
    if (last > 0 && shape->dims[last] < 8 && from_strides.of[last] != 1) {
        job.inner_count = (size_t)shape->dims[last];
        job.inner_steps[FROM] = from_strides.of[last];
        job.inner_steps[TO] = to_strides.of[last];
        outer.rank--;
    }
    jf_walk(pool, &outer, strides, copy_run, &job);
}

const void *jf_zero_of(jf_type type) {
    static const uint64_t zero = 0;
    static const jf_string empty = {"", 0};
    return type == JF_STRING ? (const void *)&empty : &zero;
}

void jf_fill(const void *element, size_t width, size_t count, void *to) {
    if (count)
        memcpy(to, element, width);
    for (size_t done = 1; done < count; done *= 2)
        memcpy((char *)to + done * width, to, JF_MIN(done, count - done) * width);
}

void jf_copy_broadcast(jf_pool *pool, const jf_value *from, const jf_value *to) {
    const int rank = to->shape.rank;
    jf_copy_strided(pool, to->type, &to->shape, from->data, jf_dense_strides(&from->shape, rank),
                    to->data, jf_dense_strides(&to->shape, rank));
}

void jf_copy_permuted(jf_pool *pool, const jf_value *from, int rank, const int *order, void *to) {
    const jf_strides dense = jf_dense_strides(&from->shape, rank);
    const int missing = rank - from->shape.rank;
    jf_shape shape = {.rank = rank};
    jf_strides permuted = {0};
    for (int axis = 0; axis < rank; axis++) {
        shape.dims[axis] = order[axis] < missing ? 1 : from->shape.dims[order[axis] - missing];
        permuted.of[axis] = dense.of[order[axis]];
    }
    jf_copy_strided(pool, from->type, &shape, from->data, permuted, to,
                    jf_dense_strides(&shape, rank));
}
