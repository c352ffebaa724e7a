/* Whole graphs: the steps that they become, and the same results however they are run. */
#include "base/line.h"
#include "runtime/session.h"
#include "support/levels.h"
#include "support/model_text.h"
#include "support/test.h"

#define LAYER_NORM(keepdims)                                                                       \
    "opset 11; weights g 24; weights b 24; float two 2; float eps 0.001;"                          \
    "m = ReduceMean x axes=-1 keepdims=" keepdims "; d = Sub x,m; p = Pow d,two;"                  \
    "v = ReduceMean p axes=-1 keepdims=" keepdims "; e = Add v,eps; s = Sqrt e; n = Div d,s;"      \
    "t = Mul g,n; y = Add t,b; output y;"

#define ERF_PLUS_ONE                                                                               \
    "float root 1.4142135; float one 1; float half 0.5; d = Div x,root; e = Erf d; f = Add e,one;"

#define ATTENTION(mask_dims)                                                                       \
    "input q 2,n,3,20; input k 2,n,3,20; input v 2,n,3,33; input mask " mask_dims ";"              \
    "float root 4.5; qt = Transpose q perm=0,2,1,3; kt = Transpose k perm=0,2,3,1;"                \
    "vt = Transpose v perm=0,2,1,3; s = MatMul qt,kt; d = Div s,root; m = Add mask,d;"             \
    "p = Softmax m; o = MatMul p,vt; y = Transpose o perm=0,2,1,3; output y;"

#define BATCH_NORM_OF_35 "weights g 35; weights h 35; weights m 35; positive v 35;"

#define RESIDUAL_BLOCK                                                                             \
    "input x 2,35,n,n; weights w 50,35,3,3; weights u 35,50,3,3; weights b 35;" BATCH_NORM_OF_35   \
    "c = Conv x,w pads=1,1,1,1; s = Sigmoid c; r = Mul c,s; d = Conv r,u,b pads=1,1,1,1;"          \
    "e = BatchNormalization d,g,h,m,v; a = Add x,e; y = Relu a; output y;"

