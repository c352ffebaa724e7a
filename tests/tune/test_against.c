/* The command's half of --against, with a shell script for the interpreter. */
#include <sys/stat.h>

#include "cli/against.h"
#include "support/folder.h"
#include "support/test.h"

static void use_script(const char *text) {
    FILE *file = fopen("python", "w");
    require(file, "cannot write the script");
    fprintf(file, "#!/bin/sh\n%s\n", text);
    fclose(file);
    assert_int_equal(chmod("python", 0700) || setenv("JOULEFLOW_PYTHON", "./python", 1), 0);
}

TEST(each_setting_is_one_argument) {
    use_script("printf '%s|' \"$@\" >&2; exit 1");
    const char *const inputs[] = {"x=a b.npy", "y=c.npy"};
    const against_options options = {"onnxruntime", "-m.onnx", "p", "e", inputs, 2, 4, 2.5};
    jf_error err;
    assert_int_equal(against_run(&options, &err), JF_UNAVAILABLE);
    assert_string_equal(err.message,
                        "--against: -m|jouleflow._against|--runtime=onnxruntime|--model=-m.onnx|"
                        "--plan=p|--exported=e|--batch=4|--time-limit=2.5|--input=x=a b.npy|"
                        "--input=y=c.npy|");
}

TEST(the_outcome_is_that_of_the_interpreter) {
    jf_error err;
    use_script("exit 0");
    assert_ok(against_check("onnxruntime", &err), err);
    use_script("printf 'noise\\nthe cause\\n\\n' >&2; exit 1");
    assert_int_equal(against_check("onnxruntime", &err), JF_UNAVAILABLE);
    assert_string_equal(err.message, "--against: the cause");
    use_script("kill -KILL $$");
    assert_int_equal(against_check("onnxruntime", &err), JF_SYSTEM);
    assert_contains(err.message, "signal 9");
    unlink("python");
    assert_int_equal(against_check("onnxruntime", &err), JF_SYSTEM);
    assert_contains(err.message, "cannot start ./python");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        test_in_folder(each_setting_is_one_argument),
        test_in_folder(the_outcome_is_that_of_the_interpreter),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
