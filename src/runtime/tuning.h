/* Forced kernel choices, for tests and profiling. Zero leaves a choice to the library. */
#ifndef KRY_TUNING_H
#define KRY_TUNING_H

#include "krylith.h"

enum { KRY_PATH_RESIDENT = 1, KRY_PATH_STEPWISE = 2 };

typedef struct kry_tuning {
    int path;       /* "resident" or "stepwise" */
    int team;       /* blocks that share a right-hand side (resident), or a dense row (stepwise) */
    int depth;      /* entries a lane in the sliced layout */
    int panels;     /* blocks of columns in the sliced layout */
    int slices;     /* slices a warp in the stepwise kernel */
    int interleave; /* key "wide": how right-hand sides share a sparse product (launch/shapes.h) */
    int table;      /* 1 makes a table of few distinct values at any size, and 2 at none */
    int runs;       /* 1 looks for runs of adjacent columns at any size, and 2 at none */
    int renumber;   /* 1 renumbers any sparse matrix that is square or tall, and 2 none */
    int pool;       /* 1 makes each array an allocation, whose bounds compute-sanitizer can see */
} kry_tuning;

/* Reads "key=value,...". NULL reads the environment's KRYLITH_TUNING. */
krylith_status kry_parse_tuning(const char *text, kry_tuning *tuning, krylith_error *error);

#endif
