/* A plain table of real numbers, one row a line, separated by blanks, commas or semicolons. */
#ifndef KRYLITH_IO_TABLE_H
#define KRYLITH_IO_TABLE_H

#include "io/matrix.h"
#include "io/text.h"

/* Reads from the first number to the end of the file. */
bool io_read_table(io_text *text, io_matrix *matrix);

#endif
