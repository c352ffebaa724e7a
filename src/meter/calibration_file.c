#include "meter/calibration_file.h"

#include <inttypes.h>
#include <jansson.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include "base/date.h"
#include "base/draft.h"
#include "base/hash.h"
#include "base/size.h"
#include "base/text.h"

#define FORMAT_NAME "jouleflow-calibration"
enum { FORMAT_VERSION = 1, MOST_FILE_BYTES = 1 << 20 };

/* A measured period this close to the driver's confirms that one, which is exact. */
static const double CONFIRMING_SHARE = 0.01;

static const char FILE_NAME_CHARACTERS[] =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.";

/* JSON holds nothing but UTF-8. */
static const char *as_stored(jf_sensors *sensors, const char *text) {
    const char *valid = jf_text_valid_utf8(&sensors->arena, text);
    sensors->out_of_memory |= !valid;
    return valid ? valid : "";
}

static const char *node_name(jf_sensors *sensors) {
    const char *given = secure_getenv("JOULEFLOW_NODE");
    struct utsname host = {0};
    uname(&host);
    return as_stored(sensors, given && *given ? given : host.nodename);
}

jf_status jf_calibration_path(jf_sensors *sensors, char **path, jf_error *err) {
    const char *state = secure_getenv("XDG_STATE_HOME"), *home = secure_getenv("HOME");
    const bool has_state = state && *state == '/';
    if (!has_state && !(home && *home == '/'))
        return jf_fail(err, JF_UNAVAILABLE,
                       "calibrations have no folder; set HOME or XDG_STATE_HOME to a full path");
    const char *node = node_name(sensors);
    const char *key = jf_sensors_text(sensors, "%s\n%s", node, sensors->env.sysfs_root);
    /* The name's start is for people. The hash tells nodes and trees apart. */
    const size_t plain_length = strspn(node, FILE_NAME_CHARACTERS);
    *path = jf_arena_printf(&sensors->arena, "%s%s/jouleflow/calibration-%.*s-%016" PRIx64 ".json",
                            has_state ? state : home, has_state ? "" : "/.local/state",
                            (int)JF_MIN(plain_length, HOST_NAME_MAX), node,
                            jf_hash_bytes(key, strlen(key)));
    return *path && !sensors->out_of_memory ? JF_OK : jf_fail_memory(err);
}

/* What must be equal for a calibration to apply. */
static json_t *machine_json(jf_sensors *sensors) {
    return json_pack("{ss ss ss}", "node", node_name(sensors), "sysfs_root",
                     as_stored(sensors, sensors->env.sysfs_root), "cpu",
                     as_stored(sensors, sensors->cpu.name));
}

static json_t *series_json(jf_sensors *sensors, const jf_series *series) {
    const jf_sensor_info *sensor = &series->sensor;
    return json_pack("{ss ss ss ss}", "name", as_stored(sensors, sensor->name), "source",
                     sensor->source, "detail", as_stored(sensors, sensor->detail), "quantity",
                     jf_quantity_names[series->quantity]);
}

static json_t *entry_json(jf_sensors *sensors, const jf_idle_entry *entry) {
    json_t *series = series_json(sensors, entry->series);
    if (entry->series->quantity == JF_TEMPERATURE)
        return json_pack("{so sf}", "series", series, "idle_celsius", entry->celsius);
    return json_pack("{so sf sf sf so}", "series", series, "idle_watts", entry->idle.watts,
                     "error_watts", entry->idle.error_watts, "noise_j2_per_s",
                     entry->idle.noise_j2_per_s, "update_s",
                     entry->update.seconds > 0 ? json_real(entry->update.seconds) : json_null());
}

static jf_status write_json(const char *path, const json_t *root, jf_error *err) {
    jf_draft draft;
    JF_TRY(jf_draft_open(&draft, path, err));
    const bool is_whole =
        json_dumpf(root, draft.file, JSON_INDENT(1) | JSON_REAL_PRECISION(6)) == 0;
    fputc('\n', draft.file);
    return jf_draft_finish(&draft, is_whole || ferror(draft.file) ? JF_OK : jf_fail_memory(err),
                           err);
}

jf_status jf_calibration_store(jf_sensors *sensors, const char *path,
                               const jf_idle_profile *profile, jf_error *err) {
    json_t *entries = json_array();
    bool whole = true;
    for (size_t i = 0; i < profile->entries.count; i++)
        whole &= !json_array_append_new(entries, entry_json(sensors, &profile->entries.items[i]));
    json_t *root =
        json_pack("{ss si sI so ss so}", "format", FORMAT_NAME, "version", FORMAT_VERSION,
                  "created_unix_s", (json_int_t)time(NULL), "machine", machine_json(sensors),
                  "doubts", as_stored(sensors, profile->doubts), "entries", entries);
    const jf_status status = whole && root && !sensors->out_of_memory ? write_json(path, root, err)
                                                                      : jf_fail_memory(err);
    json_decref(root);
    return status;
}

/* The bounds are within those of a recording, which must stay readable. */
static jf_status read_figure(const json_t *entry, const char *key, double least, double most,
                             double *value, jf_error *err) {
    const json_t *figure = json_object_get(entry, key);
    *value = json_number_value(figure);
    return json_is_number(figure) && least <= *value && *value <= most
               ? JF_OK
               : jf_fail(err, JF_BAD_FILE, "%s is not a number from %g to %g", key, least, most);
}

