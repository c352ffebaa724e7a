/* Results and error messages, shared by the whole API. */
#ifndef JOULEFLOW_STATUS_H
#define JOULEFLOW_STATUS_H

#ifdef __cplusplus
#define JF_API extern "C" __attribute__((visibility("default")))
#else
#define JF_API __attribute__((visibility("default")))
#endif

typedef enum {
    JF_OK = 0,
    JF_BAD_ARGUMENT, /* The caller passed something wrong: a name, a shape, an option. */
    JF_BAD_FILE,     /* A file is damaged, cut off or of another format. */
    JF_BAD_MODEL,    /* A graph contradicts itself. */
    JF_UNSUPPORTED,  /* Valid, but beyond this release or one of its limits. */
    JF_UNAVAILABLE,  /* The machine lacks something that was required. */
    JF_NO_MEMORY,
    JF_SYSTEM,      /* The operating system refused; the message has its reason. */
    JF_INTERRUPTED, /* A progress callback asked to stop. */
} jf_status;

enum { JF_MESSAGE_BYTES = 1024 };

/* A function that can fail returns a status and takes one of these last. On failure it holds one
 * line that names the cause. It may be NULL, and it never needs freeing. */
typedef struct {
    jf_status status;
    char message[JF_MESSAGE_BYTES];
} jf_error;

/* The release, such as "0.1.0". */
JF_API const char *jf_version(void);

#endif
