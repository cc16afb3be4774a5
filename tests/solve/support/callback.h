/* A test matrix behind krylith_apply_fn callbacks, which count their calls and can misbehave. */
#ifndef CALLBACK_H
#define CALLBACK_H

#include "matrix.h"

struct callback {
    const struct matrix *a;
    int calls;     /* forward and adjoint together */
    int fail_at;   /* this call returns an error; 0 for none */
    int poison_at; /* from this call on, the output holds `poison`; 0 for never */
    double poison;
    void *stream;        /* of the last call */
    bool stream_changed; /* between two calls */
    int64_t most_columns;
};

struct callback *callback_new(const struct matrix *a);

/* `user` is a struct callback. On the GPU these copy to the host and back. */
int callback_forward(void *user, void *stream, int64_t columns, const void *x, int64_t ldx, void *y,
                     int64_t ldy);
int callback_adjoint(void *user, void *stream, int64_t columns, const void *x, int64_t ldx, void *y,
                     int64_t ldy);

#endif
