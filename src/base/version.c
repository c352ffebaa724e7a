#include "jouleflow/status.h"

const char *jf_version(void) {
    return JF_VERSION;
}
