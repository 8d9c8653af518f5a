#include "runtime/error.h"

#include <stdarg.h>
#include <stdio.h>

ftf_status ftf_fail(ftf_error *error, ftf_status status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    return status;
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
    }
    return "unknown status";
}
