#include "sensor/sysfs.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/hash.h"

struct jf_sysfs_file {
    const char *folder, *name;
    int descriptor; /* Negative for a single reading. */
    bool can_be_replaced;
    uint64_t text_hash; /* Of the last reading. */
};

static int open_in(const char *folder, const char *name) {
    char path[PATH_MAX];
    if (snprintf(path, sizeof path, "%s/%s", folder, name) >= (int)sizeof path) {
        errno = ENAMETOOLONG;
        return -1;
    }
    return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

static bool read_start(int descriptor, char *text, size_t capacity) {
    ssize_t length = pread(descriptor, text, capacity - 1, 0);
    if (length < 0)
        return false;
    while (length > 0 && isspace((unsigned char)text[length - 1]))
        length--;
    text[length] = '\0';
    return true;
}

bool jf_sysfs_text(const char *folder, const char *name, char *text, size_t capacity) {
    const int descriptor = open_in(folder, name);
    if (descriptor < 0)
        return false;
    const bool ok = read_start(descriptor, text, capacity);
    const int cause = errno;
    close(descriptor);
    errno = cause;
    return ok;
}

static void close_file(void *state) {
    close(((jf_sysfs_file *)state)->descriptor);
}

jf_sysfs_file *jf_sysfs_open(jf_sensors *sensors, const char *folder, const char *name) {
    jf_sysfs_file *file = jf_sensors_alloc(sensors, sizeof *file);
    if (!file)
        return NULL;
    *file = (jf_sysfs_file){.folder = folder, .name = name, .descriptor = open_in(folder, name)};
    if (file->descriptor < 0)
        return NULL;
    struct statfs file_system;
    file->can_be_replaced =
        fstatfs(file->descriptor, &file_system) != 0 ||
        (file_system.f_type != SYSFS_MAGIC && file_system.f_type != PROC_SUPER_MAGIC);
    char text[32] = "";
    if (file->can_be_replaced && read_start(file->descriptor, text, sizeof text))
        file->text_hash = jf_hash_bytes(text, strlen(text));
    return jf_sensors_own(sensors, close_file, file) ? file : NULL;
}

/* Whoever mirrors the tree elsewhere, as a host does for its guests, may update a file by replacing
 * it, and our descriptor would keep the old one. */
static bool follow_replacement(jf_sysfs_file *file, char *text, size_t capacity) {
    struct stat facts;
    if (fstat(file->descriptor, &facts) == 0 && facts.st_nlink > 0)
        return true;
    const int descriptor = open_in(file->folder, file->name);
    if (descriptor < 0)
        return false;
    close(file->descriptor);
    file->descriptor = descriptor;
    return read_start(descriptor, text, capacity);
}

bool jf_sysfs_read_text(jf_sysfs_file *file, char *text, size_t capacity) {
    if (file->descriptor < 0)
        return jf_sysfs_text(file->folder, file->name, text, capacity);
    if (!read_start(file->descriptor, text, capacity))
        return false;
    if (!file->can_be_replaced)
        return true;
    /* Asking costs as much as reading, and a file that has just changed was still in use. */
    const bool ok = jf_hash_bytes(text, strlen(text)) != file->text_hash ||
                    follow_replacement(file, text, capacity);
    file->text_hash = jf_hash_bytes(text, strlen(text));
    return ok;
}

bool jf_sysfs_read_number(void *file, int64_t *value) {
    char text[32], *end;
    if (!jf_sysfs_read_text(file, text, sizeof text))
        return false;
    errno = 0;
    const int64_t number = strtoll(text, &end, 10);
    if (errno != 0 || end == text || *end) {
        errno = EINVAL;
        return false;
    }
    *value = number;
    return true;
}

bool jf_sysfs_number(const char *folder, const char *name, int64_t *value) {
    return jf_sysfs_read_number(&(jf_sysfs_file){folder, name, .descriptor = -1}, value);
}

bool jf_sysfs_find(jf_sensors *sensors, const char *folder, const char *pattern,
                   jf_sysfs_list *found) {
    *found = (jf_sysfs_list){0};
    struct dirent **entries;
    const int count = scandir(folder, &entries, NULL, versionsort);
    if (count < 0)
        return false;
    found->paths = jf_sensors_alloc(sensors, (size_t)count * sizeof *found->paths);
    for (int i = 0; i < count; i++) {
        if (found->paths && fnmatch(pattern, entries[i]->d_name, FNM_PERIOD) == 0)
            found->paths[found->count++] =
                jf_sensors_text(sensors, "%s/%s", folder, entries[i]->d_name);
        free(entries[i]);
    }
    free(entries);
    return true;
}
