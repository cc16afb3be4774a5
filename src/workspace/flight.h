/* What a pilot is told. A pilot is the part of a kernel that does a driver's work for one
 * right-hand side, from the caller's b to its x. */
#ifndef KRY_WORKSPACE_FLIGHT_H
#define KRY_WORKSPACE_FLIGHT_H

#include "elementwise/maps.h"
#include "methods/confirm.h"
#include "methods/units.h"

typedef struct kry_flight {
    kry_rhs *rhs;     /* on the device; one whose task is KRY_TASK_NONE has ended */
    kry_rhs *reports; /* if not NULL, a copy of those on the host, as each launch leaves them */
    kry_goal goal;
    kry_scales scales;
    kry_tests tests;
    int32_t method;
    kry_block b, x0, x; /* the last two may be without data */
    double largest;     /* A's, unless `values` has a count and is to be searched */
    kry_largest_entry_args values;
    int64_t value_count;
    bool each;     /* the states already hold a damp or shift for each right-hand side */
    bool begins;   /* otherwise it goes on from an earlier launch */
    bool finishes; /* however many passes that takes */
} kry_flight;

#endif
