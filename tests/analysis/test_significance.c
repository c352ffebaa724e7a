#include "support/test.h"

#include "analysis/runs/significance.h"
#include "base/size.h"

TEST(student_p_values_match_closed_forms_and_tables) {
    const double values[] = {0, 0.01, 0.7, -1.5, 4, 60, 1e4};
    for (size_t i = 0; i < JF_COUNT_OF(values); i++) {
        const double t = values[i], with_one = 1 - atan(fabs(t)) / M_PI_2;
        const double with_two = 2 / (2 + t * t + fabs(t) * sqrt(2 + t * t));
        assert_near(jf_student_p_value(t, 1), with_one, 1e-9 * with_one);
        assert_near(jf_student_p_value(t, 2), with_two, 1e-9 * with_two);
        assert_near(jf_student_p_value(t, 20000), erfc(fabs(t) / M_SQRT2), 1e-4);
    }
    assert_near(jf_student_p_value(2.228139, 10), 0.05, 1e-6);
    assert_near(jf_student_p_value(3.645959, 30), 0.001, 1e-7);
}

TEST(means_with_no_spread_differ_only_if_they_are_unequal) {
    const jf_sampled_mean five = {5, 3, 0, 2}, six = {6, 3, 0, 2};
    assert_near(jf_t_test(five, five).p_value, 1, 0);
    assert_near(jf_t_test(five, six).p_value, 0, 0);
}

TEST(a_paired_test_is_students_for_few_pairs_and_ignores_a_wild_one_among_more) {
    double few[] = {3, 1, 2};
    const jf_test_result plain = jf_paired_test(few, JF_COUNT_OF(few));
    assert_near(plain.difference, 2, 1e-12);
    assert_near(plain.p_value, jf_student_p_value(2 * sqrt(3), 2), 1e-12);

    /* Clamped to 2, 2, 3, 4, 5, 5, whose squares about their mean add up to 9.5. */
    double more[] = {5, 1000, 3, 1, 4, 2};
    const jf_test_result trimmed = jf_paired_test(more, JF_COUNT_OF(more));
    assert_near(trimmed.difference, 3.5, 1e-12);
    assert_near(trimmed.margin, 3.182 * sqrt(9.5 / 12), 0.02);
}

TEST(holm_steps_down_by_the_weight_that_is_left) {
    double adjusted[4];
    jf_weighted_test tests[] = {{0.03, 1, &adjusted[0]},
                                {0.012, 6, &adjusted[1]},
                                {0.9, 1, &adjusted[2]},
                                {0.058, 2, &adjusted[3]}};
    jf_holm_adjust(tests, JF_COUNT_OF(tests));
    const double expected[] = {0.116, 0.02, 0.9, 0.116};
    for (size_t i = 0; i < JF_COUNT_OF(expected); i++)
        assert_near(adjusted[i], expected[i], 1e-12);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(student_p_values_match_closed_forms_and_tables),
        cmocka_unit_test(means_with_no_spread_differ_only_if_they_are_unequal),
        cmocka_unit_test(a_paired_test_is_students_for_few_pairs_and_ignores_a_wild_one_among_more),
        cmocka_unit_test(holm_steps_down_by_the_weight_that_is_left),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
