#include "analysis/trade_off.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/size.h"
#include "base/trade_off_values.h"

typedef struct {
    const char *quantity;
    size_t offset;
    bool is_text;
} field;

#define IN_PLAN(member) #member, offsetof(jf_trade_off, member)
static const field PLAN_FIELDS[] = {{IN_PLAN(model), true},
                                    {IN_PLAN(goal), true},
                                    {IN_PLAN(metric), true},
                                    {IN_PLAN(max_error), false},
                                    {IN_PLAN(estimated), false},
                                    {IN_PLAN(net), false},
                                    {0}};

#define IN_RESULT(member) #member, offsetof(jf_trade_off_result, member)
static const field RESULT_FIELDS[] = {
    {IN_RESULT(name), true},     {IN_RESULT(device), true},
    {IN_RESULT(threads), false}, {IN_RESULT(batch), false},
    {IN_RESULT(joules), false},  {IN_RESULT(latency_s), false},
    {IN_RESULT(error), false},   {IN_RESULT(within_budget), false},
    {IN_RESULT(chosen), false},  {0}};

static void set_field(const field *f, void *record, const char *text, double number) {
    void *place = (char *)record + f->offset;
    if (f->is_text)
        *(const char **)place = text;
    else
        *(double *)place = number;
}

static void clear(const field *fields, void *record) {
    for (const field *f = fields; f->quantity; f++)
        set_field(f, record, "", NAN);
}

static void take_value(const jf_recording *recording, const jf_recorded_value *value,
                       jf_trade_off *trade_off) {
    const jf_recorded_label *quantity = &recording->labels.items[value->quantity];
    const size_t number = strtoul(recording->labels.items[value->subject].name, NULL, 10);
    if (number > JF_MOST_TRADE_OFF_RESULTS)
        return;
    while (trade_off->result_count < number)
        clear(RESULT_FIELDS, &trade_off->results[trade_off->result_count++]);
    void *record = number ? (void *)&trade_off->results[number - 1] : trade_off;
    for (const field *f = number ? RESULT_FIELDS : PLAN_FIELDS; f->quantity; f++)
        if (strcmp(f->quantity, quantity->name) == 0)
            set_field(f, record, quantity->type, value->value);
}

/* Which plan the value is of; or NULL. */
static const char *plan_of(const jf_recording *recording, const jf_recorded_value *value) {
    const jf_recorded_label *subject = &recording->labels.items[value->subject];
    return strcmp(subject->type, JF_TRADE_OFF_TYPE) == 0 ? subject->site : NULL;
}

bool jf_take_trade_off(jf_recording *recording, jf_trade_off *trade_off) {
    jf_recorded_values *values = &recording->values;
    const char *latest = NULL;
    for (size_t i = values->count; !latest && i-- > 0;)
        latest = plan_of(recording, &values->items[i]);
    *trade_off = (jf_trade_off){0};
    if (!latest)
        return true;
    if (!JF_ARENA_FILL(&recording->arena, trade_off->results, JF_MOST_TRADE_OFF_RESULTS))
        return false;
    clear(PLAN_FIELDS, trade_off);
    size_t kept = 0;
    for (size_t i = 0; i < values->count; i++) {
        const char *plan = plan_of(recording, &values->items[i]);
        if (!plan)
            values->items[kept++] = values->items[i];
        else if (strcmp(plan, latest) == 0)
            take_value(recording, &values->items[i], trade_off);
    }
    values->count = kept;
    return true;
}
