#include "base/options.h"

#include <string.h>

#include "base/error.h"
#include "base/size.h"

jf_status jf_options_copy(void *ours, size_t our_bytes, const void *given, jf_error *err) {
    memset(ours, 0, our_bytes);
    if (!given)
        return JF_OK;
    const size_t given_bytes = *(const size_t *)given;
    if (given_bytes < sizeof given_bytes)
        return jf_fail(err, JF_BAD_ARGUMENT, "options.size is not set; set it to sizeof options");
    for (size_t i = our_bytes; i < given_bytes; i++)
        if (((const char *)given)[i])
            return jf_fail(err, JF_UNSUPPORTED, "an option is newer than this library, %s",
                           jf_version());
    memcpy(ours, given, JF_MIN(our_bytes, given_bytes));
    return JF_OK;
}
