#include "random.h"

#include <math.h>

#include "harness.h"

static uint64_t stream;

uint64_t random_next(uint64_t *state)
{
    *state += 0x9e3779b97f4a7c15U;
    uint64_t z = *state;
    z = (z ^ (z >> 30U)) * 0xbf58476d1ce4e5b9U;
    z = (z ^ (z >> 27U)) * 0x94d049bb133111ebU;
    return z ^ (z >> 31U);
}

void random_seed(uint64_t seed)
{
    stream = random_next(&seed);
}

double random_between(double low, double high)
{
    return low + (high - low) * 0x1p-53 * (double)(random_next(&stream) >> 11U);
}

int random_int(int low, int high)
{
    return low + (int)(random_next(&stream) % (uint64_t)(high - low + 1));
}

bool one_in(int odds)
{
    return random_int(1, odds) == 1;
}

scalar random_phase(krylith_type type)
{
    if (is_complex(type))
        return cexp(I * random_between(0, 2 * acos(-1)));
    return one_in(2) ? 1 : -1;
}

scalar *random_scalars(krylith_type type, int64_t count)
{
    scalar *values = NEW(scalar, count);
    for (int64_t i = 0; i < count; i++) {
        double real = random_between(-1, 1);
        values[i] = rounded(type, real + I * random_between(-1, 1));
    }
    return values;
}

double *random_reals(int64_t count, double low, double high)
{
    double *values = NEW(double, count);
    for (int64_t i = 0; i < count; i++)
        values[i] = (float)random_between(low, high);
    return values;
}
