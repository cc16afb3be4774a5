/* A workspace keeps each vector in a numbered place. These are the places of every method. A family
 * of methods numbers its own from KRY_OWN on, and its scheme (scheme.h) describes them all. */
#ifndef KRY_PLACES_H
#define KRY_PLACES_H

enum {
    KRY_B,
    KRY_OWN,
    KRY_MOST_OWN = 7,
    KRY_Z = KRY_OWN + KRY_MOST_OWN, /* the preconditioner's output, which A then multiplies */
    KRY_SCALING,                    /* the preconditioner's real diagonal, or else its input */
    KRY_DIAGONAL,                   /* damp or shift */
    KRY_BEST,                       /* the best x that a check has seen */
    KRY_X,
    KRY_VECTOR_COUNT
};

/* A vector's side is 0 if it is as long as A x, and 1 if it is as long as x. A family's first two
 * vectors lie on these sides, and others may overwrite them before and after its cycles. */
#define KRY_FREE(side) (KRY_OWN + (side))

/* A set of vectors has a bit for each. */
#define KRY_PLACE(place) (1U << (place))

#endif
