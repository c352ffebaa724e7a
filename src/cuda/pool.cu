/* MaxPool and AveragePool, with channels last. */
#include "cuda/elements.cuh"

namespace jf {
namespace {

struct pool_job {
    tensor out, in;
    jf_window_form form;
    unsigned count;
};

template <int N> __global__ void pool(const pool_job job) {
    if (thread_number() >= job.count)
        return;
    const auto &rows = job.form.rows, &columns = job.form.columns;
    const unsigned channels = job.form.channels, width = columns.output, height = rows.output;
    const unsigned at = thread_number() * N, pixel = at / channels, image = pixel / width / height;
    const int64_t top = pixel / width % height * rows.stride - rows.pad_before;
    const int64_t left = pixel % width * columns.stride - columns.pad_before;
    const bool is_maximum = job.form.reduction == JF_REDUCE_MAXIMUM;
    float result[N], divisor = 0;
    for (float &element : result)
        element = is_maximum ? -INFINITY : 0;
    for (int64_t row = top; row < top + rows.kernel * rows.dilation; row += rows.dilation) {
        for (int64_t column = left; column < left + columns.kernel * columns.dilation;
             column += columns.dilation) {
            if (row < 0 || row >= rows.input || column < 0 || column >= columns.input) {
                /* With ceil_mode, a window can reach beyond the padding, and that never counts. */
                divisor += job.form.counts_padding && row < rows.input + rows.pad_after &&
                           column < columns.input + columns.pad_after;
                continue;
            }
            float x[N];
            read(job.in,
                 ((image * rows.input + row) * columns.input + column) * channels + at % channels,
                 x);
            for (int n = 0; n < N; n++)
                result[n] = is_maximum ? larger(result[n], x[n]) : result[n] + x[n];
            divisor++;
        }
    }
    for (float &element : result)
        element = is_maximum || divisor == 0 ? element : element / divisor;
    write(job.out, at, result);
}

} // namespace

jf_status launch_pool(const task &work, jf_error *err) {
    const jf_window_form &form = work.command->window;
    const bool is_wide = form.channels % WIDE == 0;
    const int64_t count = form.images * form.rows.output * form.columns.output * form.channels;
    const pool_job job = {work.operands[JF_OUT], work.operands[JF_A], form,
                          unsigned(count / (is_wide ? WIDE : 1))};
    return launch_kernel(is_wide ? pool<WIDE> : pool<1>, blocks_for(job.count), BLOCK, work, job,
                         err);
}

} // namespace jf
