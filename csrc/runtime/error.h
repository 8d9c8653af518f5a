/* The cause behind a status, in words. */
#pragma once

#include "fasttf.h"

typedef struct {
    char message[256];
    int system_error; /* errno, with FTF_IO_ERROR */
} ftf_error;

/* Writes the message, with no control characters from anyone's text, and returns `status`. */
__attribute__((format(printf, 3, 4))) ftf_status ftf_fail(ftf_error *error, ftf_status status,
                                                          const char *format, ...);

#define FTF_REFUSE(error, ...) ftf_fail(error, FTF_INVALID_ARGUMENT, __VA_ARGS__)

#define FTF_TRY(call)                                                                              \
    do {                                                                                           \
        ftf_status tried = (call);                                                                 \
        if (tried != FTF_OK)                                                                       \
            return tried;                                                                          \
    } while (0)
