/* cmocka, with the headers that it needs and a few assertions of our own. */
#ifndef JF_TESTS_TEST_H
#define JF_TESTS_TEST_H

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

/* cmocka leaves a failed test by longjmp, which analysers cannot see; abort() tells them. */
#define require(condition, ...)                                                                    \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            fail_msg(__VA_ARGS__);                                                                 \
            abort();                                                                               \
        }                                                                                          \
    } while (0)

#define assert_ok(call, err) require((call) == JF_OK, "%s", (err).message)

#define assert_contains(text, part)                                                                \
    require(strstr((text), (part)), "\"%s\" does not contain \"%s\"", (text), (part))

#define assert_near(got, want, tolerance)                                                          \
    require(fabs((double)(got) - (double)(want)) <= (tolerance), "%s is %.9g, not %.9g +- %.3g",   \
            #got, (double)(got), (double)(want), (double)(tolerance))

#define TEST(name) static void name(void **state __attribute__((unused)))

#endif
