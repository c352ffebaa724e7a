/* Commands in the making, whose operands are buffers that have no memory yet. Nothing here touches
 * the device, so a step is also drafted just to learn whether it could run there. */
#ifndef JF_DEVICE_DRAFT_H
#define JF_DEVICE_DRAFT_H

#include "device/card.h"
#include "ops/walk.h"

typedef enum { JF_BUFFER_WORKING, JF_BUFFER_INPUT, JF_BUFFER_OUTPUT, JF_BUFFER_CONSTANT } jf_role;

typedef struct jf_buffer {
    jf_role role;
    jf_type type;
    size_t count;
    jf_value *input;
    jf_constant constant;
    struct jf_buffer *twin; /* The next that holds the same elements in another type. */
    size_t last_command, offset;
    void *fixed;
    bool is_placed;
} jf_buffer;

typedef struct {
    jf_command command;
    jf_buffer *buffers[JF_OPERANDS];
} jf_drafted;

/* What is known of a value. It is zeroed at first. */
typedef struct {
    const jf_value *value;
    size_t phase;    /* When it is made. See place.c. */
    bool leaves;     /* It is needed outside the stretch that makes it. */
    bool is_checked; /* A check reads it. That must not change the type that the others read. */
    jf_type wanted_type, type_after_check;
    jf_buffer *buffer;
} jf_value_note;

/* A zeroed one with a back end is empty. With no memory, the calls below set the flag and hand out
 * the spares, so that only the end of the work needs a check. */
typedef struct {
    jf_backend *backend;
    jf_arena arena;
    void *notes;
    JF_ARRAY(jf_drafted) commands;
    JF_ARRAY(jf_buffer *) buffers;
    bool is_out_of_memory;
    jf_value_note spare_note;
    jf_buffer spare_buffer;
    jf_drafted spare_command;
} jf_command_draft;

void jf_draft_free(jf_command_draft *draft);

jf_value_note *jf_draft_note(jf_command_draft *draft, const jf_value *value);

jf_buffer *jf_draft_buffer(jf_command_draft *draft, jf_type type, size_t count);
jf_buffer *jf_draft_constant(jf_command_draft *draft, jf_constant constant, jf_type type,
                             size_t count);

/* The buffer that a value is in. One that no step has made is a constant or an input. NULL gives
 * NULL, here and in the next. */
jf_buffer *jf_draft_stored(jf_command_draft *draft, jf_value *value);

/* The value in this type. It is converted only once. */
jf_buffer *jf_draft_converted(jf_command_draft *draft, jf_value *value, jf_type type);

/* Whether a value could join 16-bit floats of this type at no risk, as a mask of -3e38 cannot. */
bool jf_draft_can_narrow(jf_command_draft *draft, jf_value *value, jf_type type);

/* Gives an output its buffer. Floats take the type that their readers want, or else this one. */
jf_buffer *jf_draft_result(jf_command_draft *draft, const jf_value *value, jf_type floats);

/* A result that a check reads is made in float32. This gives the others their copy of it. */
void jf_draft_settle(jf_command_draft *draft, jf_value *value);

/* The 16-bit type of a step's floats, if they share one and its constants suit it; else float32. */
jf_type jf_draft_floats_of(jf_command_draft *draft, const jf_step *step);

/* The result lasts until the next command is added. */
jf_command *jf_draft_command(jf_command_draft *draft, jf_command_kind kind,
                             jf_buffer *const buffers[JF_OPERANDS]);

typedef struct {
    jf_buffer *buffer;
    jf_strides strides;
    size_t first;
} jf_strided;

/* A dense buffer of its own shape, as it broadcasts to a rank. */
static inline jf_strided jf_dense(jf_buffer *buffer, const jf_shape *shape, int rank) {
    return (jf_strided){buffer, jf_dense_strides(shape, rank), 0};
}

/* The operands are the result, then the inputs. */
jf_command *jf_draft_map(jf_command_draft *draft, jf_map_operation operation, const jf_shape *shape,
                         const jf_strided operands[JF_C + 1]);

/* Adds a step's commands. False if there are none for such a step, and the draft is then spoilt. */
bool jf_draft_step(jf_command_draft *draft, const jf_step *step);

/* The same for those that jf_step_uses_tensor_cores. */
bool jf_draft_product(jf_command_draft *draft, const jf_step *step);

/* Whether it is a product, a convolution or attention. */
bool jf_step_uses_tensor_cores(const jf_step *step);

/* The one that such a step multiplies in, and the type that its operands then have. */
jf_precision jf_device_precision(const jf_backend *backend, const jf_step *step);
jf_type jf_stored_type(jf_precision precision);

/* False unless the step's window is flat. */
bool jf_describe_window(const jf_step *step, jf_window_form *form);

/* Makes one step of these, which must be in order and supported. The notes say which values leave.
 * If *stretch is set, it must be released even after a failure. */
jf_status jf_stretch_create(jf_plan *plan, jf_command_draft *notes, jf_step *const *steps,
                            size_t count, jf_step **stretch, jf_error *err);

#endif
