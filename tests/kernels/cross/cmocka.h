/* What the kernels' tests use of cmocka, for cross builds, which have no library of it. */
#ifndef JF_TESTS_KERNELS_CROSS_CMOCKA_H
#define JF_TESTS_KERNELS_CROSS_CMOCKA_H

#include <stdio.h>
#include <stdlib.h>

struct CMUnitTest {
    const char *name;
    void (*run)(void **state);
};

#define cmocka_unit_test(function)                                                                 \
    { #function, function }
#define print_message printf
#define fail_msg(...) (printf(__VA_ARGS__), printf(" at %s:%d\n", __FILE__, __LINE__), exit(1))
#define assert_true(condition) ((condition) ? (void)0 : fail_msg("%s is false", #condition))
#define assert_false(condition) assert_true(!(condition))
#define assert_int_equal(a, b) assert_true((a) == (b))

static inline int run_tests(const struct CMUnitTest *tests, size_t count) {
    for (size_t i = 0; i < count; i++) {
        tests[i].run(NULL);
        printf("%s passed\n", tests[i].name);
    }
    return 0;
}

#define cmocka_run_group_tests(tests, set_up, tear_down)                                           \
    run_tests(tests, sizeof(tests) / sizeof *(tests))

#endif
