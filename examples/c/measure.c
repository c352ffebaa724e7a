/* Builds a small graph, runs it under a meter, and prints the joules of each operator.
 *
 *     cc measure.c $(pkg-config --cflags --libs jouleflow) -o measure
 */
#include <jouleflow/jouleflow.h>
#include <stdio.h>

enum { WIDTH = 128, RUNS = 20 };

static const int64_t SHAPE[] = {WIDTH, WIDTH};

/* y = sqrt(x @ x) */
static bool build(jf_graph *graph, jf_error *err) {
    jf_value_id factors[2], square, root;
    const jf_value_spec matrix = {.type = JF_FLOAT32, .rank = 2, .dims = SHAPE};
    const jf_node_spec product = {.type = "MatMul", .inputs = factors, .input_count = 2};
    const jf_node_spec square_root = {.type = "Sqrt", .inputs = &square, .input_count = 1};
    if (jf_graph_add_placeholder(graph, "x", &matrix, &factors[0], err) != JF_OK)
        return false;
    factors[1] = factors[0];
    return jf_graph_add_node(graph, &product, &square, err) == JF_OK &&
           jf_graph_add_node(graph, &square_root, &root, err) == JF_OK &&
           jf_graph_add_output(graph, "y", root, err) == JF_OK;
}

static bool compute(jf_session *session, jf_error *err) {
    static float values[WIDTH * WIDTH];
    for (int i = 0; i < WIDTH * WIDTH; i++)
        values[i] = 2;
    jf_tensor *x = NULL;
    jf_status status = jf_tensor_wrap(JF_FLOAT32, 2, SHAPE, values, &x, err);

    const jf_span span = jf_span_begin(jf_label_get("compute", NULL, NULL));
    for (int run = 1; run <= RUNS && status == JF_OK; run++) {
        jf_tensor *y = NULL;
        status = jf_session_run(session, &(jf_feed){"x", x}, 1, &y, err);
        if (status == JF_OK && run == RUNS)
            printf("y[0] = %.2f\n", *(const float *)jf_tensor_data(y));
        jf_tensor_free(y);
    }
    jf_span_end(span);
    jf_tensor_free(x);
    return status == JF_OK;
}

static bool print(const jf_report *report, jf_error *err) {
    char *table = NULL;
    if (jf_report_format(report, NULL, &table, err) != JF_OK)
        return false;
    printf("%s", table);
    jf_text_free(table);
    return true;
}

int main(void) {
    jf_error err;
    jf_graph *graph = NULL;
    jf_session *session = NULL;
    jf_meter *meter = NULL;
    jf_report *report = NULL;
    const bool worked = jf_graph_create(&graph, &err) == JF_OK && build(graph, &err) &&
                        jf_session_create(graph, NULL, &session, &err) == JF_OK &&
                        jf_meter_start("measure.jf", NULL, &meter, &err) == JF_OK &&
                        compute(session, &err) && jf_meter_stop(meter, &report, &err) == JF_OK &&
                        print(report, &err);
    if (!worked)
        (void)fprintf(stderr, "%s\n", err.message);
    jf_report_free(report);
    jf_meter_free(meter);
    jf_session_free(session);
    jf_graph_free(graph);
    return !worked;
}
