/* The CPU's steps, compiled once for each KRY_TYPE into the table named KRY_TABLE. A chunk forms a
 * run of rows of the product in a small buffer, and the step's row function then takes them. */
#include "kernels/cpu/cpu.h"
#include "kernels/cpu/products.h"
#include "kernels/cpu/takers.h"

enum { CACHED_BYTES = 16384 };

/* One step over all rows. Its product comes from `given`, or else `csr`, or else `dense`. */
typedef struct sweep {
    const kry_work *work;
    kry_step step;
    kry_step_info info;
    const kry_given *given;
    const kry_csr *csr;
    kry_dense dense;
    const kry_given *parts; /* if any, each chunk leaves its part of the other product there */
    int64_t rows, chunks;
    int run;
    bool lags; /* a run's part is left while the next run is read */
} sweep;

/* Chunks have about equal numbers of entries. */
static int64_t chunk_start(const sweep *s, int64_t chunk)
{
    if (s->parts && s->dense.triangle != KRYLITH_FULL) {
        const double fraction = (double)chunk / (double)s->chunks;
        return llround(s->rows *
                       (kry_ends_at_diagonal(&s->dense) ? sqrt(fraction) : 1 - sqrt(1 - fraction)));
    }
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

static operand operand_of(const kry_frame *frame, const kry_step_info *info, int64_t rhs)
{
    const kry_weights *weights = &frame->states[rhs].weights;
    const scalar *source = frame->vector[kry_source(frame, weights, info->source)];
    return (operand){info->term, source + rhs * frame->ld[1 - info->operation], weights->a_scale};
}

static operand own_operand(const sweep *s, int64_t rhs)
{
    const kry_frame *frame = &s->work->frame;
    const scalar *other = s->work->dress.x;
    operand in = operand_of(frame, &s->info, rhs);
    if (other)
        in.x = other + rhs * frame->ld[1 - s->info.operation];
    return in;
}

static wide *part_of(const kry_given *parts, int64_t rhs, int64_t part)
{
    return (wide *)parts->data + rhs * parts->rhs_stride + part * parts->part_stride;
}

static wide *own_part(const sweep *s, int64_t rhs, int64_t chunk)
{
    return part_of(s->parts, rhs, KRY_MIN(chunk, s->parts->parts));
}

static int64_t part_length(const sweep *s)
{
    return s->csr ? s->csr->columns : s->dense.columns;
}

static void clear_parts(const sweep *s, int64_t chunk)
{
    for (int64_t rhs = 0; s->parts && rhs < s->work->frame.rhs_count; rhs++)
        if (s->work->frame.states[rhs].halt == KRY_RUNNING) /* a paused one keeps its product */
            memset(own_part(s, rhs, chunk), 0, (size_t)part_length(s) * sizeof(wide));
}

/* Adds a chunk's parts to the first ones, unless they are kept. */
static void fold_parts(const sweep *s, int64_t chunk)
{
    if (!s->parts || chunk < s->parts->parts)
        return;
    for (int64_t rhs = 0; rhs < s->work->frame.rhs_count; rhs++) {
        wide *sum = part_of(s->parts, rhs, 0);
        const wide *part = own_part(s, rhs, chunk);
        if (s->work->frame.states[rhs].halt == KRY_RUNNING)
            for (int64_t j = 0, length = part_length(s); j < length; j++)
                sum[j] += part[j];
    }
}

/* Some of a chunk's rows. */
typedef struct run_of_rows {
    int64_t chunk, first;
    int count;
    bool begins_chunk, ends_chunk;
} run_of_rows;

static void leave_part(const sweep *s, const operand *next, int64_t first, int count, wide *part)
{
    if (s->csr)
        sparse_part(s->csr, next, first, count, part);
    else
        adjoint_part(&s->dense, next, first, count, part);
}

WIDE_REGISTERS static void weigh_rows(kry_dress d, const run_of_rows *run, const wide *from,
                                      wide *t)
{
    const scalar *w = (const scalar *)d.w + run->first * d.w_stride;
    for (int r = 0; r < run->count; r++)
        t[r] = times(conjugate_if(d.conjugates_w, w[r * d.w_stride]), from[r]);
}

WIDE_REGISTERS static void add_rows(kry_dress d, int64_t rhs, const run_of_rows *run,
                                    const wide *from, wide *t)
{
    const scalar *g = (const scalar *)d.g + rhs * d.g_rhs_stride + run->first * d.g_stride;
    const wide factor = d.c ? ((const scalar *)d.c)[rhs * d.c_rhs_stride] : 1;
    for (int r = 0; r < run->count; r++)
        t[r] = from[r] + times(factor, g[r * d.g_stride]);
}

/* Returns the rows, which are in `t` if they have changed. */
static const wide *dress_rows(const kry_dress *d, int64_t rhs, const run_of_rows *run,
                              const wide *product, wide *t)
{
    const bool weighs_first = d->w && !(d->g && d->weighs_g);
    if (weighs_first)
        weigh_rows(*d, run, product, t);
    if (d->g)
        add_rows(*d, rhs, run, weighs_first ? t : product, t);
    if (d->w && !weighs_first)
        weigh_rows(*d, run, t, t);
    return d->w || d->g ? t : product;
}

/* What the adjoint of a weighed part multiplies. */
WIDE_REGISTERS static void weigh_back(kry_dress d, const run_of_rows *run, const scalar *from,
                                      scalar *to)
{
    const scalar *w = d.w;
    for (int64_t row = run->first; row < run->first + run->count; row++)
        to[row] = narrow(times(conjugate_if(!d.conjugates_w, w[row * d.w_stride]), from[row]));
}

static void take_run(const sweep *s, const run_of_rows *run, int64_t rhs, double *sums)
{
    const kry_frame *frame = &s->work->frame;
    const kry_dress *dress = &s->work->dress;
    const kry_weights *weights = &frame->states[rhs].weights;
    const int64_t offset = rhs * frame->ld[s->info.operation];
    const kry_step_info other = kry_describe(s->work->scheme->pass[1 - s->info.operation]);
    operand next = s->parts ? operand_of(frame, &other, rhs) : (operand){0};
    const scalar *fresh = next.x;
    scalar *weighed = s->parts && dress->w ? (scalar *)s->work->room + offset : NULL;
    wide *part = s->parts ? own_part(s, rhs, run->chunk) : NULL;
    const bool owes = s->lags && !run->begins_chunk;
    wide t[RUN];
    const wide *product = t;
    if (weighed)
        next.x = weighed;
    if (s->given && s->given->parts == 1 && (s->given->wide || sizeof(scalar) == sizeof(wide))) {
        product = part_of(s->given, rhs, 0) + run->first;
    } else if (s->given) {
        given_rows(s->given, rhs, run->first, run->count, t);
    } else {
        const operand in = own_operand(s, rhs);
        if (owes && run->count < s->run)
            leave_part(s, &next, run->first - s->run, s->run, part);
        if (s->csr)
            sparse_rows(s->csr, &in, run->first, run->count, t);
        else if (owes && run->count == s->run)
            dense_rows_and_part(&s->dense, &in, &next, run->first, run->count, t, part);
        else
            dense_rows(&s->dense, &in, run->first, run->count, t);
    }
    product = dress_rows(dress, rhs, run, product, t);
    takers[s->step].rows(frame, weights, offset + run->first, run->count, product, sums);
    if (weighed)
        weigh_back(*dress, run, fresh, weighed);
    if (part && (!s->lags || run->ends_chunk))
        leave_part(s, &next, run->first, run->count, part);
}

static double *sums_of(const kry_work *work, int64_t chunk)
{
    return (double *)work->scratch.data + chunk * work->frame.rhs_count * KRY_MAX_SUMS;
}

static uint64_t take_chunk(const void *job, int64_t chunk)
{
    const sweep *s = job;
    const kry_frame *frame = &s->work->frame;
    const int64_t start = chunk_start(s, chunk), end = chunk_start(s, chunk + 1);
    double *sums = sums_of(s->work, chunk);
    memset(sums, 0, (size_t)frame->rhs_count * KRY_MAX_SUMS * sizeof *sums);
    clear_parts(s, chunk);
    for (int64_t first = start; first < end; first += s->run) {
        const run_of_rows run = {chunk, first, (int)KRY_MIN(s->run, end - first), first == start,
                                 first + s->run >= end};
        for (int64_t rhs = 0; rhs < frame->rhs_count; rhs++)
            if (frame->states[rhs].halt == KRY_RUNNING)
                take_run(s, &run, rhs, sums + rhs * KRY_MAX_SUMS);
    }
    fold_parts(s, chunk);

    double omitted[KRY_MAX_SUMS] = {0};
    const int64_t tail_end = frame->length[1] * (chunk + 1) / s->chunks;
    for (int64_t rhs = 0; rhs < frame->rhs_count; rhs++) {
        const kry_state *state = &frame->states[rhs];
        if (state->halt != KRY_RUNNING || frame->skips_tail ||
            !kry_has_tail(s->step, &state->weights))
            continue;
        for (int64_t first = frame->length[1] * chunk / s->chunks; first < tail_end; first += RUN)
            takers[s->step].tail(frame, &state->weights, rhs * frame->ld[1] + first,
                                 (int)KRY_MIN(RUN, tail_end - first), NULL,
                                 frame->omits_tail ? omitted : sums + rhs * KRY_MAX_SUMS);
    }
    return 0;
}

/* Fills a chunk's part, and takes no rows. */
static uint64_t fill_part(const void *job, int64_t chunk)
{
    const sweep *s = job;
    const kry_frame *frame = &s->work->frame;
    const int64_t end = chunk_start(s, chunk + 1);
    clear_parts(s, chunk);
    for (int64_t first = chunk_start(s, chunk); first < end; first += s->run) {
        const int64_t count = KRY_MIN(s->run, end - first);
        for (int64_t rhs = 0; rhs < frame->rhs_count; rhs++) {
            const operand in = own_operand(s, rhs);
            if (frame->states[rhs].halt != KRY_RUNNING)
                continue;
            if (s->dense.triangle != KRYLITH_FULL)
                triangle_part(&s->dense, &in, first, count, own_part(s, rhs, chunk));
            else
                leave_part(s, &in, first, (int)count, own_part(s, rhs, chunk));
        }
    }
    fold_parts(s, chunk);
    return 0;
}

static void run_chunks(const sweep *s, kry_chunk_fn *run)
{
    krylith_context *context = s->work->context;
    /* A dense chunk, or one with a part, is large enough for a thread. */
    kry_parallel_for(context, &context->team, run, s, s->chunks,
                     s->dense.rows > 0 || s->parts ? 1 : 2);
}

static void run_sweep(const sweep *s)
{
    const kry_frame *frame = &s->work->frame;
    run_chunks(s, take_chunk);
    for (int64_t rhs = 0; rhs < frame->rhs_count; rhs++) {
        double sums[KRY_MAX_SUMS] = {0};
        if (frame->states[rhs].halt != KRY_RUNNING)
            continue;
        if (frame->earlier_sums)
            memcpy(sums, frame->earlier_sums + rhs * KRY_MAX_SUMS, sizeof sums);
        for (int64_t chunk = 0; chunk < s->chunks; chunk++)
            for (int k = 0; k < KRY_MAX_SUMS; k++)
                sums[k] += sums_of(s->work, chunk)[rhs * KRY_MAX_SUMS + k];
        if (frame->sums)
            memcpy(frame->sums + rhs * KRY_MAX_SUMS, sums, sizeof sums);
        else
            kry_cpu_advance(frame, s->step, rhs, sums);
    }
}

/* Finding a chunk's rows takes a search, so large steps have larger chunks. */
static int64_t chunks_for(int64_t cost)
{
    enum { MANY = 64, GROWTH = 16 };
    const int64_t chunks = 1 + cost / KRY_CHUNK_COST;
    return KRY_MIN(chunks, MANY * (1 + chunks / MANY / GROWTH));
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
                   .chunks = chunks_for(KRY_ROW_COST * rows),
                   .run = RUN};
}

