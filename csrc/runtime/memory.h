/* Memory aligned for any vector. Release it with free(). */
#pragma once

#include <stddef.h>

#define FTF_ALIGNMENT ((size_t)64)

void *ftf_allocate(size_t size);
