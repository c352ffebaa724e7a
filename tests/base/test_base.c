#include "support/test.h"

#include <errno.h>

#include "base/arena.h"
#include "base/array.h"
#include "base/error.h"
#include "base/options.h"

TEST(messages_gain_context_and_stay_on_one_line) {
    jf_error err;
    assert_int_equal(jf_fail(&err, JF_BAD_MODEL, "node %s", "a\n\x1b[2Jb"), JF_BAD_MODEL);
    jf_error_prefix(&err, "model %d", 3);
    assert_string_equal(err.message, "model 3: node a??[2Jb");
    assert_int_equal(err.status, JF_BAD_MODEL);

    errno = ENOENT;
    assert_int_equal(jf_fail_errno(&err, "cannot open x"), JF_SYSTEM);
    assert_string_equal(err.message, "cannot open x: No such file or directory");
}

TEST(an_arena_gives_separate_zeroed_room) {
    jf_arena arena = {0};
    for (size_t bytes = 0; bytes < 200000; bytes = bytes * 3 + 1) {
        unsigned char *room = jf_arena_alloc(&arena, bytes, 1);
        require(room, "no room for %zu bytes", bytes);
        assert_int_equal((uintptr_t)room % _Alignof(max_align_t), 0);
        for (size_t i = 0; i < bytes; i++)
            assert_int_equal(room[i], 0);
        memset(room, 0xff, bytes);
    }
    assert_null(jf_arena_alloc(&arena, SIZE_MAX / 2, 4));
    assert_string_equal(jf_arena_printf(&arena, "%s-%d", "cpu", 1), "cpu-1");
    jf_arena_free(&arena);
}

TEST(an_array_keeps_its_items_when_it_cannot_grow) {
    JF_ARRAY(int) numbers = {0};
    for (int i = 0; i < 1000; i++)
        require(jf_array_push(&numbers, i), "no memory");
    assert_false(jf_array_reserve(&numbers, SIZE_MAX / 2));
    assert_int_equal(numbers.count, 1000);
    assert_int_equal(numbers.items[999], 999);
    free(numbers.items);
}

TEST(options_may_be_older_or_newer_than_the_library) {
    struct {
        size_t size, first, second, third;
    } given = {.size = 2 * sizeof(size_t), .first = 1, .second = 2};
    struct {
        size_t size, first, second;
    } ours;
    jf_error err;
    assert_ok(jf_options_copy(&ours, sizeof ours, &given, &err), err);
    assert_true(ours.first == 1 && ours.second == 0);

    given.size = sizeof given;
    assert_ok(jf_options_copy(&ours, sizeof ours, &given, &err), err);
    assert_int_equal(ours.second, 2);
    given.third = 3;
    assert_int_equal(jf_options_copy(&ours, sizeof ours, &given, &err), JF_UNSUPPORTED);
    given.size = 0;
    assert_int_equal(jf_options_copy(&ours, sizeof ours, &given, &err), JF_BAD_ARGUMENT);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(messages_gain_context_and_stay_on_one_line),
        cmocka_unit_test(an_arena_gives_separate_zeroed_room),
        cmocka_unit_test(an_array_keeps_its_items_when_it_cannot_grow),
        cmocka_unit_test(options_may_be_older_or_newer_than_the_library),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
