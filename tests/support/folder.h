/* A temporary folder as the working folder of a test. Use these as its set-up and tear-down. */
#ifndef JF_TESTS_FOLDER_H
#define JF_TESTS_FOLDER_H

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static inline int enter_new_folder(void **state) {
    char *path = *state = strdup(P_tmpdir "/jouleflow-XXXXXX");
    return path && mkdtemp(path) ? chdir(path) : -1;
}

static inline int remove_entry(const char *path, const struct stat *facts, int kind,
                               struct FTW *at) {
    (void)facts, (void)kind, (void)at;
    return remove(path);
}

static inline int remove_folder(void **state) {
    const int result = chdir("/") || nftw(*state, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    free(*state);
    return result;
}

#define test_in_folder(test) cmocka_unit_test_setup_teardown(test, enter_new_folder, remove_folder)

#endif
