/* The tests hold numbers of all four types as double complex, and convert them at the library. */
#ifndef SCALAR_H
#define SCALAR_H

#include <complex.h>
#include <krylith.h>
#include <stdbool.h>

typedef double complex scalar;
typedef long double complex wide_scalar;

extern const krylith_type TYPES[4];

const char *type_name(krylith_type type);
bool is_complex(krylith_type type);
bool is_single(krylith_type type);
krylith_type real_type(krylith_type type);
size_t scalar_size(krylith_type type);
double epsilon(krylith_type type);

/* Unlike real + I * imaginary, this keeps a NaN or an infinity in its own part. */
scalar from_parts(double real, double imaginary);
/* The nearest number of the type. */
scalar rounded(krylith_type type, scalar value);
void put_scalar(krylith_type type, void *array, int64_t index, scalar value);
scalar get_scalar(krylith_type type, const void *array, int64_t index);

/* A copy, multiplied by `factor` and rounded to the type; NULL for NULL. */
scalar *scaled(krylith_type type, const scalar *values, int64_t count, scalar factor);
long double norm(const scalar *values, int64_t count);
long double distance(const scalar *x, const scalar *y, int64_t count);
bool same_bits(const scalar *x, const scalar *y, int64_t count);

#endif
