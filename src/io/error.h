/* The cause of a failure to read or write a file. */
#ifndef KRYLITH_IO_ERROR_H
#define KRYLITH_IO_ERROR_H

#include <stdbool.h>

typedef struct io_error {
    char text[8192]; /* room for the longest path and a cause */
} io_error;

__attribute__((cold, format(printf, 2, 3))) void io_set_error(io_error *error, const char *format,
                                                              ...);

/* Sets the message and is false, for `return IO_FAIL(...)`. */
#define IO_FAIL(...) (io_set_error(__VA_ARGS__), false)

#endif
