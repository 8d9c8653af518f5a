#pragma once

/* The CPUs that the process's cgroup v1 or v2 quota pays for, rounded up, or INT_MAX without a
 * quota. `root` goes before every path that is read: "" for the real file system. */
int ftf_cgroup_cpu_limit(const char *root);
