/* A block's threads are fibres. Each runs as far ahead as its barriers let it, and blocks take
 * their threads in alternate orders, so a missing barrier gives wrong results. */
#include <setjmp.h>
#include <ucontext.h>

#include <cstdlib>

#include "emulator.h"

namespace {

constexpr unsigned MOST_THREADS = 1024, WARP_THREADS = 32, STACK_BYTES = 64 << 10;

/* After its first turn a fibre is resumed by a jump, since swapcontext makes a system call. */
struct fibre {
    bool exists, has_finished;
    jmp_buf place;
    const unsigned *awaited; /* It may go on once that count of releases is no longer seen. */
    unsigned seen;
    float offered;
} fibres[MOST_THREADS];

struct barrier {
    unsigned arrivals, releases;
} of_block, of_warp[MOST_THREADS / WARP_THREADS];

jmp_buf scheduler;
const std::function<void()> *running;

void give_way() {
    if (!_setjmp(fibres[threadIdx.x].place))
        _longjmp(scheduler, 1);
}

void run_kernels() {
    for (;; give_way()) {
        (*running)();
        fibres[threadIdx.x].has_finished = true;
    }
}

__attribute__((noinline)) void resume(fibre &self) {
    if (_setjmp(scheduler))
        return;
    if (self.exists)
        _longjmp(self.place, 1);
    self.exists = true;
    ucontext_t start;
    getcontext(&start);
    start.uc_stack = {malloc(STACK_BYTES), 0, STACK_BYTES};
    makecontext(&start, run_kernels, 0);
    setcontext(&start);
}

void arrive(barrier &at, unsigned parties) {
    fibre &self = fibres[threadIdx.x];
    self.awaited = &at.releases;
    self.seen = at.releases;
    if (++at.arrivals == parties)
        at = {0, at.releases + 1};
    give_way();
}

bool can_go_on(const fibre &self) {
    return !self.has_finished && (!self.awaited || *self.awaited != self.seen);
}

/* Returns whether any thread moved. */
bool run_warp(unsigned warp, unsigned order) {
    bool moved = false;
    for (bool again = true; again; moved |= again) {
        again = false;
        for (unsigned lane = 0; lane < WARP_THREADS; lane++) {
            fibre &self = fibres[threadIdx.x = warp * WARP_THREADS + (lane ^ order)];
            if (can_go_on(self)) {
                resume(self);
                again = true;
            }
        }
    }
    return moved;
}

} // namespace

void __syncthreads() {
    arrive(of_block, blockDim.x);
}

void __syncwarp() {
    arrive(of_warp[threadIdx.x / WARP_THREADS], WARP_THREADS);
}

float __shfl_xor_sync(unsigned mask, float x, int distance) {
    REQUIRE(mask == 0xffffffff && distance < int(WARP_THREADS));
    fibres[threadIdx.x].offered = x;
    __syncwarp();
    x = fibres[threadIdx.x ^ distance].offered;
    __syncwarp();
    return x;
}

void emulator::run_grid(unsigned blocks, unsigned threads, const std::function<void()> &kernel) {
    REQUIRE(threads % WARP_THREADS == 0);
    const unsigned warps = threads / WARP_THREADS;
    running = &kernel;
    blockDim.x = threads;
    for (blockIdx.x = 0; blockIdx.x < blocks; blockIdx.x++) {
        const bool backwards = blockIdx.x % 2;
        for (unsigned i = 0; i < threads; i++) {
            fibres[i].has_finished = false;
            fibres[i].awaited = nullptr;
        }
        for (bool moved = true; moved;) {
            moved = false;
            for (unsigned i = 0; i < warps; i++)
                moved |= run_warp(backwards ? warps - 1 - i : i, backwards * (WARP_THREADS - 1));
        }
        for (unsigned i = 0; i < threads; i++)
            REQUIRE(fibres[i].has_finished); /* Or it waits at a barrier that others left out. */
    }
}
