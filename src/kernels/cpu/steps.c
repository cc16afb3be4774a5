/* The CPU's steps, compiled once for each KRY_TYPE into the table named KRY_TABLE. A chunk forms a
 * run of rows of the product in a small buffer, and the step's row function then takes them. */
#include "kernels/cpu/products.h"
#include "solvers/advance.h"

#include "kernels/rows.h"

enum { RUN = 512, CACHED_ENTRIES = 16384 };

typedef void take_fn(const kry_frame *shared_frame, const kry_weights *shared_weights,
                     int64_t first, int count, const wide *t, double *total);

/* The copies tell the compiler that no store to a vector changes them. */
#define KRY_DEFINE_TAKE(function, body)                                                            \
    static void function(const kry_frame *shared_frame, const kry_weights *shared_weights,         \
                         int64_t first, int count, const wide *t, double *total)                   \
    {                                                                                              \
        const kry_frame frame = *shared_frame;                                                     \
        const kry_weights weights = *shared_weights;                                               \
        double sums[KRY_MAX_SUMS] = {0};                                                           \
        for (int r = 0; r < count; r++) {                                                          \
            body;                                                                                  \
        }                                                                                          \
        for (int k = 0; k < KRY_MAX_SUMS; k++)                                                     \
            total[k] += sums[k];                                                                   \
    }

