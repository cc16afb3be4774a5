/* Arrays and blocks of vectors in host or device memory. They last until the end of the scope. */
#ifndef BLOCK_H
#define BLOCK_H

#include "scalar.h"

struct placement {
    krylith_memory memory; /* DEVICE means the host on the CPU back end */
    krylith_order order;
    int padding; /* added to the leading dimension */
    bool offset; /* starts off a 16-byte boundary, where the type allows that */
};

/* HOST on the CPU back end. */
krylith_memory usable(krylith_memory memory);
/* Copies from or to `memory` in the order of the stream, and waits. */
bool copy_bytes(void *to, const void *from, size_t bytes, krylith_memory memory, void *stream);
void *place_bytes(const void *bytes, size_t count, krylith_memory memory);
/* As reals of the type; NULL for NULL. */
void *place_reals(krylith_type type, const double *values, int64_t count, krylith_memory memory);

/* `values` is packed and column-major. The padding is NaN, and so is all else if it is NULL. */
krylith_vectors place_block(krylith_type type, const scalar *values, int64_t rows, int64_t columns,
                            struct placement placement);
/* Packed and column-major. Checks that the padding is as it was. */
scalar *read_block(krylith_type type, const krylith_vectors *block);
size_t block_bytes(krylith_type type, const krylith_vectors *block);
/* Whether a block that was placed without values still has none. */
bool is_untouched(krylith_type type, const krylith_vectors *block);

#endif
