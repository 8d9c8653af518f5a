#include "runtime/cgroup.h"

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#define LINE_SIZE 1024
#define PATH_SIZE (3 * LINE_SIZE)

static FILE *open_in(const char *folder, const char *name)
{
    char path[PATH_SIZE + 32];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    return fopen(path, "re");
}

/* Leaves alone what it cannot read, such as the "max" of an unlimited group. */
static void read_numbers(const char *folder, const char *name, long long *first, long long *second)
{
    FILE *file = open_in(folder, name);
    if (!file)
        return;
    if (fscanf(file, "%lld", first) == 1 && second && fscanf(file, "%lld", second) != 1)
        *second = 0;
    fclose(file);
}

static bool lists_cpu(const char *controllers)
{
    char enclosed[LINE_SIZE + 2];
    snprintf(enclosed, sizeof enclosed, ",%s,", controllers);
    return strstr(enclosed, ",cpu,") != NULL;
}

/* A quota binds the groups below it too, so look all the way up to the mount point. */
static int least_quota_above(char *folder, size_t mount_length, int least)
{
    for (;;) {
        long long quota = 0, period = 0;
        read_numbers(folder, "cpu.max", &quota, &period);
        read_numbers(folder, "cpu.cfs_quota_us", &quota, NULL);
        read_numbers(folder, "cpu.cfs_period_us", &period, NULL);
        if (quota > 0 && period > 0 && (quota - 1) / period < least)
            least = (int)((quota - 1) / period + 1);
        char *slash = strrchr(folder + mount_length, '/');
        if (!slash)
            return least;
        *slash = '\0';
    }
}

/* The process's group in the unified hierarchy, or in the v1 hierarchy that has `cpu`. */
static bool find_group(const char *root, bool unified, char *group)
{
    FILE *file = open_in(root, "proc/self/cgroup");
    if (!file)
        return false;
    char line[LINE_SIZE], controllers[LINE_SIZE];
    bool found = false;
    while (!found && fgets(line, sizeof line, file))
        found = unified ? sscanf(line, "0::%[^\n]", group) == 1
                        : sscanf(line, "%*d:%[^:]:%[^\n]", controllers, group) == 2 &&
                              lists_cpu(controllers);
    fclose(file);
    return found;
}

static int apply_mount(const char *root, const char *line, int least)
{
    char top[LINE_SIZE], mount[LINE_SIZE], type[16], options[LINE_SIZE], group[LINE_SIZE];
    const char *details = strstr(line, " - ");
    if (!details || sscanf(line, "%*s %*s %*s %s %s", top, mount) != 2 ||
        sscanf(details, " - %15s %*s %s", type, options) != 2)
        return least;
    bool unified = strcmp(type, "cgroup2") == 0;
    if (!(unified || (strcmp(type, "cgroup") == 0 && lists_cpu(options))) ||
        !find_group(root, unified, group))
        return least;

    /* A container mounts only its own part of the hierarchy, from `top` down. */
    size_t top_length = strcmp(top, "/") == 0 ? 0 : strlen(top);
    const char *below = strncmp(group, top, top_length) == 0 ? group + top_length : "";
    char folder[PATH_SIZE];
    if (snprintf(folder, sizeof folder, "%s%s%s", root, mount, below) >= PATH_SIZE)
        return least;
    return least_quota_above(folder, strlen(root) + strlen(mount), least);
}

int ftf_cgroup_cpu_limit(const char *root)
{
    int least = INT_MAX;
    FILE *mounts = open_in(root, "proc/self/mountinfo");
    if (!mounts)
        return least;
    char line[LINE_SIZE];
    while (fgets(line, sizeof line, mounts))
        least = apply_mount(root, line, least);
    fclose(mounts);
    return least;
}
