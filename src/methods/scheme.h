/* A scheme tells the workspace and the back ends what a method is made of. */
#ifndef KRY_SCHEME_H
#define KRY_SCHEME_H

#include "base/layouts.h"
#include "methods/steps.h"

/* What is true of a vector. */
enum {
    KRY_HELD = 1,      /* every solve uses it */
    KRY_OPTIONAL = 2,  /* only some options do */
    KRY_EACH_PASS = 4, /* a pass reads or writes it */
    KRY_IN_TAIL = 8,   /* a pass does so only while u has its damping rows */
    KRY_READ = 16,     /* a pass's product reads it; this also holds for whichever vector is z */
    KRY_REAL = 32,     /* its entries are real, whatever the type */
    KRY_REAL_IF_SCALING = 64 /* they are while the preconditioner is a diagonal */
};

/* All zero if the method has no such vector. */
typedef struct kry_vector {
    int side;
    unsigned traits;
    int within; /* if not 0, it has no storage of its own, and uses that of this place */
} kry_vector;

typedef struct kry_scheme {
    krylith_method method;
    unsigned needs; /* of A. With KRY_NEED_SYMMETRY, A serves as its own adjoint. */
    kry_step pass[2];
    int z, z_flips; /* the frame's, where z needs no vector of its own */
    kry_vector vectors[KRY_VECTOR_COUNT];
} kry_scheme;

/* The vectors that are the same in every method. */
#define KRY_COMMON_VECTORS                                                                         \
    [KRY_B] = {0, KRY_HELD, 0}, [KRY_BEST] = {1, KRY_HELD, 0},                                     \
    [KRY_Z] = {1, KRY_OPTIONAL | KRY_EACH_PASS, 0},                                                \
    [KRY_SCALING] = {1, KRY_OPTIONAL | KRY_EACH_PASS | KRY_REAL_IF_SCALING, 0},                    \
    [KRY_DIAGONAL] = {1, KRY_OPTIONAL | KRY_EACH_PASS | KRY_REAL, 0}

/* The set of the vectors that have a trait. */
KRY_INLINE unsigned kry_places_with(const kry_scheme *scheme, unsigned trait)
{
    unsigned places = 0;
    for (int place = 0; place < KRY_VECTOR_COUNT; place++)
        places |= scheme->vectors[place].traits & trait ? KRY_PLACE(place) : 0;
    return places;
}

#endif
