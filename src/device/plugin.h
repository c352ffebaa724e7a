/* All that the library and a device's plug-in know of each other. The library turns steps into
 * commands and places their memory; a plug-in only runs them. Calls on one device never overlap,
 * but may come from any thread. */
#ifndef JF_DEVICE_PLUGIN_H
#define JF_DEVICE_PLUGIN_H

#include "jouleflow/tensor.h"
#include "kernels/kernels.h"

/* Raise it with any change here, or to jf_unary. */
enum { JF_PLUGIN_VERSION = 1 };

enum { JF_DEVICE_ALIGNMENT_BYTES = 256, JF_MAP_RANK = 8 };

/* Elements of float32, float16, bfloat16, int64, int32 or bool. There are fewer than 2^31. */
typedef struct {
    jf_type type;  /* 0 if the operand is absent. */
    void *fixed;   /* From upload; or NULL for the workspace. */
    size_t offset; /* In bytes, from there. */
} jf_operand;

/* The result, then the inputs. It never shares memory with them. */
enum { JF_OUT, JF_A, JF_B, JF_C, JF_D, JF_OPERANDS };

typedef enum {
    JF_COMMAND_MAP,
    JF_COMMAND_GATHER,     /* Lanes of A, at the indices B. Any index must be safe to follow. */
    JF_COMMAND_LAYER_NORM, /* Rows of A, times B, plus C. */
    JF_COMMAND_SOFTMAX,    /* Rows of A. */
    JF_COMMAND_REDUCE,     /* Lanes of A. */
    JF_COMMAND_POOL,
    JF_COMMAND_CONVOLUTION, /* A by the filters B, plus the bias C and the addend D. */
    JF_COMMAND_PRODUCT,     /* A by B, likewise. */
    JF_COMMAND_ATTENTION,   /* Of the queries A, keys B, values C and mask D. */
} jf_command_kind;

typedef enum {
    JF_MAP_COPY,
    JF_MAP_ADD, /* Of all three inputs. */
    JF_MAP_SUBTRACT,
    JF_MAP_MULTIPLY,
    JF_MAP_MULTIPLY_ADD,
    JF_MAP_MAXIMUM,
    JF_MAP_MINIMUM,
    JF_MAP_EQUAL,
    JF_MAP_UNEQUAL,
    JF_MAP_LESS,
    JF_MAP_LESS_OR_EQUAL,
    JF_MAP_GREATER,
    JF_MAP_GREATER_OR_EQUAL,
    JF_MAP_CHOOSE, /* A where C is true, else B. */
    JF_MAP_DIVIDE, /* This and the next are only of floats. */
    JF_MAP_POWER,
} jf_map_operation;

/* An element of the result from one of each input, in floats if A is of floats and else in
 * integers. An absent input counts as 0. Strides are in elements, and none is negative. */
typedef struct {
    jf_map_operation operation;
    int rank; /* At least 1. */
    int64_t dims[JF_MAP_RANK], strides[JF_C + 1][JF_MAP_RANK];
} jf_map_form;

typedef enum { JF_REDUCE_SUM, JF_REDUCE_MEAN, JF_REDUCE_MAXIMUM } jf_reduction;

/* A has three axes, and the work is along the middle one. For rows, inner is 1. */
typedef struct {
    int64_t outer, length, inner;
    int64_t index_count;
    jf_reduction reduction;
    float epsilon;
} jf_lanes_form;

/* Channels come last, in images and in filters alike. */
typedef struct {
    int64_t images, channels, filters, groups;
    struct jf_sliding_axis {
        int64_t input, output, kernel, stride, dilation, pad_before, pad_after;
    } rows, columns;
    jf_reduction reduction;
    bool counts_padding;
} jf_window_form;

/* Dense matrices, stored by rows. A stride between those of a batch may be 0. */
typedef struct {
    int64_t batches, rows, depth, columns, a_stride, b_stride;
    bool a_is_transposed, b_is_transposed;
    float scale;
} jf_product_form;

/* Strides are by batch, head, row and column. */
typedef struct {
    int64_t batches, heads, queries, keys, key_width, value_width, strides[JF_OPERANDS][4];
    float scale;
    bool clears_nan;
} jf_attention_form;

/* The last three kinds multiply. Their operands, but for a mask, are of the type that the
 * precision stores, and their sums are float32. */
typedef struct {
    jf_command_kind kind;
    size_t member; /* The operator that it serves. They count from 0, in order, with no gaps. */
    jf_precision precision;
    jf_unary unary; /* Applied last by a map of floats, a convolution or a product. */
    jf_operand operands[JF_OPERANDS];
    union {
        jf_map_form map;
        jf_lanes_form lanes;
        jf_window_form window;
        jf_product_form product;
        jf_attention_form attention;
    };
} jf_command;

/* The workspace starts with the inputs and then the outputs, and staging memory mirrors those. */
typedef struct {
    const jf_command *commands;
    size_t command_count, member_count;
    size_t input_bytes, output_bytes, workspace_bytes;
} jf_routine_form;

/* Both halves are optional. */
typedef struct {
    int64_t *members_ns; /* To fill, by the device's clock. */
    /* To call before each member's commands are launched, and with member_count after them all. */
    void (*announce)(void *context, size_t member);
    void *context;
} jf_watcher;

enum { JF_DEVICE_PRECISIONS = JF_PRECISION_FP16 + 1 };

typedef struct {
    char name[256];
    bool has[JF_DEVICE_PRECISIONS];
    double peak_operations_per_s[JF_DEVICE_PRECISIONS]; /* 0 if it is not known. */
} jf_device_facts;

typedef struct jf_card jf_card;
typedef struct jf_routine jf_routine;

/* What open or load makes must be closed or unloaded even if that call fails, unless it is NULL. */
typedef struct {
    int version;
    jf_status (*open)(jf_card **card, jf_device_facts *facts, jf_error *err);
    void (*close)(jf_card *card);

    /* It goes by kinds, types and sizes. The operands have no memory yet. */
    bool (*supports)(const jf_card *card, const jf_command *command);

    jf_status (*upload)(jf_card *card, const void *data, size_t bytes, void **fixed, jf_error *err);
    void (*release)(jf_card *card, void *fixed);

    /* The commands outlive the routine. */
    jf_status (*load)(jf_card *card, const jf_routine_form *form, jf_routine **routine,
                      jf_error *err);
    void (*unload)(jf_routine *routine);

    /* Comes before each run. The memory is the card's, and lasts until the next call of this. */
    jf_status (*stage)(jf_routine *routine, char **staging, jf_error *err);

    /* Returns once the outputs are in the staging memory. */
    jf_status (*run)(jf_routine *routine, const jf_watcher *watcher, jf_error *err);
} jf_plugin;

/* A plug-in's one symbol. */
JF_API const jf_plugin *jf_plugin_table(void);

#endif
