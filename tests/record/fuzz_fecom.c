/* Imports a folder of FECoM's experiment files, or of its raw logs. */
#include "fuzz_import.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    fuzz_path paths[JF_COUNT_OF(FECOM_NAMES)];
    write_parts(data, size, FECOM_NAMES, JF_COUNT_OF(FECOM_NAMES), paths);
    const jf_import_fecom_options options = {sizeof options, fuzz_folder(), NULL};
    const fuzz_path output = recording_path();
    jf_imported imported = {0};
    jf_error err;
    if (goes_on(jf_read_fecom(&options, output.text, &imported, &err), &err, &imported, size))
        require_stored(jf_import_fecom(output.text, &options, NULL, NULL, &err), &err, output.text);
    return 0;
}
