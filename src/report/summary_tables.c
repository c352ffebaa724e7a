#include "report/summary_tables.h"

#include "analysis/summary.h"
#include "record/database.h"

#define ENERGY_COLUMNS "joules REAL, net_joules REAL, net_joules_low REAL, net_joules_high REAL"
#define ENERGY_VALUES(energy)                                                                      \
    JF_SQL_REAL((energy).joules), JF_SQL_REAL((energy).net_joules),                                \
        JF_SQL_REAL((energy).net_joules_low), JF_SQL_REAL((energy).net_joules_high)

jf_status jf_report_store_summary(const jf_report *report, const char *path, jf_error *err) {
    jf_database database;
    jf_database_open(&database, path);
    jf_database_script(
        &database,
        "BEGIN IMMEDIATE;"
        "DROP TABLE IF EXISTS summary; DROP TABLE IF EXISTS summary_sensors;"
        "DROP TABLE IF EXISTS summary_rows;"
        "CREATE TABLE summary (seconds REAL, estimated INTEGER, " ENERGY_COLUMNS ");"
        "CREATE TABLE summary_sensors (name TEXT, kind TEXT, source TEXT, estimated INTEGER,"
        " in_total INTEGER, idle_watts REAL, " ENERGY_COLUMNS ");"
        "CREATE TABLE summary_rows (name TEXT, type TEXT, calls REAL, seconds REAL,"
        " own_seconds REAL, estimated INTEGER, resolved INTEGER, " ENERGY_COLUMNS ")");
    const jf_totals *totals = &report->totals;
    jf_database_execute(&database, "INSERT INTO summary VALUES (?, ?, ?, ?, ?, ?)",
                        JF_SQL_VALUES(JF_SQL_REAL(totals->seconds), JF_SQL_INT(totals->estimated),
                                      ENERGY_VALUES(totals->energy)));
    for (size_t i = 0; i < report->sensors.count; i++) {
        const jf_sensor_totals *sensor = &report->sensors.items[i];
        const jf_sensor_info *info = sensor->info;
        jf_database_execute(
            &database, "INSERT INTO summary_sensors VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            JF_SQL_VALUES(JF_SQL_TEXT(info->name), JF_SQL_TEXT(jf_sensor_kind_name(info->kind)),
                          JF_SQL_TEXT(info->source), JF_SQL_INT(info->estimated),
                          JF_SQL_INT(info->in_total), JF_SQL_REAL(sensor->idle_watts),
                          ENERGY_VALUES(sensor->energy)));
    }
    for (size_t i = 0; i < report->rows.count; i++) {
        const jf_row *row = &report->rows.items[i];
        jf_database_execute(
            &database, "INSERT INTO summary_rows VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            JF_SQL_VALUES(JF_SQL_TEXT(row->name), JF_SQL_TEXT(row->type), JF_SQL_REAL(row->calls),
                          JF_SQL_REAL(row->seconds), JF_SQL_REAL(row->own_seconds),
                          JF_SQL_INT(totals->estimated), JF_SQL_INT(row->resolved),
                          ENERGY_VALUES(row->own)));
    }
    jf_database_script(&database, "COMMIT");
    return jf_database_close(&database, err);
}

jf_status jf_report_and_store(const char *path, jf_report **result, jf_error *err) {
    jf_report *report;
    JF_TRY(jf_report_open(path, NULL, &report, err));
    const jf_status status = jf_report_store_summary(report, path, err);
    if (status == JF_OK && result)
        *result = report;
    else
        jf_report_free(report);
    return status;
}
