/* Carbon and cost, from the rates that the user gives. */
#include <math.h>
#include <string.h>

#include "analysis/runs/parameters.h"
#include "analysis/summary.h"
#include "base/options.h"
#include "base/text.h"

static const double JOULES_PER_KWH = 3.6e6;

enum { LONGEST_CURRENCY_BYTES = 16 };

typedef struct {
    const char *title, *example;
    double least, most; /* The upper bound only catches a slip, such as a PUE in percent. */
} rate_rule;

static const rate_rule INTENSITY = {"the carbon intensity, in g CO2e per kWh,", "380", 0, 1e4},
                       PRICE = {"the price per kWh", "0.30", 0, 1e9},
                       PUE = {"the PUE", "1.2", 1, 10};

/* Leaves the value alone if there is no text. */
static jf_status parse_rate(const rate_rule *rule, const char *text, double *value, jf_error *err) {
    if (!text)
        return JF_OK;
    if (strchr(text, ','))
        return jf_fail(err, JF_BAD_ARGUMENT,
                       "%s has a comma in \"%.40s\", which could mark decimals or thousands; write "
                       "it like %s",
                       rule->title, text, rule->example);
    const double number =
        jf_parameter_number(&(jf_parameter){.value = text, .value_length = strlen(text)});
    if (!(rule->least <= number && number <= rule->most))
        return jf_fail(err, JF_BAD_ARGUMENT,
                       "%s must be a number from %.0f to %.0f, such as %s, not \"%.40s\"",
                       rule->title, rule->least, rule->most, rule->example, text);
    *value = fabs(number); /* "-0" would show its sign. */
    return JF_OK;
}

/* The currency is left as NULL if nothing was asked for. */
static jf_status parse_rates(const jf_footprint_options *given, jf_footprint *rates,
                             jf_error *err) {
    jf_footprint_options options;
    JF_TRY(jf_options_copy(&options, sizeof options, given, err));
    *rates = (jf_footprint){.pue = 1, .grams_per_kwh = NAN, .price_per_kwh = NAN};
    JF_TRY(parse_rate(&INTENSITY, options.carbon_intensity, &rates->grams_per_kwh, err));
    JF_TRY(parse_rate(&PRICE, options.price, &rates->price_per_kwh, err));
    JF_TRY(parse_rate(&PUE, options.pue, &rates->pue, err));
    if (options.currency && !options.price)
        return jf_fail(err, JF_BAD_ARGUMENT, "a currency needs a price per kWh; none is looked up");
    if (options.currency && strlen(options.currency) > LONGEST_CURRENCY_BYTES)
        return jf_fail(err, JF_BAD_ARGUMENT, "a currency is a label of up to %d bytes, such as EUR",
                       LONGEST_CURRENCY_BYTES);
    if (options.carbon_intensity || options.price || options.pue)
        rates->currency = options.currency ? options.currency : "";
    return JF_OK;
}

static jf_footprint_amounts amounts_of(const jf_footprint *rates, double joules) {
    const double kwh = joules * rates->pue / JOULES_PER_KWH;
    return (jf_footprint_amounts){kwh, kwh * rates->grams_per_kwh, kwh * rates->price_per_kwh};
}

jf_status jf_footprint_check(const jf_footprint_options *options, jf_error *err) {
    jf_footprint rates;
    return parse_rates(options, &rates, err);
}

jf_status jf_report_set_footprint(jf_report *report, const jf_footprint_options *options,
                                  jf_error *err) {
    jf_footprint rates, *footprint = NULL;
    JF_TRY(parse_rates(options, &rates, err));
    if (rates.currency) {
        rates.currency = jf_text_valid_utf8(&report->arena, rates.currency);
        if (!rates.currency || !JF_ARENA_FILL(&report->arena, footprint, 1))
            return jf_fail_memory(err);
        *footprint = rates;
        footprint->estimated = report->totals.estimated;
        footprint->total = amounts_of(&rates, report->totals.energy.joules);
        footprint->per_unit = amounts_of(&rates, report->totals.per_unit.joules);
    }
    report->footprint = footprint;
    return JF_OK;
}

const jf_footprint *jf_report_footprint(const jf_report *report) {
    return report->footprint;
}
