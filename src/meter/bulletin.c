#include "meter/bulletin.h"

#include <math.h>

#include "base/clock.h"
#include "base/size.h"
#include "meter/sheets.h"

typedef union {
    jf_costliest costliest;
    uint64_t words[sizeof(jf_costliest) / sizeof(uint64_t)];
} sheet_words;

void jf_bulletin_begin(jf_bulletin *bulletin) {
    bulletin->begun_ns = jf_now_ns();
    jf_bulletin_post(bulletin, NULL);
}

void jf_bulletin_post(jf_bulletin *bulletin, const jf_costliest *costliest) {
    const sheet_words copy = {costliest ? *costliest : (jf_costliest){.watts = {NAN, NAN}}};
    jf_sheets_post(&bulletin->edition, bulletin->sheets, copy.words, JF_COUNT_OF(copy.words));
}

void jf_bulletin_read(const jf_bulletin *bulletin, jf_costliest *costliest) {
    sheet_words copy;
    jf_sheets_read(&bulletin->edition, bulletin->sheets, copy.words, JF_COUNT_OF(copy.words));
    *costliest = copy.costliest;
    /* The job can write here too. */
    costliest->count = JF_MIN(costliest->count, JF_COSTLIEST_CALLS);
    for (size_t i = 0; i < costliest->count; i++)
        costliest->calls[i].name[JF_CALL_NAME_BYTES - 1] = '\0';
}
