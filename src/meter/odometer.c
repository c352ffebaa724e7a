#include "meter/odometer.h"

#include <math.h>
#include <stdlib.h>

#include "base/size.h"
#include "meter/emit.h"
#include "meter/sheets.h"

typedef union {
    jf_energy_so_far energy;
    uint64_t words[sizeof(jf_energy_so_far) / sizeof(uint64_t)];
} energy_words;

void jf_odometer_post(jf_odometer *odometer, const jf_energy_so_far *energy) {
    const energy_words copy = {*energy};
    jf_sheets_post(&odometer->edition, odometer->sheets, copy.words, JF_COUNT_OF(copy.words));
}

bool jf_odometer_read(const jf_odometer *odometer, jf_energy_so_far *energy) {
    energy_words copy;
    jf_sheets_read(&odometer->edition, odometer->sheets, copy.words, JF_COUNT_OF(copy.words));
    if (isnan(copy.energy.joules))
        return false;
    *energy = copy.energy;
    return true;
}

void jf_energy_subtract(jf_energy_so_far *energy, const jf_energy_so_far *earlier) {
    energy->seconds -= earlier->seconds;
    energy->joules -= earlier->joules;
    energy->net_joules -= earlier->net_joules;
    for (size_t kind = 0; kind < JF_COUNT_OF(energy->joules_by_kind); kind++)
        if (!isnan(earlier->joules_by_kind[kind]))
            energy->joules_by_kind[kind] -= earlier->joules_by_kind[kind];
}

static jf_channel *channel_to_read;

static void attach_to_read(void) {
    const char *address = secure_getenv(JF_ODOMETER_VARIABLE);
    channel_to_read = address ? jf_channel_attach(address) : NULL;
}

bool jf_energy_get(jf_energy_so_far *energy) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    jf_channel *channel = jf_emit_channel();
    if (!jf_channel_is_recording(channel)) {
        pthread_once(&once, attach_to_read);
        channel = channel_to_read;
    }
    return jf_channel_is_recording(channel) && jf_odometer_read(&channel->odometer, energy);
}
