#include "analysis/fit/background.h"

#include <stdlib.h>

void jf_background_free(jf_background *background) {
    for (int i = 0; i < JF_LOAD_TRACKS; i++) {
        free(background->tracks[i].segments.items);
        free(background->tracks[i].weights.items);
    }
    free(background->unused.items);
    *background = (jf_background){0};
}
