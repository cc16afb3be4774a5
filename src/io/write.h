/* Writing vectors as a Matrix Market array. */
#ifndef KRYLITH_IO_WRITE_H
#define KRYLITH_IO_WRITE_H

#include "io/error.h"

#include <krylith.h>

/* `values` is packed and column-major. Each gets the digits that it needs to read back exactly. */
bool io_write_array(const char *path, krylith_type type, int64_t rows, int64_t columns,
                    const void *values, io_error *error);

#endif
