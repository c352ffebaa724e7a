/* What a session allocates, which spans it makes, and how it behaves over forks. The
 * linker sends the library's allocations and span calls through the wrappers here. */
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/line.h"
#include "runtime/session.h"
#include "support/model_text.h"
#include "support/test.h"

static atomic_long allocation_count, failing_allocation = -1;
static jf_line labels[64], span_log;
static jf_label label_count;
static bool logging;

static bool allocation_fails(void) {
    return allocation_count++ == failing_allocation;
}

// NOLINTBEGIN(bugprone-reserved-identifier,bugprone-macro-parentheses): the linker's names
#define WRAP(result, name, parameters)                                                             \
    result __real_##name parameters;                                                               \
    result __wrap_##name parameters;                                                               \
    result __wrap_##name parameters

WRAP(void *, malloc, (size_t bytes)) {
    return allocation_fails() ? NULL : __real_malloc(bytes);
}

WRAP(void *, calloc, (size_t count, size_t bytes)) {
    return allocation_fails() ? NULL : __real_calloc(count, bytes);
}

WRAP(void *, reallocarray, (void *items, size_t count, size_t bytes)) {
    return allocation_fails() ? NULL : __real_reallocarray(items, count, bytes);
}

WRAP(int, posix_memalign, (void **memory, size_t alignment, size_t bytes)) {
    return allocation_fails() ? 1 : __real_posix_memalign(memory, alignment, bytes);
}

WRAP(jf_label, jf_label_get, (const char *name, const char *type, const char *site)) {
    if (!logging)
        return 0;
    jf_line_append(labels[++label_count], "%s:%s", name, type ? type : "");
    assert_non_null(site);
    return label_count;
}

WRAP(bool, jf_measuring, (void)) {
    return logging;
}

WRAP(jf_span, jf_span_begin, (jf_label label)) {
    if (label)
        jf_line_append(span_log, "(%s", labels[label]);
    return label;
}

WRAP(void, jf_span_end, (jf_span span)) {
    if (span)
        jf_line_append(span_log, ")");
}

WRAP(jf_span, jf_span_next, (jf_span span, jf_label label)) {
    __wrap_jf_span_end(span);
    return __wrap_jf_span_begin(label);
}
// NOLINTEND(bugprone-reserved-identifier,bugprone-macro-parentheses)

static const char MODEL[] =
    "input x n,4,9,9; weights w 40,4,3,3; weights t 30,40; c = Conv x,w; r = Relu c;"
    "p = GlobalMaxPool r; f = Flatten p; u = Transpose t; y = MatMul f,u; output y;";

typedef struct {
    jf_graph *graph;
    jf_session *session;
} fixture;

static fixture open_model(const char *text) {
    fixture f = {.graph = model_load(text)};
    jf_error err;
    /* A monitor would look for the meter that the wrappers only pretend to be. */
    const jf_session_options options = {
        .size = sizeof options, .threads = 3, .no_monitor = logging};
    assert_ok(jf_session_create(f.graph, &options, &f.session, &err), err);
    return f;
}

static void close_model(fixture f) {
    jf_session_free(f.session);
    jf_graph_free(f.graph);
}

/* The sum of the output, or NaN if the run fails. */
static double run(fixture f, int64_t batch) {
    jf_tensor *outputs[MODEL_MOST_PORTS];
    if (model_run(f.graph, f.session, batch, outputs, NULL) != JF_OK)
        return NAN;
    double total = 0;
    for (size_t i = 0; i < jf_tensor_element_count(outputs[0]); i++)
        total += ((const float *)jf_tensor_data(outputs[0]))[i];
    model_free_tensors(outputs);
    return total;
}

static long allocations_of_run(fixture f, int64_t batch) {
    const long before = allocation_count;
    assert_false(isnan(run(f, batch)));
    return allocation_count - before;
}

/* The input and the output each have a header and data. */
enum { ALLOCATIONS_FOR_TENSORS = 4 };

TEST(a_repeated_shape_allocates_only_its_outputs) {
    const fixture f = open_model(MODEL);
    assert_true(allocations_of_run(f, 8) > ALLOCATIONS_FOR_TENSORS);
    assert_true(allocations_of_run(f, 2) > ALLOCATIONS_FOR_TENSORS);
    assert_int_equal(allocations_of_run(f, 8), ALLOCATIONS_FOR_TENSORS);
    assert_int_equal(allocations_of_run(f, 2), ALLOCATIONS_FOR_TENSORS);
    close_model(f);
}

