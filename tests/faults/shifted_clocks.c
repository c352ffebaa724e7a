/* Preloaded, it moves the wall clock and the time since boot by the seconds in the file `clocks`.
 */
#include <fcntl.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
int clock_gettime(clockid_t clock, struct timespec *now) {
    int64_t shifts_s[2] = {0, 0};
    const int file =
        clock == CLOCK_REALTIME || clock == CLOCK_BOOTTIME ? open("clocks", O_RDONLY) : -1;
    if (file >= 0 && (read(file, shifts_s, sizeof shifts_s) < 0 || close(file) != 0))
        return -1;
    const int result = (int)syscall(SYS_clock_gettime, clock, now);
    now->tv_sec += shifts_s[clock == CLOCK_BOOTTIME];
    return result;
}

time_t time(time_t *also) {
    struct timespec now = {0};
    clock_gettime(CLOCK_REALTIME, &now);
    return also ? *also = now.tv_sec : now.tv_sec;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