static jf_status read_entry(const json_t *entry, jf_idle_entry *read, jf_error *err) {
    if (read->series->quantity == JF_TEMPERATURE)
        return read_figure(entry, "idle_celsius", -273, 1000, &read->celsius, err);
    JF_TRY(read_figure(entry, "idle_watts", 0, 1e6, &read->idle.watts, err));
    JF_TRY(read_figure(entry, "error_watts", 1e-9, 1e6, &read->idle.error_watts, err));
    JF_TRY(read_figure(entry, "noise_j2_per_s", 0, 1e12, &read->idle.noise_j2_per_s, err));
    return json_is_null(json_object_get(entry, "update_s"))
               ? JF_OK
               : read_figure(entry, "update_s", 1e-6, 150, &read->update.seconds, err);
}

static const json_t *find_entry(jf_sensors *sensors, const json_t *entries,
                                const jf_series *series) {
    json_t *wanted = series_json(sensors, series);
    size_t i = 0;
    while (i < json_array_size(entries) &&
           !json_equal(json_object_get(json_array_get(entries, i), "series"), wanted))
        i++;
    json_decref(wanted);
    return json_array_get(entries, i);
}

static jf_status apply_entries(jf_sensors *sensors, const json_t *entries,
                               jf_applied_calibration *applied, jf_error *err) {
    jf_idle_entry *read;
    double *idle_celsius;
    if (!JF_ARENA_FILL(&sensors->arena, read, sensors->probes.count) ||
        !JF_ARENA_FILL(&sensors->arena, idle_celsius, sensors->probes.count))
        return jf_fail_memory(err);
    bool any_power = false;
    for (size_t i = 0; i < sensors->probes.count; i++) {
        read[i] = (jf_idle_entry){.series = &sensors->probes.items[i].series, .celsius = NAN};
        const json_t *entry = find_entry(sensors, entries, read[i].series);
        if (entry)
            JF_TRY(read_entry(entry, &read[i], err));
        any_power |= read[i].idle.error_watts > 0;
    }
    if (!any_power)
        return jf_fail(err, JF_BAD_FILE, "it is for other sensors");
    for (size_t i = 0; i < sensors->probes.count; i++) {
        jf_series *series = &sensors->probes.items[i].series;
        series->idle = read[i].idle;
        if (read[i].update.seconds > 0 &&
            fabs(read[i].update.seconds - series->update_s) > CONFIRMING_SHARE * series->update_s)
            series->update_s = read[i].update.seconds;
        idle_celsius[i] = read[i].celsius;
    }
    applied->idle_celsius = idle_celsius;
    return JF_OK;
}

static jf_status apply_json(jf_sensors *sensors, json_t *root, jf_applied_calibration *applied,
                            jf_error *err) {
    const char *format, *doubts;
    json_int_t version, unix_s;
    json_t *machine, *entries;
    json_error_t flaw;
    if (json_unpack(root, "{ss}", "format", &format) != 0 || strcmp(format, FORMAT_NAME) != 0)
        return jf_fail(err, JF_BAD_FILE, "it is not a calibration");
    if (json_unpack(root, "{sI}", "version", &version) != 0 || version < 1)
        return jf_fail(err, JF_BAD_FILE, "its version is not an integer from 1 up");
    if (version > FORMAT_VERSION)
        return jf_fail(
            err, JF_UNSUPPORTED,
            "it is from a newer release: it has version %lld, and Jouleflow %s reads up to %d",
            (long long)version, jf_version(), FORMAT_VERSION);
    if (json_unpack_ex(root, &flaw, 0, "{sI so ss so}", "created_unix_s", &unix_s, "machine",
                       &machine, "doubts", &doubts, "entries", &entries) != 0)
        return jf_fail(err, JF_BAD_FILE, "%s", flaw.text);
    if (unix_s <= 0 || unix_s > UINT32_MAX)
        return jf_fail(err, JF_BAD_FILE, "created_unix_s is not a date");
    json_t *this_machine = machine_json(sensors);
    const bool is_ours = json_equal(machine, this_machine);
    json_decref(this_machine);
    if (!is_ours)
        return jf_fail(err, JF_BAD_FILE, "it is for another machine");
    JF_TRY(apply_entries(sensors, entries, applied, err));
    applied->unix_s = unix_s;
    if (*doubts)
        jf_line_append(applied->warning,
                       "The calibration of %s was forced on a machine that was not idle: %.*s.",
                       jf_date_of(unix_s).text, (int)strcspn(doubts, "\n"), doubts);
    return JF_OK;
}

static jf_status apply_file(jf_sensors *sensors, const char *path, const struct stat *facts,
                            jf_applied_calibration *applied, jf_error *err) {
    /* Opening a pipe would hold up the job for ever. */
    if (!S_ISREG(facts->st_mode))
        return jf_fail(err, JF_BAD_FILE, "it is not a file");
    if (facts->st_size > MOST_FILE_BYTES)
        return jf_fail(err, JF_UNSUPPORTED, "it is past the limit of %d bytes", MOST_FILE_BYTES);
    json_error_t flaw;
    json_t *root = json_load_file(path, JSON_REJECT_DUPLICATES, &flaw);
    const jf_status status = root ? apply_json(sensors, root, applied, err)
                             : flaw.line > 0
                                 ? jf_fail(err, JF_BAD_FILE, "line %d: %s", flaw.line, flaw.text)
                                 : jf_fail_errno(err, "it cannot be read");
    json_decref(root);
    return status;
}

void jf_calibration_apply(jf_sensors *sensors, jf_applied_calibration *applied) {
    *applied = (jf_applied_calibration){0};
    char *path;
    struct stat facts;
    jf_error err;
    if (jf_calibration_path(sensors, &path, NULL) != JF_OK || stat(path, &facts) != 0)
        return;
    const jf_status status = apply_file(sensors, path, &facts, applied, &err);
    /* The folder comes from the environment, which a recording does not hold. */
    if (status != JF_OK)
        jf_line_append(applied->warning,
                       "The calibration in %s was not used: %s. `jouleflow calibrate` replaces it.",
                       strrchr(path, '/') + 1, err.message);
}
