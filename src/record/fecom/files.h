/* Opening FECoM's files, and parsing their JSON. */
#ifndef JF_RECORD_FECOM_FILES_H
#define JF_RECORD_FECOM_FILES_H

#include <jansson.h>

#include "base/error.h"

/* Refuses a pipe or a device that was found in a folder, which could block or never end. */
jf_status jf_fecom_check_found(const char *path, jf_error *err);

/* One that has only white space gives NULL. */
jf_status jf_fecom_load_json(const char *path, json_t **value, jf_error *err);

/* Of a string that holds JSON. */
jf_status jf_fecom_parse_json(const char *text, json_t **value, jf_error *err);

#endif