/* Rows that lie across the lines: enough for a stretch of each line to be worth fetching, and few
 * enough to stay in the second cache. */
static int64_t run_across(const kry_dense *a)
{
    enum { BYTES = 384 << 10, LEAST = 512 / sizeof(scalar), MOST = 256 };
    const int64_t fitting = BYTES / (KRY_MAX(a->columns, 1) * (int64_t)sizeof(scalar));
    return KRY_MAX(LEAST, KRY_MIN(fitting / LANES * LANES, MOST));
}

/* The sweep over the rows of `a`. A run of them fits the cache, if its lines are not too short. */
static sweep dense_sweep(const kry_work *work, kry_step step, kry_dense a)
{
    const kry_cpu_plan *plan = work->plan.data;
    const int64_t fitting = CACHED_BYTES / ((a.columns + KRY_ROW_COST) * (int64_t)sizeof(scalar));
    const bool whole_lines = a.by_rows || a.triangle != KRYLITH_FULL;
    sweep s = plain_sweep(work, step, NULL);
    s.dense = a;
    s.rows = a.rows;
    s.chunks = KRY_MAX(1, KRY_MIN(plan->chunks, a.rows / GROUP));
    s.run =
        (int)KRY_MIN(RUN, KRY_MAX(fitting / GROUP * GROUP, whole_lines ? GROUP : run_across(&a)));
    return s;
}