static const struct graph_case {
    const char *name, *steps, *text;
    int64_t free_size;
} CASES[] = {
    {"layer norm", "LayerNormalization", "input x n,24;" LAYER_NORM("1"), 24},
    {"layer norm without keepdims", "ReduceMean Sub Pow ReduceMean Add Sqrt Div Mul Add",
     "input x n,24;" LAYER_NORM("0"), 24},
    {"layer norm with a value that others read", "ReduceMean Sub LayerNormalization",
     "input x n,24;" LAYER_NORM("1") "output d;", 5},
    {"layer norm with a scale for each row", "LayerNormalization",
     "input x n,7; input g n,1; y,m,r = LayerNormalization x,g; output y; output m; output r;", 5},
    {"gelu, halved last", "Gelu",
     "input x n;" ERF_PLUS_ONE "p = Mul x,f; y = Mul p,half; output y;", 37},
    {"gelu, halved first", "Gelu",
     "input x n;" ERF_PLUS_ONE "p = Mul half,x; y = Mul f,p; output y;", 37},
    {"not quite gelu", "Div Erf Add Mul Mul",
     "input x n;" ERF_PLUS_ONE "p = Mul x,f; y = Mul p,root; output y;", 37},
    {"attention", "Attention", ATTENTION("2,1,1,n"), 70},
    {"attention with a mask for each query", "Attention", ATTENTION("n,n"), 53},
    {"attention over one token", "Attention", ATTENTION("n,n"), 1},
    {"attention as PyTorch's exporter spells it", "Attention",
     "input q 2,n,3,8; input k 2,n,3,8; input v 2,n,3,5; input mask n,n; float c 0.6; float zero 0;"
     "ints flat 6,-1,8; ints apart 2,3,8,-1; ints joined 6,-1,5; qt = Transpose q perm=0,2,1,3;"
     "kt = Transpose k perm=0,2,1,3; vt = Transpose v perm=0,2,1,3; f = Reshape kt,flat;"
     "t = Transpose f perm=0,2,1; r = Reshape t,apart; a = Mul qt,c; b = Mul r,c; s = MatMul a,b;"
     "m = Add s,mask; p = Softmax m; bad = IsNaN p; w = Where bad,zero,p; o = MatMul w,vt;"
     "j = Reshape o,joined; y = Transpose j perm=1,0,2; output y;",
     19},
    {"attention whose heads straddle two axes of a transpose", "Transpose Attention",
     "input q 6,n,8; input k 3,2,n,8; ints flat 6,-1,8; a = Transpose k perm=1,0,2,3;"
     "f = Reshape a,flat; t = Transpose f perm=0,2,1; s = MatMul q,t; p = Softmax s;"
     "y = MatMul p,f; output y;",
     2},
    {"gelu by tanh, after a Gemm whose rows are regrouped", "Gemm+Gelu",
     "input i n,20; weights w 20,30; ints rows 2,-1,30; float half 0.5; float three 3;"
     "float small 0.044715; float root 0.79788456; float one 1; g = Gemm i,w; x = Reshape g,rows;"
     "h = Mul x,half; p = Pow x,three; m = Mul p,small; s = Add x,m; r = Mul s,root; t = Tanh r;"
     "f = Add t,one; y = Mul h,f; output y;",
     6},
    {"attention whose weights are wanted",
     "Transpose Transpose Transpose MatMul Div Add Softmax MatMul Transpose",
     ATTENTION("n") "output p;", 9},
    {"attention of one head over many keys", "Attention",
     "input q 100,8; input k n,8; input v n,5; float c 0.6; a = Mul q,c; t = Transpose k;"
     "b = Mul t,c; s = MatMul a,b; p = Softmax s; y = MatMul p,v; output y;",
     420},
    {"feed-forward block", "Tanh MatMul+Add+Gelu MatMul+Add+Add Softmax",
     "input i 2,n,70; weights w 70,410; weights b 410; weights u 410,70; weights c 70; r = Tanh i;"
     "h = MatMul r,w; x = Add b,h;" ERF_PLUS_ONE "p = Mul x,f; g = Mul p,half; o = MatMul g,u;"
     "s = Add o,c; t = Add s,r; y = Softmax t; output y;",
     77},
    {"a product added to its own input", "Relu MatMul+Add Softmax",
     "input i n,80; weights w 80,80; x = Relu i; h = MatMul x,w; s = Add h,x; y = Softmax s; "
     "output y;",
     13},
    {"one row, by weights that are read through a transpose", "MatMul+Add Gemm",
     "input x n,37; weights w 333,37; weights b 333; weights u 333,21; t = Transpose w;"
     "h = MatMul x,t; s = Add h,b; v = Transpose u; y = Gemm s,v transB=1; output y;",
     1},
    {"batched products", "MatMul+Relu Gemm Add",
     "input a 2,1,n,9; input b 3,9,67; input t 5,n; weights w 4,5; weights c 11,1; p = MatMul a,b;"
     "y = Relu p; g = Gemm t,w,c transA=1 transB=1 beta=0.5 alpha=2.0; z = Add g,g; output y; "
     "output z;",
     11},
    {"stem", "Transpose Conv+BatchNormalization+Relu MaxPool GlobalAveragePool Gemm",
     "input x 2,3,n,n; weights w 35,3,7,7; weights u 10,35;" BATCH_NORM_OF_35
     "c = Conv x,w strides=2,2 pads=3,3,3,3; b = BatchNormalization c,g,h,m,v; r = Relu b;"
     "p = MaxPool r kernel_shape=3,3 strides=2,2 pads=1,1,1,1; a = GlobalAveragePool p;"
     "f = Flatten a; y = Gemm f,u transB=1; output y;",
     29},
    {"residual block, direct", "Transpose Conv+Silu Conv+BatchNormalization+Add+Relu Transpose",
     RESIDUAL_BLOCK, 5},
    {"residual block, by Winograd",
     "Transpose Conv+Silu Conv+BatchNormalization+Add+Relu Transpose", RESIDUAL_BLOCK, 14},
    {"groups, and a layout that passes through",
     "Transpose Conv+Add+Clip Split Concat ReduceMean Mul BatchNormalization Conv AveragePool "
     "Transpose Softmax",
     "input x 1,35,n; weights w 35,1,5; weights b 35,1; input u 14,5,2; float top 0.9; ints axes "
     "2;" BATCH_NORM_OF_35
     "c = Conv x,w group=35 dilations=2 auto_pad=SAME_LOWER; a = Add c,b; r = Clip a,,top;"
     "s1,s2 = Split r axis=1; j = Concat s2,s1 axis=1; e = ReduceMean j,axes; k = Mul j,e;"
     "o = BatchNormalization k,g,h,m,v; d = Conv o,u group=7;"
     "p = AveragePool d kernel_shape=3 strides=2 ceil_mode=1; y = Softmax p axis=1; output y;",
     23},
    {"shapes fold away", "Gather Slice ReduceMax Expand Where",
     "indices ids 2,n; weights table 2,6; ints first 0; ints rest -1,3; ints back -1; ints far "
     "-99; ints ends 0,2;"
     "weights halves 1,3; float zero 0; e = Gather table,ids; s = Shape e; b = Gather s,first; t = "
     "Concat b,rest axis=0;"
     "r = Reshape e,t; l = Slice r,back,far,back,back; m = ReduceMax l,ends; z = Shape r; x = "
     "Expand m,z;"
     "c = Less halves,zero; y = Where c,x,r; output y; output z; output ids;",
     4},
    {"an input that decides a shape is still worked on in each run",
     "Gather MatMul ReduceSum Slice",
     "indices ids n; weights table 2,6; weights w 6,6; ints first 0; e = Gather table,ids;"
     "p = MatMul e,w; length = ReduceSum ids; y = Slice p,first,length; output y;",
     16},
    {"an input that only lends its type decides no shape", "Neg Add",
     "indices ids n; ints dims 2,-1; m = Neg ids; t = CastLike dims,m; a = Add m,ids;"
     "y = Reshape a,t; output y;",
     16},
    {"branches that could each work in place",
     "Tanh Neg MatMul Abs Exp Softmax Sigmoid Mul Sub Add",
     "input i 3,n; weights w 3,3; x = Tanh i; a = Neg x; b = MatMul w,a; c = Abs x; d = Exp c;"
     "e = Softmax x axis=0; f = Sigmoid e; g = Mul d,f; h = Sub b,d; y = Add g,h; output y;",
     3000},
    {"nothing to compute", "",
     "input x n,4; weights w 4,3; p = MatMul x,w; y = Softmax p; output y;", 0},
};

