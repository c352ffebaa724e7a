#include "ops/window.h"

#include <string.h>

/* The work of a pooling grows with its window, even where that is nearly all padding. */
enum { MOST_TAPS_BEYOND_INPUTS = 65536 };

/* Checks a list that has count numbers if it is given. The bound keeps later sums from overflowing.
 */
static jf_status check_list(jf_integers list, const char *name, size_t count, int64_t least,
                            jf_error *err) {
    if (list.items && list.count != count)
        return jf_fail(err, JF_BAD_MODEL, "%s has %zu numbers, but needs %zu", name, list.count,
                       count);
    for (size_t i = 0; list.items && i < count; i++)
        if (list.items[i] < least || list.items[i] > INT32_MAX)
            return jf_fail(err, JF_BAD_MODEL, "%s holds %" PRId64, name, list.items[i]);
    return JF_OK;
}

/* Sets the output size, and the padding if that is automatic. */
static jf_status fit_axis(jf_window_axis *axis, const char *auto_pad, bool ceil_mode,
                          jf_error *err) {
    const int64_t extent = (axis->kernel - 1) * axis->dilation + 1;
    const bool upper = strcmp(auto_pad, "SAME_UPPER") == 0;
    if (upper || strcmp(auto_pad, "SAME_LOWER") == 0) {
        axis->output = (axis->input + axis->stride - 1) / axis->stride;
        const int64_t total = JF_MAX(0, (axis->output - 1) * axis->stride + extent - axis->input);
        axis->pad_before = upper ? total / 2 : total - total / 2;
        axis->pad_after = total - axis->pad_before;
        return JF_OK;
    }
    if (strcmp(auto_pad, "VALID") == 0) {
        axis->pad_before = axis->pad_after = 0;
        ceil_mode = false;
    } else if (*auto_pad && strcmp(auto_pad, "NOTSET") != 0) {
        return jf_fail(err, JF_BAD_MODEL, "auto_pad is \"%s\"", auto_pad);
    }
    const int64_t padded = axis->input + axis->pad_before + axis->pad_after;
    const int64_t room = padded - extent + (ceil_mode ? axis->stride - 1 : 0);
    if (room < 0)
        return jf_fail(err, JF_BAD_MODEL,
                       "the window spans %" PRId64 ", but the padded input only %" PRId64, extent,
                       padded);
    axis->output = room / axis->stride + 1;
    if (ceil_mode && jf_window_reach(axis, axis->output - 1, 0) >= axis->input)
        axis->output--;
    return JF_OK;
}

/* Does that for spatial axis index, of count, of a transposed window. */
static jf_status fit_transposed_axis(const jf_step *step, size_t index, size_t count,
                                     jf_window_axis *axis, jf_error *err) {
    const jf_integers extra = jf_attribute_integers(step, "output_padding");
    jf_integers sizes = jf_attribute_integers(step, "output_shape");
    if (sizes.count == count + 2)
        sizes = (jf_integers){sizes.items + 2, count};
    JF_TRY(check_list(extra, "output_padding", count, 0, err));
    JF_TRY(check_list(sizes, "output_shape", count, 0, err));
    JF_TRY(check_list((jf_integers){&axis->input, 1}, "the input's shape", 1, 1, err));
    static const char *const paddings[] = {"NOTSET", "", "VALID", "SAME_UPPER", "SAME_LOWER", NULL};
    enum { VALID = 2, SAME_UPPER };
    int padding;
    JF_TRY(jf_node_choice(step->node, "auto_pad", paddings, &padding, err));
    const int64_t full = (axis->input - 1) * axis->stride + (axis->kernel - 1) * axis->dilation +
                         1 + (extra.items ? extra.items[index] : 0);
    if (sizes.items || padding >= SAME_UPPER) {
        axis->output = sizes.items ? sizes.items[index] : axis->input * axis->stride;
        const int64_t total = JF_MAX(0, full - axis->output);
        axis->pad_before = padding == SAME_UPPER ? total / 2 : total - total / 2;
        return JF_OK;
    }
    if (padding == VALID)
        axis->pad_before = axis->pad_after = 0;
    axis->output = full - axis->pad_before - axis->pad_after;
    return JF_OK;
}