#define KRY_DEFINE_STEP(name, operation, term, source, sum_count, load, tail)                      \
    KRY_DEFINE_TAKE(take_##name, operands in = {0}; load(&frame, &weights, first + r, &in);        \
                    name(&frame, &weights, first + r, t[r], &in, sums))                            \
    KRY_DEFINE_TAKE(tail_##name, tail(&frame, &weights, first + r, sums))
KRY_STEPS(KRY_DEFINE_STEP)

#define KRY_LIST_STEP(name, ...) {take_##name, tail_##name},
static take_fn *const takers[][2] = {KRY_STEPS(KRY_LIST_STEP)};

/* One step over all rows. Its product comes from `given`, or else `csr`, or else `dense`. */
typedef struct sweep {
    const kry_work *work;
    kry_step step;
    kry_step_info info;
    const kry_given *given;
    const kry_csr *csr;
    kry_dense dense;
    const kry_given *adjoint; /* if any, each chunk leaves its share of A^H u in its part of this */
    int64_t rows, chunks;
    int run;
} sweep;

static int64_t chunk_start(const sweep *s, int64_t chunk)
{
    if (!s->csr || chunk == s->chunks)
        return s->rows * chunk / s->chunks;
    const int64_t *offsets = s->csr->offsets.data;
    const int64_t cost = (offsets[s->rows] + KRY_ROW_COST * s->rows) / s->chunks * chunk;
    int64_t low = 0;
    for (int64_t high = s->rows; low < high;) {
        const int64_t middle = low + (high - low) / 2;
        if (offsets[middle] + KRY_ROW_COST * middle < cost)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static const scalar *source_of(const kry_frame *frame, int source, krylith_operation operation,
                               int64_t column)
{
    const int place = kry_source(frame, &frame->states[column].weights, source);
    return (const scalar *)frame->vector[place] + column * frame->ld[1 - operation];
}

static wide *part_of(const kry_given *parts, int64_t column, int64_t part)
{
    return (wide *)parts->data + column * parts->column_stride + part * parts->part_stride;
}

static void take_run(const sweep *s, int64_t chunk, int64_t column, int64_t first, int count,
                     double *sums)
{
    const kry_frame *frame = &s->work->frame;
    const kry_weights *weights = &frame->states[column].weights;
    const int64_t offset = column * frame->ld[s->info.operation];
    wide t[RUN];
    if (s->given) {
        given_rows(s->given, column, first, count, t);
    } else {
        const operand in = {s->info.term,
                            source_of(frame, s->info.source, s->info.operation, column),
                            weights->gain};
        if (s->csr)
            sparse_rows(s->csr, &in, first, count, t);
        else
            dense_rows(&s->dense, &in, first, count, t);
    }
    takers[s->step][0](frame, weights, offset + first, count, t, sums);

    for (int64_t row = first; s->adjoint && row < first + count; row++)
        line_add((const scalar *)s->dense.values + row * s->dense.row_stride, true,
                 ((const scalar *)frame->vector[KRY_U])[offset + row], s->dense.columns,
                 part_of(s->adjoint, column, chunk));
}

static void take_chunk(const sweep *s, int64_t chunk, double *sums)
{
    const kry_frame *frame = &s->work->frame;
    const int64_t end = chunk_start(s, chunk + 1);
    memset(sums, 0, (size_t)frame->columns * KRY_MAX_SUMS * sizeof *sums);
    for (int64_t column = 0; s->adjoint && column < frame->columns; column++)
        memset(part_of(s->adjoint, column, chunk), 0, (size_t)s->dense.columns * sizeof(wide));
    for (int64_t first = chunk_start(s, chunk); first < end; first += s->run)
        for (int64_t column = 0; column < frame->columns; column++)
            if (frame->states[column].halt == KRY_RUNNING)
                take_run(s, chunk, column, first, (int)KRY_MIN(s->run, end - first),
                         sums + column * KRY_MAX_SUMS);

    const int64_t tail_end = frame->length[1] * (chunk + 1) / s->chunks;
    for (int64_t column = 0; column < frame->columns; column++) {
        const kry_state *state = &frame->states[column];
        if (state->halt != KRY_RUNNING || !kry_has_tail(s->step, &state->weights))
            continue;
        for (int64_t first = frame->length[1] * chunk / s->chunks; first < tail_end; first += RUN)
            takers[s->step][1](frame, &state->weights, column * frame->ld[1] + first,
                               (int)KRY_MIN(RUN, tail_end - first), NULL,
                               sums + column * KRY_MAX_SUMS);
    }
}

static void run_sweep(const sweep *s)
{
    const kry_frame *frame = &s->work->frame;
    const int64_t stride = (int64_t)frame->columns * KRY_MAX_SUMS;
    const int threads = kry_cpu_threads(s->work->context, s->chunks);
    double *partial = s->work->scratch.data;
    if (threads == 1) {
        for (int64_t chunk = 0; chunk < s->chunks; chunk++)
            take_chunk(s, chunk, partial + chunk * stride);
    } else {
        KRY_PARALLEL_FOR(threads, )
        for (int64_t chunk = 0; chunk < s->chunks; chunk++)
            take_chunk(s, chunk, partial + chunk * stride);
    }

    for (int64_t column = 0; column < frame->columns; column++) {
        kry_state *state = &frame->states[column];
        double sums[KRY_MAX_SUMS] = {0};
        if (state->halt != KRY_RUNNING)
            continue;
        for (int64_t chunk = 0; chunk < s->chunks; chunk++)
            for (int k = 0; k < KRY_MAX_SUMS; k++)
                sums[k] += partial[chunk * stride + column * KRY_MAX_SUMS + k];
        kry_advance(s->step, state, sums);
        kry_conclude(s->step, state);
        kry_record(s->step, frame, column, state);
        *frame->running -= state->halt != KRY_RUNNING;
    }
}

static kry_given dense_parts(const kry_work *work, int64_t length)
{
    const int parts = kry_cpu_dense_parts(work);
    double *data =
        (double *)work->scratch.data + work->capacity * kry_cpu_most_chunks(work) * KRY_MAX_SUMS;
    return (kry_given){data, parts * length, length, 1, parts, true};
}

/* The first line of a part. A triangle's parts have equal areas. */
static int64_t first_line(const kry_dense *a, int64_t part, int64_t parts)
{
    if (a->triangle == KRYLITH_FULL)
        return a->columns * part / parts;
    if ((a->triangle == KRYLITH_LOWER) == (a->by_rows != 0))
        return llround(a->columns * sqrt((double)part / (double)parts));
    return a->columns - llround(a->columns * sqrt((double)(parts - part) / (double)parts));
}

static void add_up_lines(const sweep *s, const kry_given *parts)
{
    enum { GROUP = 16 }; /* lines that stay in the cache for all columns */
    const kry_frame *frame = &s->work->frame;
    const int threads = kry_cpu_threads(s->work->context, parts->parts);
    KRY_PARALLEL_FOR(threads, )
    for (int64_t part = 0; part < parts->parts; part++) {
        const int64_t end = first_line(&s->dense, part + 1, parts->parts);
        for (int64_t column = 0; column < frame->columns; column++)
            memset(part_of(parts, column, part), 0, (size_t)s->rows * sizeof(wide));
        for (int64_t first = first_line(&s->dense, part, parts->parts); first < end; first += GROUP)
            for (int64_t column = 0; column < frame->columns; column++)
                if (frame->states[column].halt == KRY_RUNNING)
                    dense_lines(&s->dense,
                                source_of(frame, s->info.source, s->info.operation, column), first,
                                KRY_MIN(first + GROUP, end), part_of(parts, column, part));
    }
}

static sweep plain_sweep(const kry_work *work, kry_step step, const kry_given *given)
{
    const kry_step_info info = kry_describe(step);
    const int64_t rows = work->frame.length[info.operation];
    return (sweep){.work = work,
                   .step = step,
                   .info = info,
                   .given = given,
                   .rows = rows,
                   .chunks = 1 + KRY_ROW_COST * rows / KRY_CHUNK_COST,
                   .run = RUN};
}

static sweep dense_sweep(const kry_work *work, kry_step step)
{
    sweep s = plain_sweep(work, step, NULL);
    s.dense = kry_step_matrix(work, step);
    const int64_t row_cost = (int64_t)s.dense.columns + KRY_ROW_COST;
    const bool row_by_row = s.dense.by_rows && s.dense.triangle == KRYLITH_FULL;
    const int64_t chunk_rows =
        KRY_MAX(KRY_CEIL_DIV(KRY_CHUNK_COST, row_cost), row_by_row ? 1 : RUN);
    s.chunks = KRY_MAX(1, s.rows / chunk_rows);
    if (row_by_row)
        s.run = (int)KRY_MAX(1, KRY_MIN(RUN, CACHED_ENTRIES / row_cost));
    return s;
}

static void step(kry_work *work, kry_step which, const kry_given *given)
{
    sweep s = plain_sweep(work, which, given);
    kry_given parts;
    if (!given && kry_is_sparse(work->matrix)) {
        s.csr = &work->matrix->csr[work->layout[s.info.operation]];
        s.chunks = 1 + (s.csr->entries.count + KRY_ROW_COST * s.rows) / KRY_CHUNK_COST;
    } else if (!given) {
        s = dense_sweep(work, which);
        parts = dense_parts(work, s.rows);
        const bool by_lines = s.dense.triangle != KRYLITH_FULL || !s.dense.by_rows;
        if (by_lines && parts.parts > 0 && kry_is_product(s.info.term)) {
            add_up_lines(&s, &parts);
            s = plain_sweep(work, which, &parts);
        }
    }
    run_sweep(&s);
}

static void pass(kry_work *work)
{
    const krylith_matrix_desc *desc = &work->matrix->desc;
    const bool one_pass = work->pass[0] == KRY_STEP_bidiagonal_u && kry_cpu_dense_parts(work) > 0 &&
                          desc->order == KRYLITH_ROW_MAJOR && desc->triangle == KRYLITH_FULL &&
                          desc->columns > 0;
    if (!one_pass) {
        step(work, work->pass[0], NULL);
        step(work, work->pass[1], NULL);
        return;
    }
    /* A row that has just given its entry of u is still in the cache, and serves A^H u too. */
    const kry_given parts = dense_parts(work, desc->columns);
    sweep s = dense_sweep(work, work->pass[0]);
    s.adjoint = &parts;
    s.chunks = parts.parts;
    run_sweep(&s);
    step(work, work->pass[1], &parts);
}

const kry_cpu_steps KRY_TABLE = {step, pass};
