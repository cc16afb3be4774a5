/* One seeded stream of random numbers. Every test starts it afresh. */
#ifndef RANDOM_H
#define RANDOM_H

#include "scalar.h"

/* SplitMix64 on a state of the caller's. */
uint64_t random_next(uint64_t *state);

void random_seed(uint64_t seed);
double random_between(double low, double high);
/* From low to high, both included. */
int random_int(int low, int high);
bool one_in(int odds);
/* Of size 1: a sign for the real types. */
scalar random_phase(krylith_type type);
/* Parts in [-1, 1], exact in the type. */
scalar *random_scalars(krylith_type type, int64_t count);
/* Exact in single precision. */
double *random_reals(int64_t count, double low, double high);

#endif