static jf_status infer(jf_step *step, jf_integers kernel, int64_t output_channels, bool transposed,
                       jf_window *window, jf_error *err) {
    jf_shape shape = step->inputs[0]->shape;
    if (shape.rank < 3 || shape.rank > 2 + JF_WINDOW_AXES)
        return jf_fail(err, JF_UNSUPPORTED, "the input has shape %s, but needs 1 to 3 spatial axes",
                       jf_shape_format(&shape).text);
    if (!kernel.items)
        return jf_fail(err, JF_BAD_MODEL, "kernel_shape is missing");
    const size_t count = (size_t)shape.rank - 2;
    const jf_integers strides = jf_attribute_integers(step, "strides");
    const jf_integers dilations = jf_attribute_integers(step, "dilations");
    const jf_integers pads = jf_attribute_integers(step, "pads");
    JF_TRY(check_list(kernel, "kernel_shape", count, 1, err));
    JF_TRY(check_list(strides, "strides", count, 1, err));
    JF_TRY(check_list(dilations, "dilations", count, 1, err));
    JF_TRY(check_list(pads, "pads", 2 * count, 0, err));
    jf_shape taps;
    JF_TRY(jf_shape_set(&taps, (int64_t)count, kernel.items, err));

    for (size_t i = 0; i < JF_WINDOW_AXES; i++)
        window->axes[i] = (jf_window_axis){1, 1, 1, 1, 1, 0, 0};
    for (size_t i = 0; i < count; i++) {
        jf_window_axis *axis = &window->axes[JF_WINDOW_AXES - count + i];
        *axis = (jf_window_axis){.input = shape.dims[2 + i],
                                 .kernel = kernel.items[i],
                                 .stride = strides.items ? strides.items[i] : 1,
                                 .dilation = dilations.items ? dilations.items[i] : 1,
                                 .pad_before = pads.items ? pads.items[i] : 0,
                                 .pad_after = pads.items ? pads.items[count + i] : 0};
        if (transposed)
            JF_TRY(fit_transposed_axis(step, i, count, axis, err));
        else
            JF_TRY(fit_axis(axis, jf_node_text(step->node, "auto_pad", ""),
                            jf_node_integer(step->node, "ceil_mode", 0), err));
        shape.dims[2 + i] = axis->output;
    }
    window->channels = (size_t)shape.dims[1];
    window->taps = jf_shape_count(&taps);
    window->pixels = (size_t)shape.dims[0] * jf_shape_span(&shape, 2, shape.rank);
    shape.dims[1] = output_channels;
    size_t most_taps = MOST_TAPS_BEYOND_INPUTS;
    for (size_t i = 0; i < step->input_count; i++)
        most_taps = JF_MAX(most_taps, step->inputs[i] ? jf_value_count(step->inputs[i]) : 0);
    if (window->taps > most_taps && jf_shape_count(&shape))
        return jf_fail(err, JF_UNSUPPORTED,
                       "a window of %s is not supported: it has more elements than its inputs, and "
                       "more than %d",
                       jf_shape_format(&taps).text, MOST_TAPS_BEYOND_INPUTS);
    return jf_set_output(step, &shape);
}

jf_status jf_window_infer(jf_step *step, jf_integers kernel, int64_t output_channels,
                          jf_window *window, jf_error *err) {
    return infer(step, kernel, output_channels, false, window, err);
}

jf_status jf_window_infer_transposed(jf_step *step, jf_integers kernel, int64_t output_channels,
                                     jf_window *window, jf_error *err) {
    return infer(step, kernel, output_channels, true, window, err);
}

int64_t jf_window_offset(const jf_window *window, const jf_pixel *pixel, size_t tap) {
    int64_t offset = 0, stride = 1, rest = (int64_t)tap;
    for (int i = JF_WINDOW_AXES - 1; i >= 0; i--) {
        const jf_window_axis *axis = &window->axes[i];
        const int64_t at = jf_window_reach(axis, pixel->at[i], rest % axis->kernel);
        if (at < 0 || at >= axis->input)
            return -1;
        offset += at * stride;
        stride *= axis->input;
        rest /= axis->kernel;
    }
    return offset;
}

jf_pixel jf_window_pixel(const jf_window *window, size_t index) {
    jf_pixel pixel = {.image = (int64_t)index};
    for (int axis = JF_WINDOW_AXES - 1; axis >= 0; axis--) {
        pixel.at[axis] = pixel.image % window->axes[axis].output;
        pixel.image /= window->axes[axis].output;
    }
    return pixel;
}

size_t jf_window_taps(const jf_window *window, const jf_pixel *pixel, const float *input,
                      const float *padding, const float **table, size_t stride) {
    const jf_window_axis deep = window->axes[0], down = window->axes[1], across = window->axes[2];
    const int64_t channels = (int64_t)window->channels;
    const int64_t first_x = jf_window_reach(&across, pixel->at[2], 0);
    size_t count = 0;
    for (int64_t i = 0; i < deep.kernel; i++) {
        const int64_t z = jf_window_reach(&deep, pixel->at[0], i);
        for (int64_t j = 0; j < down.kernel; j++) {
            const int64_t y = jf_window_reach(&down, pixel->at[1], j);
            const bool inside = z >= 0 && z < deep.input && y >= 0 && y < down.input;
            const int64_t row = inside ? (pixel->image * deep.input + z) * down.input + y : 0;
            for (int64_t k = 0, x = first_x; k < across.kernel; k++, x += across.dilation) {
                if (inside && x >= 0 && x < across.input)
                    table[count++ * stride] = input + (row * across.input + x) * channels;
                else if (padding)
                    table[count++ * stride] = padding;
            }
        }
    }
    return count;
}
