/* Reading the small files of /sys and /proc. On failure these leave the cause in errno. */
#ifndef JF_SENSOR_SYSFS_H
#define JF_SENSOR_SYSFS_H

#include "sensor/sensors.h"

/* The start of FOLDER/NAME, terminated and without trailing white space. */
bool jf_sysfs_text(const char *folder, const char *name, char *text, size_t capacity);

/* Anything but one whole number fails with EINVAL. */
bool jf_sysfs_number(const char *folder, const char *name, int64_t *value);

/* A file that is read again and again. The sensors own it. */
typedef struct jf_sysfs_file jf_sysfs_file;

jf_sysfs_file *jf_sysfs_open(jf_sensors *sensors, const char *folder, const char *name);
bool jf_sysfs_read_text(jf_sysfs_file *file, char *text, size_t capacity);

/* Takes a jf_sysfs_file, and fits jf_probe.read. */
bool jf_sysfs_read_number(void *file, int64_t *value);

typedef struct {
    const char **paths;
    size_t count;
} jf_sysfs_list;

/* The entries of a folder whose names match a shell pattern, with numbers in numeric order. */
bool jf_sysfs_find(jf_sensors *sensors, const char *folder, const char *pattern,
                   jf_sysfs_list *found);

#endif
