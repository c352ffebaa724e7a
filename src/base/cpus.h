/* How many CPUs this process may keep busy. */
#ifndef JF_BASE_CPUS_H
#define JF_BASE_CPUS_H

/* The tightest CPU quota, in whole CPUs but at least 1, of the control groups (version 1 or 2)
 * that membership_file lists and of their ancestors. INT_MAX if there is none. */
int jf_cpu_quota(const char *sysfs_root, const char *membership_file);

/* The same for this process. */
int jf_own_cpu_quota(void);

/* The CPUs in the affinity mask, or the quota if that is less. */
int jf_cpus_available(void);

#endif
