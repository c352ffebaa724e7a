#include "support/test.h"

#include "analysis/machine/agreement.h"

static jf_load_power within(double watts, double margin_watts) {
    return (jf_load_power){watts, watts - margin_watts, watts + margin_watts, .cpu_share = 1};
}

/* In blocks, the loads drew 12 W and 2 W. */
static void assert_verdict(jf_load_power heavy, jf_load_power light, jf_check_verdict verdict,
                           const char *reason) {
    const jf_load_powers powers = {{{within(12, 0.3), heavy}, {within(2, 0.3), light}}};
    const jf_agreement agreement = jf_agreement_judge(&powers);
    assert_int_equal(agreement.verdict, verdict);
    assert_contains(agreement.reason, reason);
}

TEST(loads_agree_within_their_intervals) {
    assert_verdict(within(11.3, 0.5), within(2.7, 0.5), JF_CHECK_AGREE, "the same watts");
}

TEST(either_load_can_disagree_in_either_direction) {
    assert_verdict(within(11, 0.5), within(2, 0.5), JF_CHECK_DISAGREE, "do not get");
    assert_verdict(within(13, 0.5), within(2, 0.5), JF_CHECK_DISAGREE, "do not get");
    assert_verdict(within(12, 0.5), within(3, 0.5), JF_CHECK_DISAGREE, "do not get");
}

TEST(smeared_loads_disagree_unless_the_intervals_admit_it) {
    assert_verdict(within(7, 0.5), within(7, 0.5), JF_CHECK_DISAGREE, "do not get");
    assert_verdict(within(7, 6), within(7, 6), JF_CHECK_INCONCLUSIVE, "apart");
}

TEST(loads_of_one_power_prove_nothing) {
    const jf_load_power same = within(0, 0.1);
    const jf_load_powers powers = {{{same, same}, {same, same}}};
    assert_int_equal(jf_agreement_judge(&powers).verdict, JF_CHECK_INCONCLUSIVE);
}

TEST(a_missing_or_disturbed_load_is_not_judged) {
    assert_verdict(within(NAN, 0), within(2, 0.5), JF_CHECK_INCONCLUSIVE, "estimate");
    jf_load_power preempted = within(6, 0.5);
    preempted.cpu_share = 0.5;
    assert_verdict(preempted, within(2, 0.5), JF_CHECK_INCONCLUSIVE, "other programs");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(loads_agree_within_their_intervals),
        cmocka_unit_test(either_load_can_disagree_in_either_direction),
        cmocka_unit_test(smeared_loads_disagree_unless_the_intervals_admit_it),
        cmocka_unit_test(loads_of_one_power_prove_nothing),
        cmocka_unit_test(a_missing_or_disturbed_load_is_not_judged),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
