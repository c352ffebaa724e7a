/* The libraries whose threads are known to spin. */
#ifndef JF_SENSOR_SPINNERS_H
#define JF_SENSOR_SPINNERS_H

typedef struct {
    const char *sensor_name; /* Of its series in a recording. */
    const char *title;
    const char *files[3]; /* Parts of the names of its shared objects. */
    const char *remedy;
} jf_spinner;

/* The last stands for all other code. */
enum { JF_SPINNER_COUNT = 5 };
extern const jf_spinner jf_spinners[JF_SPINNER_COUNT];

#endif
