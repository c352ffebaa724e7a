/* What the drivers that read the hwmon tree have in common. */
#ifndef JF_SENSOR_HWMON_H
#define JF_SENSOR_HWMON_H

#include "sensor/sysfs.h"

/* The part that a Jetson's rails claim. */
#define JF_JETSON_GPU "jetson-gpu"

/* The folders of the chips in which a file, such as "name", matches a shell pattern. */
jf_sysfs_list jf_hwmon_find(jf_sensors *sensors, const char *file, const char *pattern);

/* Whether a file gives a number. A channel that is turned off has the file but fails to read. */
bool jf_hwmon_works(const char *folder, const char *file);

/* Adds a probe that reads the file, unless that does not work. The series gets the unit of its
 * quantity, which is JF_ENERGY, JF_POWER or JF_TEMPERATURE. */
bool jf_hwmon_add(jf_sensors *sensors, const char *folder, const char *file, jf_series series,
                  double read_s);

/* Adds the temperature that has this label, if the chip has one; for NULL, its first. */
bool jf_hwmon_add_temperature(jf_sensors *sensors, const char *folder, const char *label,
                              jf_sensor_info sensor);

/* The last part of the path that the chip's `device` links to, which for a card is its PCI address;
 * or "". */
const char *jf_hwmon_device_name(jf_sensors *sensors, const char *folder);

#endif
