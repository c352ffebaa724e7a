/* Resuming from a checkpoint that this release did not write. */
#include <sys/stat.h>

#include "base/draft.h"
#include "base/hash.h"
#include "jouleflow/map.h"
#include "map/message.h"
#include "support/folder.h"
#include "support/model_text.h"
#include "support/test.h"

static const char PATH[] = "out/.unfinished-map/checkpoint";

static jf_parcel checkpoint_of(const char *format, const char *identity) {
    jf_parcel parcel = {0};
    jf_parcel_number(&parcel, 0);
    jf_parcel_text(&parcel, format);
    jf_parcel_text(&parcel, identity);
    require(!parcel.out_of_memory, "out of memory");
    const uint64_t checksum =
        jf_hash_bytes(parcel.items + sizeof checksum, parcel.count - sizeof checksum);
    memcpy(parcel.items, &checksum, sizeof checksum);
    return parcel;
}

static void assert_refused(const char *checkpoint, size_t size, const char *cause) {
    jf_error err;
    assert_ok(jf_replace_file(PATH, checkpoint, size, &err), err);
    const jf_map_options options = {sizeof options,
                                    model_write("input x n; y = Neg x; output y;"),
                                    (const char *[]){"x=x.npy"},
                                    1,
                                    "out",
                                    .resumes = true};
    assert_int_not_equal(jf_map_files(&options, &(jf_map_summary){0}, &err), JF_OK);
    assert_contains(err.message, cause);
    assert_contains(err.message, "without --resume, map starts again");
    assert_int_equal(access(PATH, F_OK), 0);
}

TEST(it_is_refused_with_the_cause_and_kept) {
    jf_tensor *x;
    jf_error err;
    assert_ok(jf_tensor_create(JF_FLOAT32, 1, (int64_t[]){3}, &x, &err), err);
    assert_ok(jf_tensor_save_npy(x, "x.npy", &err), err);
    jf_tensor_free(x);
    assert_int_equal(mkdir("out", 0700) || mkdir("out/.unfinished-map", 0700), 0);

    jf_parcel parcel = checkpoint_of("jouleflow map 2", "");
    assert_refused(parcel.items, parcel.count, "is from another release than this Jouleflow");
    free(parcel.items);
    parcel = checkpoint_of("jouleflow map 1", "Jouleflow's release\t99.0\n");
    assert_refused(parcel.items, parcel.count, "differed in Jouleflow's release (99.0, not ");
    for (size_t i = 0; i < parcel.count; i += 13) {
        assert_refused(parcel.items, i, "checkpoint is damaged");
        parcel.items[i] ^= 1;
        assert_refused(parcel.items, parcel.count, "checkpoint is damaged");
        parcel.items[i] ^= 1;
    }
    free(parcel.items);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        test_in_folder(it_is_refused_with_the_cause_and_kept),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
