#include "io/write.h"

#include "io/output.h"

#include <float.h>
#include <inttypes.h>

bool io_write_array(const char *path, krylith_type type, int64_t rows, int64_t columns,
                    const void *values, io_error *error)
{
    io_output *output = io_output_open(path, error);
    if (!output)
        return false;
    const bool single = type == KRYLITH_FLOAT || type == KRYLITH_COMPLEX_FLOAT;
    const int parts = type == KRYLITH_COMPLEX_FLOAT || type == KRYLITH_COMPLEX_DOUBLE ? 2 : 1;
    io_output_print(output, "%%%%MatrixMarket matrix array %s general\n%" PRId64 " %" PRId64 "\n",
                    parts == 2 ? "complex" : "real", rows, columns);
    for (int64_t i = 0; i < rows * columns * parts; i++) {
        const double value = single ? ((const float *)values)[i] : ((const double *)values)[i];
        io_output_print(output, "%.*g%c", single ? FLT_DECIMAL_DIG : DBL_DECIMAL_DIG, value,
                        i % parts == parts - 1 ? '\n' : ' ');
    }
    return io_output_close(output, error);
}
