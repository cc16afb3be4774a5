/* Reading a matrix or vectors from a file, plain or gzipped. */
#ifndef KRYLITH_IO_READ_H
#define KRYLITH_IO_READ_H

#include "io/error.h"
#include "io/matrix.h"

#include <stdio.h>

/* A matrix needs its banner: without one, triplets would pass for a table of three columns. */
typedef enum io_accept { IO_MARKET_ONLY, IO_MARKET_OR_TABLE } io_accept;

/* The path "-" is standard input. A symmetric matrix comes back with both triangles. Memory follows
 * the entries read, whatever the header claims. After a failure *matrix is empty. */
bool io_read_file(const char *path, io_accept accept, io_matrix *matrix, io_error *error);

/* The same from an open stream, which messages call `name`. */
bool io_read_stream(FILE *stream, const char *name, io_accept accept, io_matrix *matrix,
                    io_error *error);

/* What messages call the file at `path`. */
const char *io_input_name(const char *path);

#endif
