/* How the engine spells a plan's trade-off as series, and the analysis finds it again.
 *
 * Every subject has the type below, and a site that is the same for all of one plan. Its name is
 * the number of a result, from 1, or 0 for the plan itself. A text is the type of its quantity. */
#ifndef JF_BASE_TRADE_OFF_VALUES_H
#define JF_BASE_TRADE_OFF_VALUES_H

#define JF_TRADE_OFF_TYPE "(trade-off)"

enum { JF_MOST_TRADE_OFF_RESULTS = 100 };

#endif
