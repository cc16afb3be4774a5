/* From entries in any order to sorted compressed rows. */
#ifndef KRY_ASSEMBLE_H
#define KRY_ASSEMBLE_H

#include "matrix/handle.h"

/* Entries in the back end's memory. The coordinates are checked, and assembling consumes the
 * buffers. Each of the two is given by indices, or by offsets if the entries are grouped by it. */
typedef struct kry_entries {
    int32_t rows, columns;
    int64_t count;
    kry_buffer row_indices, column_indices;
    const int64_t *row_offsets, *column_offsets;
    const int32_t *borrowed_rows; /* in place of row_indices */
    krylith_type type;
    krylith_triangle triangle;
    const void *values;
    bool conjugate;
    kry_indices origins; /* of the values; without data, each is its own */
    bool keep_origins;
} kry_entries;

/* With `merge`, duplicates are added up; without, they stay side by side, in their order. On
 * failure the caller releases `csr` and `merge`. */
krylith_status kry_assemble(krylith_context *context, kry_entries *entries, kry_csr *csr,
                            kry_merge *merge);

/* Allocates the line of each of `count` entries. */
krylith_status kry_expand(krylith_context *context, const int64_t *offsets, int64_t lines,
                          int64_t count, kry_buffer *indices);

krylith_status kry_allocate_values(krylith_context *context, kry_values *values, krylith_type type,
                                   int64_t count, bool origins, bool origins_are_64);
void kry_release_values(krylith_context *context, kry_values *values);
void kry_release_csr(krylith_context *context, kry_csr *csr);
void kry_release_sliced(krylith_context *context, kry_sliced *sliced);

#endif
