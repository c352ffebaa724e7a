#include "record/journal.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/size.h"

enum { LONGEST_COMMIT_S = 3 };

static jf_side_path beside(const char *path, const char *ending) {
    jf_side_path side;
    snprintf(side.text, sizeof side.text, "%s%s", path, ending);
    return side;
}

jf_side_path jf_journal_of(const char *path) {
    return beside(path, "-journal");
}

/* The journal of a commit to several databases ends with a path and these bytes. After the
 * rollback, SQLite deletes the file at that path. */
static bool names_another_file(const char *journal) {
    static const char MAGIC[8] = "\xd9\xd5\x05\xf9\x20\xa1\x63\xd7";
    const int descriptor = open(journal, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return false;
    char ending[sizeof MAGIC];
    const bool names_one = lseek(descriptor, -(off_t)sizeof ending, SEEK_END) >= 0 &&
                           read(descriptor, ending, sizeof ending) == sizeof ending &&
                           memcmp(ending, MAGIC, sizeof ending) == 0;
    close(descriptor);
    return names_one;
}

jf_status jf_journal_check(const char *path, jf_error *err) {
    static const char *const endings[] = {"-journal", "-wal", "-shm"};
    for (size_t i = 0; i < JF_COUNT_OF(endings); i++) {
        const jf_side_path side = beside(path, endings[i]);
        struct stat file;
        if (lstat(side.text, &file) == 0 &&
            (!S_ISREG(file.st_mode) || (i == 0 && names_another_file(side.text))))
            return jf_fail(err, JF_BAD_FILE, "%s is not the journal of a recording; remove it",
                           side.text);
    }
    return JF_OK;
}

/* Where no lock shows that a commit is under way, as from another node, a reader would take its
 * journal for that of a killed recorder and undo it. So only a journal that stays is undone. */
bool jf_journal_is_abandoned(const char *path) {
    const jf_side_path journal = jf_journal_of(path);
    const int64_t deadline_ns = jf_now_ns() + LONGEST_COMMIT_S * JF_NS_PER_S;
    for (struct stat file; stat(journal.text, &file) == 0; usleep(1000))
        if (jf_now_ns() > deadline_ns || time(NULL) - file.st_mtime > JF_SILENT_WRITER_S)
            return true;
    return false;
}
