#include "base/cpus.h"

#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/size.h"

/* The first two numbers in a file. What is missing, or a word such as "max", reads as 0. */
static void read_numbers(const char *folder, const char *name, long long numbers[2]) {
    char path[PATH_MAX], line[64] = "";
    FILE *file = NULL;
    if (snprintf(path, sizeof path, "%s/%s", folder, name) < (int)sizeof path)
        file = fopen(path, "re");
    if (file && !fgets(line, sizeof line, file))
        line[0] = '\0';
    if (file)
        fclose(file);
    char *rest;
    numbers[0] = strtoll(line, &rest, 10);
    numbers[1] = strtoll(rest, NULL, 10);
}

static int folder_quota(const char *folder) {
    long long quota_us[2], period_us[2];
    read_numbers(folder, "cpu.max", quota_us);
    period_us[0] = quota_us[1];
    if (quota_us[0] <= 0) {
        read_numbers(folder, "cpu.cfs_quota_us", quota_us);
        read_numbers(folder, "cpu.cfs_period_us", period_us);
    }
    if (quota_us[0] <= 0 || period_us[0] <= 0)
        return INT_MAX;
    /* Rounding up would have the kernel stall every thread at the end of each period. */
    return (int)JF_MAX(1, JF_MIN(quota_us[0] / period_us[0], INT_MAX));
}

/* A container may see only its own group, mounted at the root, so the root is read too. */
static int lineage_quota(const char *sysfs_root, const char *hierarchy, const char *group) {
    char folder[PATH_MAX];
    const int length =
        snprintf(folder, sizeof folder, "%s/fs/cgroup%s%s", sysfs_root, hierarchy, group);
    if (length >= (int)sizeof folder)
        return INT_MAX;
    char *below_root = folder + length - strlen(group);
    for (int tightest = INT_MAX;;) {
        const int quota = folder_quota(folder);
        tightest = JF_MIN(tightest, quota);
        char *slash = strrchr(below_root, '/');
        if (!slash)
            return tightest;
        *slash = '\0';
    }
}

int jf_cpu_quota(const char *sysfs_root, const char *membership_file) {
    int tightest = lineage_quota(sysfs_root, "", "");
    FILE *file = fopen(membership_file, "re");
    if (!file)
        return tightest;
    /* Each line is "ID:CONTROLLERS:GROUP", and version 2 names no controllers. */
    for (char line[PATH_MAX]; fgets(line, sizeof line, file);) {
        char *rest = line;
        strsep(&rest, ":");
        char *controllers = strsep(&rest, ":");
        const char *group = strsep(&rest, "\n");
        const char *hierarchy = group && !*controllers ? "" : NULL;
        while (group && controllers)
            if (strcmp(strsep(&controllers, ","), "cpu") == 0)
                hierarchy = "/cpu";
        const int quota = hierarchy ? lineage_quota(sysfs_root, hierarchy, group) : INT_MAX;
        tightest = JF_MIN(tightest, quota);
    }
    fclose(file);
    return tightest;
}

int jf_own_cpu_quota(void) {
    const char *root = getenv("JOULEFLOW_SYSFS");
    return jf_cpu_quota(root && *root ? root : "/sys", "/proc/self/cgroup");
}

int jf_cpus_available(void) {
    cpu_set_t mask[8]; /* Linux allows 8192 CPUs, and a set holds 1024. */
    const int allowed =
        sched_getaffinity(0, sizeof mask, mask) == 0 ? CPU_COUNT_S(sizeof mask, mask) : 1;
    const int quota = jf_own_cpu_quota();
    return JF_MIN(allowed, quota);
}