static kry_dense adjoint_of(kry_dense a)
{
    return (kry_dense){a.values, a.column_stride, a.row_stride, a.columns,
                       a.rows,   !a.by_rows,      !a.conjugate, a.triangle};
}

static void dense_step(const kry_work *work, kry_step which)
{
    const kry_cpu_plan *plan = work->plan.data;
    const kry_step_info info = kry_describe(which);
    const kry_dense a = kry_step_matrix(work, which);
    const bool triangle = a.triangle != KRYLITH_FULL;
    sweep s = dense_sweep(work, which, a);
    if (!kry_is_product(info.term)) {
        s.run = a.by_rows && !triangle ? 2 * GROUP : RUN;
    } else if (triangle || work->layout[info.operation] != plan->lead) {
        sweep filling = dense_sweep(work, which, triangle ? a : adjoint_of(a));
        filling.parts = &plan->parts;
        run_chunks(&filling, fill_part);
        s = plain_sweep(work, which, &plan->parts);
    }
    run_sweep(&s);
}

/* The sweep of the leading step, which leaves the parts of the next step's product. */
static sweep leading_sweep(const kry_work *work, kry_step which)
{
    const kry_cpu_plan *plan = work->plan.data;
    sweep s = plain_sweep(work, which, NULL);
    if (kry_reads_sparse(work)) {
        s.csr = &work->a->stored->csr[KRYLITH_FORWARD];
        s.rows = s.csr->rows;
        s.chunks = plan->chunks;
        s.run = (int)KRY_MIN(RUN, 1 + CACHED_BYTES / 12 * s.rows / s.csr->entries.count);
    } else {
        s = dense_sweep(work, which, kry_step_matrix(work, which));
        s.lags = s.dense.by_rows;
    }
    s.parts = &plan->parts;
    return s;
}

