/* csrc/api/ defines every function of fasttf.h, and nothing below it calls them. */
#pragma once

#include "model/arrays.h"

/* Passes `status` on, and keeps the cause of a failure for ftf_error_message. */
ftf_status ftf_report(ftf_status status, const ftf_error *error);

/* Runs `call`, which may use `error`. */
#define FTF_REPORTING(call)                                                                        \
    ftf_error cause, *const error = &cause;                                                        \
    cause.message[0] = '\0';                                                                       \
    return ftf_report(call, error)

#define FTF_REQUIRE(pointer)                                                                       \
    do {                                                                                           \
        if (!(pointer))                                                                            \
            return FTF_REFUSE(error, #pointer " is NULL");                                         \
    } while (0)

/* Where a new object goes, which is NULL until it is made. */
#define FTF_REQUIRE_RESULT(pointer)                                                                \
    do {                                                                                           \
        FTF_REQUIRE(pointer);                                                                      \
        *(pointer) = NULL;                                                                         \
    } while (0)

/* Refuses dense buffers that share memory. */
ftf_status ftf_check_apart(const void *input, size_t input_size, const void *result,
                           size_t result_size, ftf_error *error);
