#include "scalar.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "harness.h"

const krylith_type TYPES[4] = {KRYLITH_FLOAT, KRYLITH_DOUBLE, KRYLITH_COMPLEX_FLOAT,
                               KRYLITH_COMPLEX_DOUBLE};

const char *type_name(krylith_type type)
{
    static const char *const names[] = {"float", "double", "complex_float", "complex_double"};
    return names[type - KRYLITH_FLOAT];
}

bool is_complex(krylith_type type)
{
    return type == KRYLITH_COMPLEX_FLOAT || type == KRYLITH_COMPLEX_DOUBLE;
}

bool is_single(krylith_type type)
{
    return type == KRYLITH_FLOAT || type == KRYLITH_COMPLEX_FLOAT;
}

krylith_type real_type(krylith_type type)
{
    return is_single(type) ? KRYLITH_FLOAT : KRYLITH_DOUBLE;
}

size_t scalar_size(krylith_type type)
{
    return (is_single(type) ? sizeof(float) : sizeof(double)) * (is_complex(type) ? 2 : 1);
}

double epsilon(krylith_type type)
{
    return is_single(type) ? FLT_EPSILON : DBL_EPSILON;
}

scalar from_parts(double real, double imaginary)
{
    union {
        double parts[2];
        scalar value;
    } number = {{real, imaginary}};
    return number.value;
}

static void put_real(krylith_type type, void *array, int64_t index, double value)
{
    if (is_single(type))
        ((float *)array)[index] = (float)value;
    else
        ((double *)array)[index] = value;
}

static double get_real(krylith_type type, const void *array, int64_t index)
{
    return is_single(type) ? ((const float *)array)[index] : ((const double *)array)[index];
}

void put_scalar(krylith_type type, void *array, int64_t index, scalar value)
{
    put_real(type, array, is_complex(type) ? 2 * index : index, creal(value));
    if (is_complex(type))
        put_real(type, array, 2 * index + 1, cimag(value));
}

scalar get_scalar(krylith_type type, const void *array, int64_t index)
{
    if (!is_complex(type))
        return get_real(type, array, index);
    return from_parts(get_real(type, array, 2 * index), get_real(type, array, 2 * index + 1));
}

static double rounded_real(krylith_type type, double value)
{
    /* GCC 12 drops a pair of such round trips when it vectorises them. */
    volatile float single = (float)value;
    return is_single(type) ? single : value;
}

scalar rounded(krylith_type type, scalar value)
{
    return from_parts(rounded_real(type, creal(value)),
                      is_complex(type) ? rounded_real(type, cimag(value)) : 0);
}

scalar *scaled(krylith_type type, const scalar *values, int64_t count, scalar factor)
{
    if (!values)
        return NULL;
    scalar *copy = NEW(scalar, count);
    for (int64_t i = 0; i < count; i++)
        copy[i] = rounded(type, values[i] * factor);
    return copy;
}

static long double squared(wide_scalar value)
{
    return creall(value) * creall(value) + cimagl(value) * cimagl(value);
}

long double norm(const scalar *values, int64_t count)
{
    long double sum = 0;
    for (int64_t i = 0; i < count; i++)
        sum += squared(values[i]);
    return sqrtl(sum);
}

long double distance(const scalar *x, const scalar *y, int64_t count)
{
    long double sum = 0;
    for (int64_t i = 0; i < count; i++)
        sum += squared((wide_scalar)x[i] - y[i]);
    return sqrtl(sum);
}

bool same_bits(const scalar *x, const scalar *y, int64_t count)
{
    return memcmp((const void *)x, (const void *)y, (size_t)count * sizeof *x) == 0;
}
