#include "record/fecom/files.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

/* A file is parsed whole, and then takes several times its size. */
static const off_t MOST_JSON_BYTES = (off_t)2 << 30;

jf_status jf_fecom_check_found(const char *path, jf_error *err) {
    struct stat facts;
    return stat(path, &facts) == 0 && !S_ISREG(facts.st_mode)
               ? jf_fail(err, JF_BAD_FILE, "%s is not a file", path)
               : JF_OK;
}

/* With no memory, Jansson blames the text. */
static jf_status check_memory(const json_t *value, jf_error *err) {
    return !value && errno == ENOMEM ? jf_fail_memory(err) : JF_OK;
}

static jf_status load_json(FILE *file, const char *path, json_t **value, jf_error *err) {
    struct stat facts;
    if (fstat(fileno(file), &facts) == 0 && facts.st_size > MOST_JSON_BYTES)
        return jf_fail(err, JF_UNSUPPORTED, "%s is larger than the limit of %lld GiB", path,
                       (long long)MOST_JSON_BYTES >> 30);
    /* White space, and the byte order mark of some editors. */
    int first;
    while ((first = getc(file)) > 0 && strchr(" \t\r\n\xEF\xBB\xBF", first))
        continue;
    json_error_t problem = {0};
    errno = 0;
    *value = ungetc(first, file) == EOF ? NULL : json_loadf(file, 0, &problem);
    JF_TRY(check_memory(*value, err));
    if (!*value && ferror(file))
        return jf_fail_errno(err, "cannot read %s", path);
    if (!*value && first != EOF)
        return jf_fail(err, JF_BAD_FILE, "%s is cut off, or is not JSON in UTF-8: line %d: %s",
                       path, problem.line, problem.text);
    return JF_OK;
}

jf_status jf_fecom_load_json(const char *path, json_t **value, jf_error *err) {
    FILE *file = fopen(path, "re");
    if (!file)
        return jf_fail_errno(err, "cannot open %s", path);
    const jf_status status = load_json(file, path, value, err);
    fclose(file);
    return status;
}

jf_status jf_fecom_parse_json(const char *text, json_t **value, jf_error *err) {
    json_error_t problem;
    errno = 0;
    *value = json_loads(text, 0, &problem);
    JF_TRY(check_memory(*value, err));
    return *value ? JF_OK : jf_fail(err, JF_BAD_FILE, "it is not JSON: %s", problem.text);
}
