/* Figures for people, with the digits that they deserve. */
#ifndef JF_REPORT_NUMBERS_H
#define JF_REPORT_NUMBERS_H

typedef struct {
    char text[48];
} jf_short_text;

/* Three digits and a unit to suit them, such as "12.3 mJ"; or "-" for NaN. */
jf_short_text jf_with_unit(double value, const char *unit);

/* The same, without the digits that its 95% interval leaves open, but with one at least. An
 * interval of NaN leaves none open. */
jf_short_text jf_within(double value, double low, double high, const char *unit);

/* Two digits, since an estimate is too rough for a third. */
jf_short_text jf_roughly(double value, const char *unit);

/* Such as "164 J to 170 J", rounded outwards to those digits; or empty for NaN. */
jf_short_text jf_interval_text(double low, double high, const char *unit);

/* 1 or 0: how many decimals an interval supports of a share that is shown in percent. */
int jf_percent_decimals(double low_share, double high_share);

/* A printf format for one double; or "-" for NaN. */
jf_short_text jf_formatted(const char *format, double value);

#endif