TEST(old_plans_make_way_and_weights_are_packed_once) {
    const fixture f = open_model(MODEL);
    const double first = run(f, 1);
    const void *newest_pack = f.session->program->ready[0].planner.packs.newest;
    for (int64_t batch = 2; batch <= JF_CACHED_PLANS + 2; batch++) {
        run(f, batch);
        assert_int_equal(allocations_of_run(f, 1), ALLOCATIONS_FOR_TENSORS);
    }
    assert_true(allocations_of_run(f, 2) > ALLOCATIONS_FOR_TENSORS);
    assert_ptr_equal(f.session->program->ready[0].planner.packs.newest, newest_pack);
    assert_true(run(f, 1) == first);
    close_model(f);
}

static void fail_each_allocation(const jf_session_options *options) {
    const fixture reference = open_model(MODEL);
    const double want = run(reference, 2);
    close_model(reference);
    const char *path = model_write(MODEL);
    for (long failing = 0;; failing++) {
        allocation_count = 0;
        failing_allocation = failing;
        fixture f = {0};
        jf_error err;
        jf_status status = jf_graph_load_onnx(path, &f.graph, &err);
        if (status == JF_OK)
            status = jf_session_create(f.graph, options, &f.session, &err);
        const bool ran = status == JF_OK && !isnan(run(f, 2));
        const bool was_reached = allocation_count > failing;
        failing_allocation = -1;
        assert_true(status == JF_OK ? run(f, 2) == want : status == JF_NO_MEMORY);
        close_model(f);
        /* The monitor does without what it cannot get. */
        assert_true(ran != was_reached || (ran && !options->no_monitor));
        if (!was_reached)
            break;
    }
}

TEST(any_allocation_may_fail) {
    fail_each_allocation(&(jf_session_options){sizeof(jf_session_options), .no_monitor = 1});
    fail_each_allocation(&(jf_session_options){sizeof(jf_session_options), .check_share = 1});
}

TEST(each_step_that_runs_has_a_span_inside_that_of_the_run) {
    logging = true;
    const fixture f = open_model(MODEL);
    run(f, 2);
    logging = false;
    assert_string_equal(span_log,
                        "(jouleflow.Session.run:(x to channels last:Transpose)(c:Conv+Relu)"
                        "(p:GlobalMaxPool)(y:MatMul))");
    close_model(f);
}

TEST(spans_end_when_a_step_fails) {
    logging = true;
    span_log[0] = '\0';
    const fixture f =
        open_model("indices i 9; weights t 1,2; g = Gather t,i; y = Neg g; output y;");
    jf_tensor *outputs[MODEL_MOST_PORTS];
    jf_error err;
    assert_int_equal(model_run(f.graph, f.session, 0, outputs, &err), JF_BAD_ARGUMENT);
    logging = false;
    assert_null(outputs[0]);
    assert_string_equal(err.message,
                        "node \"g\" (Gather): index 1 in \"i\" is out of range for 1 entries");
    assert_string_equal(span_log, "(jouleflow.Session.run:(g:Gather))");
    close_model(f);
}

static void check_child(fixture f, bool runs, double want) {
    const pid_t child = fork();
    if (child == 0) {
        alarm(60);
        const bool right = !runs || run(f, 16) == want;
        close_model(f);
        _exit(right ? 0 : 1);
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

TEST(the_child_of_a_fork_can_run_and_free_a_session) {
    fixture f = open_model(MODEL);
    const double want = run(f, 16);
    check_child(f, true, want);
    check_child(f, false, want);
    assert_true(run(f, 16) == want);

    /* As if another thread were in the middle of a run. */
    jf_pool_begin_turn(f.session->threaded.worker.context.pool);
    check_child(f, true, want);
    jf_pool_end_turn(f.session->threaded.worker.context.pool);
    close_model(f);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_repeated_shape_allocates_only_its_outputs),
        cmocka_unit_test(old_plans_make_way_and_weights_are_packed_once),
        cmocka_unit_test(any_allocation_may_fail),
        cmocka_unit_test(each_step_that_runs_has_a_span_inside_that_of_the_run),
        cmocka_unit_test(spans_end_when_a_step_fails),
        cmocka_unit_test(the_child_of_a_fork_can_run_and_free_a_session),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
