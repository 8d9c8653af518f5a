/* The .ftf format, as docs/format.md specifies it. */
#pragma once

#include "file/checksum.h"
#include "model/model.h"

#include <string.h>

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "model files are read and written in place, which takes a little-endian CPU"
#endif

#define FTF_MAGIC "\211FTF\r\n\032\n"
#define FTF_FORMAT_VERSION 1
#define FTF_MAX_FILE_SIZE ((size_t)1 << 36)

#define FTF_WORD ((size_t)8)
#define FTF_HEADER_SIZE (3 * FTF_WORD) /* the magic, the version and the file's size */

static inline uint64_t ftf_word_at(const char *bytes)
{
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

static inline const char *ftf_dtype_name(ftf_dtype dtype)
{
    return dtype == FTF_FLOAT32 ? "float32" : dtype == FTF_FLOAT64 ? "float64" : "text";
}

/* ---- write.c ---- */

/* Refuses a model that no file may hold. */
ftf_status ftf_encoded_size(const ftf_stage *root, size_t *size, ftf_error *error);

/* `size` is the encoded size. */
void ftf_encode(const ftf_stage *root, void *bytes, size_t size);

/* ---- read.c ---- */

/* `header` has the file's first FTF_HEADER_SIZE bytes, or all of a shorter one. */
ftf_status ftf_check_header(const char *header, size_t file_size, ftf_error *error);

/* `checksum` may have absorbed some of the bytes already. Layers copy their arrays, unless there
 * is a `lender` that owns the bytes. */
ftf_status ftf_decode(const void *bytes, size_t size, ftf_checksum checksum, ftf_stage *lender,
                      ftf_model **model, ftf_error *error);

/* ---- disk.c ---- */

ftf_status ftf_load_file(const char *path, ftf_model **model, ftf_error *error);
ftf_status ftf_save_file(const ftf_stage *root, const char *path, ftf_error *error);
