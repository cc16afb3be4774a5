/* The forms in which kernels read a matrix. */
#ifndef KRY_LAYOUTS_H
#define KRY_LAYOUTS_H

#include "base/portable.h"

/* What a method needs of a matrix. */
enum {
    KRY_NEED_FORWARD = 1,
    KRY_NEED_ADJOINT = 2,
    KRY_NEED_SYMMETRY = 4,
    KRY_NEED_TERMS = 8,
    KRY_MAY_USE_SYMMETRY = 16 /* of a dense part, which need not have it */
};

/* An allocation. All zero means none. */
typedef struct kry_buffer {
    void *data;
    size_t bytes;
} kry_buffer;

/* Unsigned indices of 32 bits where they fit, and otherwise 64. */
typedef struct kry_indices {
    void *data;
    int32_t is_64;
} kry_indices;

KRY_INLINE uint64_t kry_index(kry_indices indices, int64_t i)
{
    return indices.is_64 ? ((const uint64_t *)indices.data)[i]
                         : ((const uint32_t *)indices.data)[i];
}

KRY_INLINE void kry_set_index(kry_indices indices, int64_t i, uint64_t value)
{
    if (indices.is_64)
        ((uint64_t *)indices.data)[i] = value;
    else
        ((uint32_t *)indices.data)[i] = (uint32_t)value;
}

/* An origin says where an update finds a stored value: an index, shifted past these flags. */
enum { KRY_ORIGIN_CONJUGATE = 1, KRY_ORIGIN_REAL = 2, KRY_ORIGIN_SHIFT = 2 };

/* The values of a sparse layout, and for an updatable matrix their origins. */
typedef struct kry_values {
    kry_buffer values;
    kry_buffer origins;
    int32_t origins_are_64;
    int32_t whole_batch; /* the values of a batch's other matrices follow the first's */
    int64_t count;
} kry_values;

/* Compressed rows, sorted and without duplicates. */
typedef struct kry_csr {
    int32_t rows, columns;
    kry_buffer offsets; /* int64_t; present whenever the layout is */
    kry_buffer indices; /* int32_t */
    kry_values entries;
} kry_csr;

/* The GPU's sparse layout; kernels/cuda/device/slices.h describes it. */
typedef struct kry_sliced {
    int32_t panels; /* blocks of columns, stored one below the other */
    int32_t slice_count;
    int32_t piece_count;
    int32_t slices_per_warp;
    int32_t run; /* the entries of every row come in runs of so many adjacent columns */
    int64_t word_count;
    int64_t scattered; /* entries whose column is not near a neighbouring lane's */
    kry_buffer slices; /* present whenever the layout is */
    kry_buffer words;
    kry_buffer run_words; /* if a run is longer than 1: the same for the first column of each */
    kry_buffer order;
    kry_buffer codes, table; /* if few values are distinct: each entry's place in a table of them */
    bool has_one_value;
    kry_buffer former; /* if it is renumbered: the caller's number of each row and column */
    kry_values entries;
} kry_sliced;

/* A dense A or A^H: entry (i, j) is values[i row_stride + j column_stride], conjugated if asked. */
typedef struct kry_dense {
    const void *values;
    int64_t row_stride, column_stride;
    int32_t rows, columns;
    int32_t by_rows; /* rows are contiguous; otherwise columns are */
    int32_t conjugate;
    int32_t triangle; /* a krylith_triangle */
} kry_dense;

/* Whether each line of a triangle's storage ends at the diagonal; otherwise it begins there. */
KRY_INLINE bool kry_ends_at_diagonal(const kry_dense *a)
{
    return (a->triangle == KRYLITH_LOWER) == (a->by_rows != 0);
}

#endif
