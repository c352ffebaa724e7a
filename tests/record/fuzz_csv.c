/* Imports the three CSV files. */
#include "fuzz_import.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    fuzz_path paths[JF_COUNT_OF(CSV_NAMES)];
    write_parts(data, size, CSV_NAMES, JF_COUNT_OF(CSV_NAMES), paths);
    const jf_import_csv_options options = {sizeof options, paths[0].text, paths[1].text,
                                           *paths[2].text ? paths[2].text : NULL, 0};
    const fuzz_path output = recording_path();
    jf_imported imported = {0};
    jf_error err;
    if (goes_on(jf_read_csv(&options, output.text, &imported, &err), &err, &imported, size))
        require_stored(jf_import_csv(output.text, &options, NULL, NULL, &err), &err, output.text);
    return 0;
}
