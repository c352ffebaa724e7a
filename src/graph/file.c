#include "graph/file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/size.h"

static jf_status map_descriptor(int file, const char *path, jf_bytes *content, jf_error *err) {
    struct stat facts;
    if (fstat(file, &facts) != 0)
        return jf_fail_errno(err, "cannot read %s", path);
    if (!S_ISREG(facts.st_mode))
        return jf_fail(err, JF_BAD_FILE, "%s is not a regular file", path);
    if (facts.st_size == 0)
        return JF_OK;
    const void *data = mmap(NULL, (size_t)facts.st_size, PROT_READ, MAP_PRIVATE, file, 0);
    if (data == MAP_FAILED)
        return jf_fail_errno(err, "cannot read %s", path);
    *content = (jf_bytes){data, (size_t)facts.st_size};
    return JF_OK;
}

jf_status jf_file_map(const char *path, jf_bytes *content, jf_error *err) {
    *content = (jf_bytes){(const uint8_t *)"", 0};
    /* Without O_NONBLOCK, opening a named pipe would wait for a writer. */
    const int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (file < 0)
        return jf_fail_errno(err, "cannot open %s", path);
    const jf_status status = map_descriptor(file, path, content, err);
    close(file);
    return status;
}

void jf_file_unmap(jf_bytes content) {
    if (content.size)
        munmap((void *)content.data, content.size);
}

jf_status jf_file_read_at(int file, const char *path, size_t offset, size_t length, void *room,
                          jf_error *err) {
    for (size_t done = 0; done < length;) {
        const ssize_t got = pread(file, (char *)room + done, length - done, (off_t)(offset + done));
        if (got == 0)
            return jf_fail(err, JF_BAD_FILE, "%s became shorter while it was read", path);
        if (got < 0 && errno != EINTR)
            return jf_fail_errno(err, "cannot read %s", path);
        done += (size_t)JF_MAX(got, 0);
    }
    return JF_OK;
}

jf_status jf_file_write_at(int file, const char *path, size_t offset, size_t length,
                           const void *bytes, jf_error *err) {
    for (size_t done = 0; done < length;) {
        const ssize_t put =
            pwrite(file, (const char *)bytes + done, length - done, (off_t)(offset + done));
        if (put < 0 && errno != EINTR)
            return jf_fail_errno(err, "cannot write %s", path);
        done += (size_t)JF_MAX(put, 0);
    }
    return JF_OK;
}

bool jf_sources_have(const jf_source_list *sources, const char *path) {
    struct stat facts;
    const size_t count = stat(path, &facts) == 0 ? sources->count : 0;
    for (size_t i = 0; i < count; i++)
        if (sources->items[i].device == facts.st_dev && sources->items[i].inode == facts.st_ino)
            return true;
    return false;
}

jf_status jf_sources_add(jf_source_list *sources, const char *path, jf_error *err) {
    struct stat facts;
    if (jf_sources_have(sources, path) || stat(path, &facts) != 0)
        return JF_OK;
    return jf_array_push(sources, (jf_source){facts.st_dev, facts.st_ino}) ? JF_OK
                                                                           : jf_fail_memory(err);
}
