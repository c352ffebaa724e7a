/* Memory for large arrays: tensors, packed weights, spans. */
#ifndef JF_BASE_PAGES_H
#define JF_BASE_PAGES_H

#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { JF_CACHE_LINE_BYTES = 64, JF_HUGE_PAGE_BYTES = 2 << 20 };

/* Aligned to a cache line and not zeroed; free() releases it. NULL only with no memory. A large
 * block asks for huge pages, which spare most of its page faults and TLB misses. */
static inline void *jf_pages_alloc(size_t bytes) {
    const size_t huge_bytes = bytes / JF_HUGE_PAGE_BYTES * JF_HUGE_PAGE_BYTES;
    void *memory;
    if (posix_memalign(&memory, huge_bytes ? JF_HUGE_PAGE_BYTES : JF_CACHE_LINE_BYTES,
                       bytes ? bytes : 1) != 0)
        return NULL;
    if (huge_bytes)
        madvise(memory, huge_bytes, MADV_HUGEPAGE);
    return memory;
}

/* Hands back the whole pages of a range. Those of a mapped file are read again if they are needed,
 * and others become zeros. */
static inline void jf_pages_discard(const void *memory, size_t bytes) {
    const size_t page_bytes = (size_t)getpagesize(), lead = -(uintptr_t)memory % page_bytes;
    if (bytes >= lead + page_bytes)
        madvise((char *)memory + lead, (bytes - lead) / page_bytes * page_bytes, MADV_DONTNEED);
}

#endif