/* A bare product with the adjoint of a tall sparse matrix goes by its parts too. */
static bool scatters(const kry_work *work)
{
    const kry_cpu_plan *plan = work->plan.data;
    return kry_reads_sparse(work) && plan->parts.parts > 0 &&
           work->a->stored->csr[KRYLITH_FORWARD].offsets.data;
}

/* Least squares reads a full dense matrix, or a tall sparse one, once an iteration. */
static bool reads_once(const kry_work *work)
{
    return (kry_reads_dense(work) || scatters(work)) && !kry_is_hermitian(work);
}

static void step(kry_work *work, kry_step which, const kry_given *given)
{
    static const kry_given zero = {0};
    kry_cpu_plan *plan = work->plan.data;
    sweep s = plain_sweep(work, which, given);
    const bool primed = plan->primed && work->follows;
    plan->primed = work->leads && s.info.operation == plan->lead && reads_once(work);
    if (given || s.info.term == KRY_TERM_NONE) {
        s.given = given ? given : &zero;
    } else if (plan->primed) {
        s = leading_sweep(work, which);
        work->has_led = true;
    } else if (primed) {
        s.given = &plan->parts;
    } else if (which == KRY_STEP_adjoint_product && scatters(work)) {
        sweep filling = leading_sweep(work, which);
        run_chunks(&filling, fill_part);
        s.given = filling.parts;
    } else if (kry_reads_sparse(work)) {
        s.csr = &work->a->stored->csr[work->layout[s.info.operation]];
        s.chunks = chunks_for(s.csr->entries.count + KRY_ROW_COST * s.rows);
    } else {
        dense_step(work, which);
        return;
    }
    run_sweep(&s);
}

static void iterate(kry_work *work, int64_t passes)
{
    kry_work paired = *work;
    paired.follows = false;
    for (int64_t pass = 1; pass <= passes && *work->frame.running > 0; pass++) {
        for (int half = 0; half < 2; half++) {
            paired.leads = half == 0 || pass < passes;
            step(&paired, work->scheme->pass[half], NULL);
            paired.follows = true;
        }
    }
}

const kry_cpu_steps KRY_TABLE = {step, iterate};
