#include "report/numbers.h"

#include <math.h>
#include <stdio.h>

#include "base/size.h"

/* It has no decimal below step, which may be 0. */
static jf_short_text to_step(double value, double step, const char *unit) {
    static const char *const prefixes[] = {"n", "u", "m", "", "k", "M", "G", "T"};
    enum { NO_PREFIX = 3 };
    jf_short_text result = {"-"};
    if (isnan(value))
        return result;
    const int largest = *unit == 's' ? NO_PREFIX : (int)JF_COUNT_OF(prefixes) - 1;
    int prefix = NO_PREFIX;
    if (fabs(value) < 1e-10)
        value = 0;
    for (; value != 0 && fabs(value) < 0.9995 && prefix > 0; prefix--)
        value *= 1000;
    for (; fabs(value) >= 999.5 && prefix < largest; prefix++)
        value /= 1000;
    step /= pow(1000, prefix - NO_PREFIX);
    const int decimals = value == 0 || fabs(value) >= 99.95 || step > 0.5 ? 0
                         : fabs(value) >= 9.995 || step > 0.05            ? 1
                                                                          : 2;
    snprintf(result.text, sizeof result.text, "%.*f %s%s", decimals, value, prefixes[prefix], unit);
    return result;
}

jf_short_text jf_with_unit(double value, const char *unit) {
    return to_step(value, 0, unit);
}

static double leading_place(double value) {
    return pow(10, floor(log10(fabs(value))));
}

/* The place of the half-width's first digit, or of its second if the first is 1 or 2; or 0. */
static double supported_step(double low, double high) {
    return high > low && isfinite(high - low) ? leading_place((high - low) / 2 / 3) : 0;
}

static jf_short_text rounded(double value, double step, double (*whole)(double), const char *unit) {
    if (step == 0 || value == 0 || !isfinite(value))
        return to_step(value, 0, unit);
    step = fmin(step, leading_place(value));
    return to_step(whole(value / step) * step, step, unit);
}

jf_short_text jf_within(double value, double low, double high, const char *unit) {
    return rounded(value, supported_step(low, high), round, unit);
}

jf_short_text jf_roughly(double value, const char *unit) {
    return rounded(value, leading_place(value) / 10, round, unit);
}

jf_short_text jf_interval_text(double low, double high, const char *unit) {
    const double step = supported_step(low, high);
    jf_short_text result = {""};
    if (!isnan(low))
        snprintf(result.text, sizeof result.text, "%.20s to %.20s",
                 rounded(low, step, floor, unit).text, rounded(high, step, ceil, unit).text);
    return result;
}

int jf_percent_decimals(double low_share, double high_share) {
    return supported_step(100 * low_share, 100 * high_share) < 0.5;
}

jf_short_text jf_formatted(const char *format, double value) {
    jf_short_text cell = {"-"};
    if (!isnan(value))
        snprintf(cell.text, sizeof cell.text, format, value);
    return cell;
}
