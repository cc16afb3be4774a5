#include "callback.h"

#include <stdlib.h>

#include "block.h"
#include "harness.h"

struct callback *callback_new(const struct matrix *a)
{
    struct callback *callback = NEW(struct callback, 1);
    callback->a = a;
    return callback;
}

static bool apply_to_column(const struct callback *callback, krylith_operation operation,
                            const void *x, void *y)
{
    const struct matrix *a = callback->a;
    size_t inputs = operation == KRYLITH_FORWARD ? a->columns : a->rows;
    size_t outputs = operation == KRYLITH_FORWARD ? a->rows : a->columns;
    size_t size = scalar_size(a->type);
    scalar *in = calloc(2 * (inputs + outputs), sizeof *in);
    if (!in)
        return false;
    scalar *out = in + inputs;
    void *image = out + outputs;

    bool copied = copy_bytes(image, x, inputs * size, KRYLITH_DEVICE, callback->stream);
    for (size_t i = 0; i < inputs; i++)
        in[i] = get_scalar(a->type, image, (int64_t)i);
    matrix_multiply(a, operation, in, out);
    if (callback->poison_at && callback->calls >= callback->poison_at)
        out[outputs / 2] = callback->poison;
    for (size_t i = 0; i < outputs; i++)
        put_scalar(a->type, image, (int64_t)i, out[i]);
    copied = copied && copy_bytes(y, image, outputs * size, KRYLITH_DEVICE, callback->stream);
    free(in);
    return copied;
}

static int apply(struct callback *callback, krylith_operation operation, void *stream,
                 int64_t columns, const char *x, int64_t ldx, char *y, int64_t ldy)
{
    if (callback->calls++ && stream != callback->stream)
        callback->stream_changed = true;
    callback->stream = stream;
    if (columns > callback->most_columns)
        callback->most_columns = columns;
    if (callback->calls == callback->fail_at)
        return 42;
    size_t size = scalar_size(callback->a->type);
    for (int64_t c = 0; c < columns; c++)
        if (!apply_to_column(callback, operation, x + c * ldx * size, y + c * ldy * size))
            return 1;
    return 0;
}

int callback_forward(void *user, void *stream, int64_t columns, const void *x, int64_t ldx, void *y,
                     int64_t ldy)
{
    return apply(user, KRYLITH_FORWARD, stream, columns, x, ldx, y, ldy);
}

int callback_adjoint(void *user, void *stream, int64_t columns, const void *x, int64_t ldx, void *y,
                     int64_t ldy)
{
    return apply(user, KRYLITH_ADJOINT, stream, columns, x, ldx, y, ldy);
}
