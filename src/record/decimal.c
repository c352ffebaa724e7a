#include "record/decimal.h"

#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "base/size.h"

/* An int64_t has 19 digits, and one more decides the rounding. */
enum { KEPT_DIGITS = 20, LARGEST_EXPONENT = 100000 };

/* The value is 0.DIGITS times 10^exponent, and the first digit is not 0. */
typedef struct {
    uint8_t digits[KEPT_DIGITS];
    int count, exponent;
} decimal;

static bool is_digit(char c) {
    return '0' <= c && c <= '9';
}

static bool take(const char **next, const char *prefix) {
    const size_t length = strlen(prefix);
    const bool found = **next == *prefix && strncmp(*next, prefix, length) == 0;
    *next += found ? length : 0;
    return found;
}

static bool take_sign_is_minus(const char **next) {
    return !take(next, "+") && (take(next, "-") || take(next, "\u2212"));
}

static int take_digits(const char **next, bool is_fraction, decimal *number) {
    const char *first = *next;
    for (; is_digit(**next); ++*next) {
        if (number->count == 0 && **next == '0') {
            number->exponent -= is_fraction;
            continue;
        }
        number->exponent += !is_fraction;
        if (number->count < KEPT_DIGITS)
            number->digits[number->count++] = (uint8_t)(**next - '0');
    }
    return (int)(*next - first);
}

static const char *separator_at(const char *next, char mark) {
    static const char *const separators[] = {",", ".", " ", "'", "\u00a0", "\u202f", "\u2019"};
    for (size_t i = 0; *next && *next != mark && i < JF_COUNT_OF(separators); i++) {
        const char *after = next;
        if (take(&after, separators[i]) && is_digit(*after))
            return separators[i];
    }
    return NULL;
}

static bool take_exponent(const char **next, decimal *number) {
    const bool is_negative = take_sign_is_minus(next);
    const char *first = *next;
    int exponent = 0;
    for (; is_digit(**next); ++*next)
        exponent = JF_MIN(exponent * 10 + (**next - '0'), LARGEST_EXPONENT);
    number->exponent += is_negative ? -exponent : exponent;
    return *next > first;
}

static bool read_decimal(const char *text, char mark, decimal *number) {
    const char *next = text;
    int digit_count = take_digits(&next, false, number);
    const char *separator = separator_at(next, mark);
    if (separator && (digit_count == 0 || digit_count > 3 || *text == '0'))
        return false;
    while (separator && take(&next, separator))
        if (take_digits(&next, false, number) != 3)
            return false;
    if (*next == mark) {
        next++;
        digit_count += take_digits(&next, true, number);
    }
    if (!separator && (take(&next, "e") || take(&next, "E")) && !take_exponent(&next, number))
        return false;
    if (take(&next, "%") || take(&next, " %") || take(&next, "\u00a0%"))
        number->exponent -= 2;
    return digit_count > 0 && !*next;
}

jf_number_status jf_number_parse(const char *text, char mark, int decimals, int64_t *scaled) {
    const bool is_negative = take_sign_is_minus(&text);
    decimal number = {0};
    if (!read_decimal(text, mark, &number))
        return JF_NUMBER_INVALID;
    const int whole_count = number.count ? number.exponent + decimals : 0;
    if (whole_count >= KEPT_DIGITS)
        return JF_NUMBER_TOO_LARGE;
    uint64_t magnitude = 0;
    for (int i = 0; i < whole_count; i++)
        magnitude = magnitude * 10 + number.digits[i];
    magnitude += whole_count >= 0 && number.digits[whole_count] >= 5;
    if (magnitude > INT64_MAX)
        return JF_NUMBER_TOO_LARGE;
    *scaled = is_negative ? -(int64_t)magnitude : (int64_t)magnitude;
    return JF_NUMBER_OK;
}

jf_shown_mark jf_number_shown_mark(const char *text) {
    if (!strpbrk(text, ".,"))
        return JF_MARK_ABSENT;
    int64_t unused;
    const bool suits_point = jf_number_parse(text, '.', 0, &unused) != JF_NUMBER_INVALID;
    const bool suits_comma = jf_number_parse(text, ',', 0, &unused) != JF_NUMBER_INVALID;
    if (suits_point == suits_comma)
        return suits_point ? JF_MARK_AMBIGUOUS : JF_MARK_ABSENT;
    return suits_point ? JF_MARK_POINT : JF_MARK_COMMA;
}

jf_seconds_text jf_number_seconds(int64_t time_ns) {
    jf_seconds_text seconds;
    int length = snprintf(seconds.text, sizeof seconds.text, "%s%" PRIdMAX ".%09" PRIdMAX,
                          time_ns < 0 ? "-" : "", imaxabs(time_ns / JF_NS_PER_S),
                          imaxabs(time_ns % JF_NS_PER_S));
    while (seconds.text[length - 1] == '0')
        length--;
    seconds.text[length - (seconds.text[length - 1] == '.')] = '\0';
    return seconds;
}