/* The names of the steps in the order of the graph, which one thread keeps. */
static void check_steps(const struct graph_case *c, const jf_session *session, bool fuses) {
    jf_line steps = "";
    for (size_t s = 0; s < session->program->stages.count; s++) {
        const jf_schedule *schedule = &session->threaded.runner->stages[s].cache->plans[0].schedule;
        for (size_t i = 0; i < schedule->task_count; i++)
            jf_line_append(steps, "%s%s", *steps ? " " : "", schedule->tasks[i].step->type);
    }
    require(fuses ? strcmp(steps, c->steps) == 0 : !strchr(steps, '+'), "the steps are %s", steps);
}

/* Which steps run side by side depends on their times. Here all that may do so, do. */
static void spread_every_wave(const jf_session *session) {
    for (size_t s = 0; s < session->program->stages.count; s++) {
        jf_schedule *schedule = &session->threaded.runner->stages[s].cache->plans[0].schedule;
        schedule->trials_left = 0;
        for (size_t i = 0; i < schedule->task_count; i++) {
            schedule->tasks[i].wave_spreads = schedule->tasks[i].wave_length > 0;
            schedule->tasks[i].runs_beside = true;
        }
    }
}

static void run_case(const struct graph_case *c, const jf_graph *graph, const jf_level *level,
                     int threads, bool fuses, jf_precision precision,
                     jf_tensor *outputs[MODEL_MOST_PORTS]) {
    const jf_session_options options = {
        .size = sizeof options, .threads = threads, .no_fusion = !fuses, .precision = precision};
    jf_session *session;
    jf_error err;
    assert_ok(jf_session_create_with(graph, &options, level, &session, &err), err);
    assert_ok(model_run(graph, session, c->free_size, outputs, &err), err);
    if (threads == 1)
        check_steps(c, session, fuses);
    if (threads == 2)
        spread_every_wave(session);

    /* Nothing may depend on what an earlier run left behind. */
    model_free_tensors(outputs);
    if (session->threaded.worker.workspace)
        memset(session->threaded.worker.workspace, 0xff, session->threaded.worker.workspace_bytes);
    assert_ok(model_run(graph, session, c->free_size, outputs, &err), err);
    jf_session_free(session);
}

static double relative_error(const jf_tensor *got, const jf_tensor *want) {
    assert_true(got->type == want->type && jf_shape_equal(&got->shape, &want->shape));
    if (got->type != JF_FLOAT32)
        return memcmp(got->data, want->data, jf_tensor_bytes(got)) != 0;
    double wrong = 0, size = 1e-30;
    for (size_t i = 0; i < jf_tensor_element_count(got); i++) {
        const double x = ((const float *)want->data)[i];
        wrong += pow(((const float *)got->data)[i] - x, 2);
        size += x * x;
    }
    return sqrt(wrong / size);
}

static void agrees_with_the_plainest_run(void **state) {
    const struct graph_case *c = *state;
    jf_graph *graph = model_load(c->text);
    jf_tensor *want[MODEL_MOST_PORTS], *got[MODEL_MOST_PORTS];
    run_case(c, graph, level_at(0), 1, false, JF_PRECISION_FP32, want);
    FOR_EACH_LEVEL(level) for (int threads = 1; threads <= 3; threads++) {
        /* Narrow products take turns with the counts of threads, to keep this quick. */
        static const double most_errors[] = {1e-5, 2e-2, 8e-2, 2e-3};
        for (jf_precision precision = 0; precision <= JF_PRECISION_INT16; precision++) {
            if (precision != JF_PRECISION_FP32 && (int)precision % 3 + 1 != threads)
                continue;
            run_case(c, graph, level, threads, true, precision, got);
            for (size_t i = 0; i < jf_graph_output_count(graph); i++) {
                const double error = relative_error(got[i], want[i]);
                require(error < most_errors[precision],
                        "%s, %s, %d threads: output %zu is off by %g", level->kernels->name,
                        jf_precision_name(precision), threads, i, error);
            }
            model_free_tensors(got);
        }
    }
    model_free_tensors(want);
    jf_graph_free(graph);
}

int main(void) {
    struct CMUnitTest tests[JF_COUNT_OF(CASES)];
    for (size_t i = 0; i < JF_COUNT_OF(CASES); i++)
        tests[i] = (struct CMUnitTest){.name = CASES[i].name,
                                       .test_func = agrees_with_the_plainest_run,
                                       .initial_state = (void *)&CASES[i]};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
