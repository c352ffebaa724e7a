/* The carbon and the cost of a report's joules. See docs/measuring.md. */
#ifndef JOULEFLOW_FOOTPRINT_H
#define JOULEFLOW_FOOTPRINT_H

#include "jouleflow/report.h"

/* Numbers are texts such as "0.30", so that zero is a value. NULL means not given. */
typedef struct {
    size_t size;                  /* sizeof(jf_footprint_options) */
    const char *carbon_intensity; /* Grams of CO2e per kWh. */
    const char *price;            /* Per kWh. */
    const char *currency;         /* Only a label for the price, such as "EUR". */
    const char *pue;              /* What the building draws for each joule; 1 by default. */
} jf_footprint_options;

/* NaN where the rate was not given, or the recording has no reading. */
typedef struct {
    double kwh; /* With the PUE. */
    double grams_co2e, cost;
} jf_footprint_amounts;

/* Later releases may add fields at the end. */
typedef struct {
    double pue, grams_per_kwh, price_per_kwh; /* The last two are NaN if not given. */
    const char *currency;                     /* May be empty. */
    bool estimated;                           /* Some of the joules are an estimate. */
    jf_footprint_amounts total;               /* The mean per run. */
    jf_footprint_amounts per_unit;            /* NaN without the report's option per. */
} jf_footprint;

/* Fails as jf_report_set_footprint would, so that a job need not run first. */
JF_API jf_status jf_footprint_check(const jf_footprint_options *options, jf_error *err);

/* Gives the report a footprint, which its formats then show. Options that give nothing remove it.
 * A failure leaves the report as it was. */
JF_API jf_status jf_report_set_footprint(jf_report *report, const jf_footprint_options *options,
                                         jf_error *err);

/* NULL if it has none. It lasts until jf_report_free. */
JF_API const jf_footprint *jf_report_footprint(const jf_report *report);

#endif
