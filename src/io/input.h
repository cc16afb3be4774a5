/* The bytes of a stream, inflated if it is gzip. */
#ifndef KRYLITH_IO_INPUT_H
#define KRYLITH_IO_INPUT_H

#include <stdbool.h>
#include <stdio.h>
#include <zlib.h>

typedef struct io_input {
    FILE *stream;
    const char *failure; /* the cause, once reading has failed */
    z_stream zlib;       /* next_in and avail_in serve plain streams too */
    bool gzip;
    bool inside_member;
    unsigned char ahead[1 << 15];
} io_input;

void io_input_open(io_input *input, FILE *stream);
void io_input_close(io_input *input);

/* Returns the bytes read, which are fewer than `size` only at the end or after a failure. */
size_t io_input_read(io_input *input, char *bytes, unsigned size);

#endif
