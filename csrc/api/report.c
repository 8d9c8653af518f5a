#include "api/report.h"

#include <errno.h>

static _Thread_local ftf_error latest;

const char *ftf_version(void) { return FTF_VERSION; }
const char *ftf_error_message(void) { return latest.message; }

ftf_status ftf_report(ftf_status status, const ftf_error *error)
{
    if (status == FTF_OK)
        return status;
    const bool has_cause = error->message[0] && status != FTF_OUT_OF_MEMORY;
    ftf_fail(&latest, status, "%s", has_cause ? error->message : ftf_status_text(status));
    if (status == FTF_IO_ERROR)
        errno = error->system_error;
    return status;
}

ftf_status ftf_check_apart(const void *input, size_t input_size, const void *result,
                           size_t result_size, ftf_error *error)
{
    const uintptr_t a = (uintptr_t)input, b = (uintptr_t)result;
    if (input_size && result_size && a < b + result_size && b < a + input_size)
        return FTF_REFUSE(error, "the results would overwrite the input");
    return FTF_OK;
}

const char *ftf_status_text(ftf_status status)
{
    switch (status) {
    case FTF_OK:
        return "success";
    case FTF_INVALID_ARGUMENT:
        return "invalid argument";
    case FTF_OUT_OF_MEMORY:
        return "out of memory";
    case FTF_UNSUPPORTED_CPU:
        return "FASTTF_ISA names a kernel set that cannot run on this CPU";
    case FTF_CANCELLED:
        return "cancelled";
    case FTF_NOT_FINITE:
        return "a row holds or leads to NaN or infinity";
    case FTF_UNKNOWN_PARAMETER:
        return "unknown parameter";
    case FTF_IO_ERROR:
        return "the file cannot be read or written";
    case FTF_BAD_FILE:
        return "not a model file, or one that is cut short or damaged";
    case FTF_NEWER_FILE:
        return "the model file is from a newer version of fasttf";
    }
    return "unknown status";
}
