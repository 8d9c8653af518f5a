/* Model files on a file system. They are read rather than mapped, since a mapped file that someone
 * truncates would end the process. */
#include "file/format.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* Summed while it is still in cache. */
#define READ_BYTES ((size_t)256 << 10)
#define WRITE_BYTES ((size_t)1 << 30)

static ftf_status fail(const char *verb, const char *path, int cause, ftf_error *error)
{
    if (cause == ENOMEM)
        return FTF_OUT_OF_MEMORY;
    error->system_error = cause;
    return ftf_fail(error, FTF_IO_ERROR, "cannot %s '%.160s': %s", verb, path, strerror(cause));
}

static ftf_status check_regular(const struct stat *file, const char *verb, const char *path,
                                ftf_error *error)
{
    if (S_ISDIR(file->st_mode))
        return fail(verb, path, EISDIR, error);
    return S_ISREG(file->st_mode)
               ? FTF_OK
               : FTF_REFUSE(error, "cannot %s '%.160s': it is not a regular file", verb, path);
}

static ftf_status read_at(int file, const char *path, char *bytes, size_t first, size_t end,
                          ftf_error *error)
{
    while (first < end) {
        const ssize_t count = pread(file, bytes + first, end - first, (off_t)first);
        if (count == 0)
            return ftf_fail(error, FTF_BAD_FILE, "the model file was cut short as it was read");
        if (count < 0 && errno != EINTR)
            return fail("read", path, errno, error);
        first += count < 0 ? 0 : (size_t)count;
    }
    return FTF_OK;
}

/* A file's bytes, which last as long as any layer that has its arrays there. */
typedef struct {
    ftf_stage counted;
    char *bytes;
} contents;

static void free_contents(ftf_stage *stage) { free(((contents *)stage)->bytes); }

static ftf_status read_and_decode(int file, const char *path, contents *whole, size_t size,
                                  ftf_model **model, ftf_error *error)
{
    char *bytes = whole->bytes = ftf_allocate(size);
    if (!bytes)
        return FTF_OUT_OF_MEMORY;
    ftf_checksum checksum = ftf_checksum_start();
    for (size_t first = 0; first < size; first += READ_BYTES) {
        FTF_TRY(read_at(file, path, bytes, first, ftf_min(first + READ_BYTES, size), error));
        ftf_checksum_absorb(&checksum, bytes, ftf_min(first + READ_BYTES, size - FTF_WORD));
    }
    return ftf_decode(bytes, size, checksum, &whole->counted, model, error);
}

static ftf_status load_open_file(int file, const char *path, ftf_model **model, ftf_error *error)
{
    struct stat facts;
    if (fstat(file, &facts) != 0)
        return fail("read", path, errno, error);
    FTF_TRY(check_regular(&facts, "read", path, error));
    const size_t size = (size_t)facts.st_size;
    char header[FTF_HEADER_SIZE];
    FTF_TRY(read_at(file, path, header, 0, ftf_min(size, sizeof header), error));
    FTF_TRY(ftf_check_header(header, size, error));
    contents *whole = ftf_stage_allocate(sizeof *whole, free_contents);
    if (!whole)
        return FTF_OUT_OF_MEMORY;
    const ftf_status status = read_and_decode(file, path, whole, size, model, error);
    ftf_stage_release(&whole->counted);
    return status;
}

ftf_status ftf_load_file(const char *path, ftf_model **model, ftf_error *error)
{
    const int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK); /* a pipe must not hang it */
    if (file < 0)
        return fail("read", path, errno, error);
    const ftf_status status = load_open_file(file, path, model, error);
    close(file);
    return status;
}

/* Returns errno, or 0. */
static int fill_and_close(int file, const struct stat *earlier, const char *bytes, size_t size)
{
    int cause = 0;
    if (earlier) {
        /* What was granted to one group must not pass to another. */
        const bool has_group = fchown(file, earlier->st_uid, earlier->st_gid) == 0 ||
                               fchown(file, (uid_t)-1, earlier->st_gid) == 0;
        fchmod(file, earlier->st_mode & (has_group ? 0777 : 0707));
    }
    for (size_t first = 0; first < size && !cause;) {
        const ssize_t count = write(file, bytes + first, ftf_min(size - first, WRITE_BYTES));
        cause = count < 0 && errno != EINTR ? errno : 0;
        first += count < 0 ? 0 : (size_t)count;
    }
    if (!cause && fsync(file) != 0 && errno != EINVAL)
        cause = errno;
    return close(file) != 0 && !cause ? errno : cause;
}

static int folder_length(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? (int)(slash + 1 - path) : 0;
}

/* Writes a new file beside `target` and renames it. Returns errno, or 0. */
static int write_beside(const char *target, const struct stat *earlier, const char *bytes,
                        size_t size)
{
    static atomic_uint serial;
    char *temporary = NULL;
    int file;
    do {
        free(temporary);
        if (asprintf(&temporary, "%.*s.ftf-%ld-%u.tmp", folder_length(target), target,
                     (long)getpid(), serial++) < 0)
            return ENOMEM;
        file = open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, earlier ? 0600 : 0666);
    } while (file < 0 && errno == EEXIST);
    int cause = file < 0 ? errno : fill_and_close(file, earlier, bytes, size);
    if (!cause && rename(temporary, target) != 0)
        cause = errno;
    if (cause && file >= 0)
        unlink(temporary);
    free(temporary);
    return cause;
}

/* Where a chain of symbolic links ends, whether or not there is a file. NULL sets errno. */
static char *follow_links(const char *path)
{
    enum { MOST_LINKS = 40 };
    char *current = strdup(path), target[PATH_MAX];
    for (int count = 0; current && count < MOST_LINKS; count++) {
        const int length = (int)readlink(current, target, sizeof target);
        if (length <= 0)
            return current;
        char *next;
        if (asprintf(&next, "%.*s%.*s", *target == '/' ? 0 : folder_length(current), current,
                     length, target) < 0)
            next = NULL;
        free(current);
        current = next;
    }
    const int cause = current ? ELOOP : ENOMEM;
    free(current);
    errno = cause;
    return NULL;
}

/* `path` comes to hold all the bytes, or stays as it was. */
static ftf_status replace_file(const char *path, const void *bytes, size_t size, ftf_error *error)
{
    struct stat earlier;
    const bool exists = stat(path, &earlier) == 0;
    if (exists)
        FTF_TRY(check_regular(&earlier, "write", path, error));
    char *target = NULL;
    if ((exists && faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) != 0) ||
        !(target = follow_links(path)))
        return fail("write", path, errno, error);
    const int cause = write_beside(target, exists ? &earlier : NULL, bytes, size);
    free(target);
    return cause ? fail("write", path, cause, error) : FTF_OK;
}

ftf_status ftf_save_file(const ftf_stage *root, const char *path, ftf_error *error)
{
    size_t size;
    FTF_TRY(ftf_encoded_size(root, &size, error));
    void *bytes = ftf_allocate(size);
    if (!bytes)
        return FTF_OUT_OF_MEMORY;
    ftf_encode(root, bytes, size);
    const ftf_status status = replace_file(path, bytes, size, error);
    free(bytes);
    return status;
}
