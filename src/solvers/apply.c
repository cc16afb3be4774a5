/* Bare products with a matrix, and the check that an operator's callbacks are adjoint. */
#include "solvers/work.h"

static const int source[] = {[KRYLITH_FORWARD] = KRY_V, [KRYLITH_ADJOINT] = KRY_U};
static const int target[] = {[KRYLITH_FORWARD] = KRY_U, [KRYLITH_ADJOINT] = KRY_V};
static const unsigned need[] = {KRY_NEED_FORWARD, KRY_NEED_ADJOINT};
static const kry_step product[] = {KRY_STEP_forward_product, KRY_STEP_adjoint_product};

static krylith_status open_products(kry_work *work, krylith_matrix *matrix, unsigned needs,
                                    int64_t columns)
{
    KRY_TRY(kry_work_open(work, matrix, 0, needs, columns));
    kry_work_reset(work, columns);
    return kry_send_states(work);
}

static krylith_status apply(kry_work *work, krylith_matrix *matrix, krylith_operation operation,
                            const krylith_vectors *x, const krylith_vectors *y)
{
    krylith_context *context = matrix->context;
    krylith_vectors in;
    krylith_vectors out;
    KRY_REQUIRE(context, (unsigned)operation <= KRYLITH_ADJOINT,
                "operation is %d, which is no krylith_operation", (int)operation);
    KRY_TRY(kry_check_vectors(matrix, "x", x, kry_side(source[operation]), KRYLITH_UNSET, &in));
    KRY_TRY(kry_check_vectors(matrix, "y", y, kry_side(target[operation]), in.columns, &out));
    if (in.columns == 0)
        return KRYLITH_OK;

    KRY_TRY(open_products(work, matrix, need[operation], in.columns));
    if (in.memory != kry_home(context) || out.memory != kry_home(context))
        KRY_TRY(kry_require_product(work));
    KRY_TRY(kry_import(work, &in, source[operation], work->product.data, KRY_NO_SLOT));
    KRY_TRY(kry_do(work, product[operation]));
    KRY_TRY(kry_export(work, &out, target[operation], NULL, work->product.data, KRY_NO_SLOT));
    return context->backend->wait(context);
}

krylith_status krylith_matrix_apply(krylith_matrix *matrix, krylith_operation operation,
                                    const krylith_vectors *x, const krylith_vectors *y)
{
    kry_work work = {0};
    if (!matrix)
        return KRYLITH_ERROR_ARGUMENT;
    KRY_TRY(kry_enter(matrix->context, "krylith product"));
    const krylith_status status = apply(&work, matrix, operation, x, y);
    kry_work_close(&work);
    return kry_leave(matrix->context, status);
}

/* The dot product of a probe with a product, and that product's norm, both over 2^exponent. */
typedef struct pairing {
    kry_number dot;
    double norm;
    int exponent;
} pairing;

static pairing pair(krylith_type type, const void *values, int64_t length, uint64_t seed)
{
    uint64_t bits = 0;
    for (int64_t i = 0; i < length; i++)
        bits = KRY_MAX(bits, kry_magnitude_bits(kry_read(type, values, i)));
    const double largest = kry_magnitude(bits);
    pairing result = {.exponent = largest > 0 && isfinite(largest) ? ilogb(largest) : 0};
    for (int64_t i = 0; i < length; i++) {
        const kry_number value = kry_read(type, values, i);
        const kry_number probe = kry_probe(type, seed, i);
        const double re = ldexp(value.re, -result.exponent);
        const double im = ldexp(value.im, -result.exponent);
        result.dot.re += probe.re * re + probe.im * im;
        result.dot.im += probe.re * im - probe.im * re;
        result.norm += re * re + im * im;
    }
    result.norm = sqrt(result.norm);
    return result;
}

/* Multiplies the probe of one seed, and pairs the product with the probe of the other. */
static krylith_status probe(kry_work *work, krylith_operation operation, uint64_t seed, void *host,
                            pairing *result)
{
    const int64_t length = work->frame.length[operation];
    KRY_TRY(kry_fill_with_probe(work, source[operation], seed));
    KRY_TRY(kry_do(work, product[operation]));
    KRY_TRY(kry_fetch_bytes(work->context, host, work->place[target[operation]],
                            (size_t)(length * KRY_SIZE_OF(work->type))));
    *result = pair(work->type, host, length, 1 - seed);
    return KRYLITH_OK;
}

static krylith_status check_adjoint(kry_work *work, krylith_matrix *matrix, kry_buffer *host,
                                    double *mismatch)
{
    krylith_context *context = matrix->context;
    const krylith_matrix_desc *desc = &matrix->desc;
    const bool alone = kry_is_operator(matrix) && !desc->apply_adjoint;
    const krylith_operation back = alone ? KRYLITH_FORWARD : KRYLITH_ADJOINT;
    pairing there;
    pairing again;
    KRY_REQUIRE(context, !alone || desc->rows == desc->columns,
                "apply_adjoint is NULL, and a %lld x %lld operator cannot be its own adjoint",
                (long long)desc->rows, (long long)desc->columns);
    KRY_TRY(open_products(work, matrix, KRY_NEED_FORWARD | need[back], 1));
    KRY_TRY(kry_allocate_host(context, host, KRY_MAX(desc->rows, desc->columns),
                              KRY_SIZE_OF(desc->type)));
    KRY_TRY(probe(work, KRYLITH_FORWARD, 0, host->data, &there));
    KRY_TRY(probe(work, back, 1, host->data, &again));

    /* With random signs, a dot product is about as large as the other vector's norm. */
    const double ratio = ldexp(1, KRY_MAX(-500, KRY_MIN(again.exponent - there.exponent, 500)));
    const double size = there.norm + ratio * again.norm;
    const double gap =
        hypot(there.dot.re - ratio * again.dot.re, there.dot.im + ratio * again.dot.im);
    const double relative = size == 0 ? 0 : gap / size;
    if (mismatch)
        *mismatch = relative;
    KRY_REQUIRE(context, relative <= sqrt(KRY_EPSILON_OF(desc->type)),
                "%s: y^H (A x) and (A^H y)^H x differ by %.2g of their size",
                alone ? "apply is not its own adjoint"
                      : "apply_adjoint is not the adjoint of apply",
                relative);
    return KRYLITH_OK;
}

krylith_status krylith_matrix_check_adjoint(krylith_matrix *matrix, double *mismatch)
{
    kry_work work = {0};
    kry_buffer host = {NULL, 0};
    if (!matrix)
        return KRYLITH_ERROR_ARGUMENT;
    KRY_TRY(kry_enter(matrix->context, "krylith product"));
    const krylith_status status = check_adjoint(&work, matrix, &host, mismatch);
    kry_release_host(matrix->context, &host);
    kry_work_close(&work);
    return kry_leave(matrix->context, status);
}
