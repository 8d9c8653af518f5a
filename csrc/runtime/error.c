#include "runtime/error.h"

#include <stdarg.h>
#include <stdio.h>

ftf_status ftf_fail(ftf_error *error, ftf_status status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    for (char *letter = error->message; *letter; letter++)
        if ((unsigned char)*letter < ' ' || *letter == 0x7f)
            *letter = '?';
    return status;
}
