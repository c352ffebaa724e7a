#include <glob.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "base/draft.h"
#include "support/folder.h"
#include "support/test.h"

static void replace(const char *path, const char *text) {
    jf_error err;
    assert_ok(jf_replace_file(path, text, strlen(text), &err), err);
}

static void assert_holds(const char *path, const char *text) {
    char content[64] = "";
    FILE *file = fopen(path, "r");
    require(file && fgets(content, sizeof content, file), "cannot read %s", path);
    fclose(file);
    assert_string_equal(content, text);
}

static void assert_no_draft_is_left(void) {
    glob_t found;
    assert_int_equal(glob(".jouleflow-*", 0, NULL, &found), GLOB_NOMATCH);
}

TEST(the_old_file_stays_until_the_new_one_is_whole) {
    replace("out", "old");
    jf_draft draft;
    jf_error err;
    assert_ok(jf_draft_open(&draft, "out", &err), err);
    fputs("new", draft.file);
    fflush(draft.file);
    assert_holds("out", "old");
    assert_ok(jf_draft_finish(&draft, JF_OK, &err), err);
    assert_holds("out", "new");
    assert_no_draft_is_left();
}

TEST(a_draft_that_is_given_up_changes_nothing) {
    replace("out", "old");
    jf_draft draft;
    jf_error err;
    assert_ok(jf_draft_open(&draft, "out", &err), err);
    fputs("new", draft.file);
    assert_int_equal(jf_draft_finish(&draft, JF_INTERRUPTED, &err), JF_INTERRUPTED);
    assert_holds("out", "old");
    assert_no_draft_is_left();
}

TEST(a_write_that_fails_keeps_the_old_file) {
    replace("out", "old");
    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){4, usual.rlim_max});
    jf_error err;
    const jf_status status = jf_replace_file("out", "too long", 8, &err);
    setrlimit(RLIMIT_FSIZE, &usual);
    assert_int_equal(status, JF_SYSTEM);
    assert_contains(err.message, "cannot write out: File too large");
    assert_holds("out", "old");
    assert_no_draft_is_left();
}

TEST(links_and_permissions_are_kept) {
    replace("real", "old");
    assert_int_equal(chmod("real", 0640) | symlink("real", "link"), 0);
    replace("link", "new");
    assert_holds("real", "new");
    struct stat facts;
    assert_true(lstat("link", &facts) == 0 && S_ISLNK(facts.st_mode));
    assert_true(stat("real", &facts) == 0 && (facts.st_mode & 0777) == 0640);
}

TEST(the_longest_name_can_be_written) {
    char name[NAME_MAX + 1] = "";
    memset(name, 'n', NAME_MAX);
    replace(name, "new");
    assert_holds(name, "new");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        test_in_folder(the_old_file_stays_until_the_new_one_is_whole),
        test_in_folder(a_draft_that_is_given_up_changes_nothing),
        test_in_folder(a_write_that_fails_keeps_the_old_file),
        test_in_folder(links_and_permissions_are_kept),
        test_in_folder(the_longest_name_can_be_written),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
