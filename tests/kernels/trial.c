#include "trial.h"

#include <stdio.h>
#include <stdlib.h>

#include "api/call.h"
#include "methods/advance.h"
#include "solvers/solver.h"
#include "workspace/stepper.h"

enum { PASSES = 2, WHOLE_PASSES = KRY_STEP_COUNT };

typedef struct bench {
    const trial *settings;
    const plain_matrix *matrix;
    krylith_context *context;
    kry_work work;
    plain_column *columns;
    char *host[2]; /* copies of the workspace's two buffers of vectors */
} bench;

static _Thread_local uint64_t drawn = 1;

double draw(void)
{
    drawn = drawn * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (double)(drawn >> 11) * 0x1p-52 - 1;
}

number draw_number(krylith_type type)
{
    const double re = draw();
    const number value = KRY_IS_COMPLEX(type) ? re + I * draw() : re;
    return KRY_IS_SINGLE(type) ? (float complex)value : value;
}

static void *allocate(int64_t count, size_t size)
{
    void *memory = calloc((size_t)count + 1, size);
    if (!memory)
        abort();
    return memory;
}

static void must(const bench *b, krylith_status status)
{
    if (status == KRYLITH_OK)
        return;
    fprintf(stderr, "%s: %s\n", krylith_status_name(status), krylith_context_error(b->context));
    abort();
}

static krylith_matrix *create_matrix(const bench *b)
{
    const trial *s = b->settings;
    const plain_matrix *a = b->matrix;
    const bool by_rows = s->order == KRYLITH_ROW_MAJOR;
    void *values = allocate(a->count, sizeof(number));
    for (int64_t k = 0; k < a->count; k++) {
        const int64_t i = a->row[k];
        const int64_t j = a->column[k];
        const bool unread = i != j && s->triangle == (j > i ? KRYLITH_LOWER : KRYLITH_UPPER);
        const kry_number value = {unread ? NAN : creal(a->value[k]), cimag(a->value[k])};
        kry_write(s->type, values,
                  !s->dense ? k
                  : by_rows ? i * a->columns + j
                            : j * a->rows + i,
                  value);
    }
    const krylith_matrix_desc desc = {.size = sizeof desc,
                                      .format = s->dense ? KRYLITH_DENSE : KRYLITH_COO,
                                      .type = s->type,
                                      .rows = a->rows,
                                      .columns = a->columns,
                                      .entries = a->count,
                                      .row_indices = a->row,
                                      .column_indices = a->column,
                                      .values = values,
                                      .order = s->order,
                                      .ownership = KRYLITH_COPY,
                                      .triangle = s->triangle};
    krylith_matrix *matrix;
    must(b, krylith_matrix_create(b->context, &desc, &matrix));
    free(values);
    return matrix;
}

static void draw_state(const bench *b, int c, kry_state *state)
{
    const bool minres = b->settings->method == KRYLITH_MINRES;
    *state = (kry_state){.method = b->settings->method,
                         .alpha = 1,
                         .beta = 1,
                         .m_scale = 1,
                         .squares = {.q = 1, .qz = 1},
                         .tests = {.limit = INT64_MAX, .pause_at = INT64_MAX}};
    if (minres)
        kry_minres_restart(state);
    else
        kry_lsmr_begin(state);
    state->phase = KRY_PHASE_STEADY;
    state->alpha_inverse = state->beta_inverse = 1;
    state->halt = c == 1 ? KRY_HALT_IDLE : KRY_RUNNING;
    state->weights = (kry_weights){0.25,
                                   0.75,
                                   0.5,
                                   0.375,
                                   0.625,
                                   1.25,
                                   0.875,
                                   0.125,
                                   1.5,
                                   0.3125,
                                   0.4375,
                                   0.5625,
                                   0.6875,
                                   .tail = !minres && b->settings->scaled,
                                   .flip = minres && draw() > 0,
                                   .keep = draw() > 0,
                                   .pick = draw() > 0};
}

static bool is_compared(const bench *b, int place)
{
    const bool alias = b->settings->method == KRYLITH_MINRES && place == KRY_X;
    return !alias && place != KRY_DIAGONAL && place != KRY_BEST;
}

static const kry_buffer *buffer_of(const bench *b, int which)
{
    return which ? &b->work.optional_vectors : &b->work.vectors;
}

/* A vector of the workspace, in the host's copy. */
static kry_block host_block(const bench *b, int place)
{
    kry_block block = kry_block_of(&b->work, place);
    const int which =
        (uintptr_t)block.data - (uintptr_t)b->work.vectors.data >= b->work.vectors.bytes;
    block.data = b->host[which] + ((char *)block.data - (char *)buffer_of(b, which)->data);
    return block;
}

/* A q with entries near 1 has a beta near sqrt(n), as has the A that made it. With beta = 1 the
 * next q would be nearly parallel to it, and the pass after that would cancel most of its digits.
 */
static void match_beta_to_q(const bench *b, kry_state *state)
{
    const double beta = exp2(round(log2(b->matrix->rows) / 2));
    state->beta = beta;
    state->beta_inverse /= beta;
    state->weights.z_unit /= beta;
    state->weights.a_scale *= beta;
    state->weights.damp_or_shift *= beta;
}

/* Gives both sides the same fresh vectors and states. */
static void deal(bench *b, int step)
{
    kry_work *work = &b->work;
    kry_frame *frame = &work->frame;
    const trial *s = b->settings;
    kry_work_reset(work, s->columns);
    frame->vector[KRY_DIAGONAL] = NULL;
    memcpy(frame->blend, BLEND, sizeof BLEND);
    frame->applies_m =
        kry_minres_weighs(step) || step == KRY_STEP_bidiagonal_weigh ? KRY_INVERSE : 0;
    frame->has_scaling = frame->builds_scaling = s->scaled && !frame->applies_m;
    if (s->scaled || frame->applies_m) {
        frame->z = KRY_Z;
        frame->z_flips = 0;
    }
    for (int c = 0; c < s->columns; c++) {
        draw_state(b, c, &work->states[c]);
        if (step == WHOLE_PASSES && s->method == KRYLITH_MINRES)
            match_beta_to_q(b, &work->states[c]);
        b->columns[c].state = work->states[c];
        b->columns[c].z = frame->z;
    }
    must(b, kry_send_states(work));

    for (int place = 0; place < KRY_VECTOR_COUNT; place++) {
        const kry_block block = host_block(b, place);
        for (int c = 0; c < s->columns && is_compared(b, place); c++) {
            number *const *vector = b->columns[c].vector;
            for (int i = 0; i < frame->length[kry_side(work, place)]; i++) {
                number value = draw_number(s->type);
                if (place == KRY_SCALING && frame->applies_m) /* q^H M q is positive */
                    value += 2 * vector[KRY_Z][i];
                else if (place == KRY_Z &&
                         step == KRY_STEP_bidiagonal_weigh) /* and so is v^H M v */
                    value += 2 * vector[KRY_V][i];
                else if (place == KRY_SCALING)
                    value = 1 + creal(value) / 2;
                else if (step == KRY_STEP_invert_complement)
                    value = place == KRY_Q + 1 && creal(value) > 0 ? 1 + creal(value) : 0;
                value = KRY_IS_SINGLE(s->type) ? (float complex)value : value;
                vector[place][i] = value;
                kry_write(block.type, block.data, kry_block_at(&block, i, c),
                          (kry_number){creal(value), cimag(value)});
            }
        }
    }
    for (int k = 0; k < 2; k++)
        must(b,
             kry_copy_bytes(b->context, buffer_of(b, k)->data, b->host[k], buffer_of(b, k)->bytes));
}

static int differs(const bench *b, int step, const char *what, int which, double error, double size)
{
    const trial *s = b->settings;
    const double roundings = step == WHOLE_PASSES ? 2000 : 100;
    if (error <= roundings * KRY_EPSILON_OF(s->type) * size)
        return 0;
    fprintf(
        stderr,
        "step %d, %s %d: error %g beside %g (%d x %d, %lld entries, \"%s\", type %d, %d columns, "
        "scaled %d, dense %d, order %d, triangle %d)\n",
        step, what, which, error, size, b->matrix->rows, b->matrix->columns,
        (long long)b->matrix->count, s->tuning, s->type, s->columns, s->scaled, s->dense, s->order,
        s->triangle);
    return 1;
}

static int compare_states(bench *b, int step)
{
    int faults = 0;
    must(b, kry_fetch_states(&b->work));
    for (int c = 0; c < b->settings->columns; c++) {
        const kry_state *got = &b->work.states[c];
        const kry_state *want = &b->columns[c].state;
#define BOTH(field)                                                                                \
    {                                                                                              \
        (double)got->field, (double)want->field                                                    \
    }
        const double pairs[][2] = {BOTH(alpha),
                                   BOTH(beta),
                                   BOTH(iteration),
                                   BOTH(halt),
                                   BOTH(squares.r),
                                   BOTH(squares.b),
                                   BOTH(squares.x),
                                   BOTH(squares.tail),
                                   BOTH(squares.normal),
                                   BOTH(squares.matrix),
                                   BOTH(squares.q),
                                   BOTH(squares.qz),
                                   BOTH(squares.cosines),
                                   BOTH(squares.cosine_count),
                                   BOTH(squares.weighed_r),
                                   BOTH(squares.weighed_terms),
                                   BOTH(squares.weighed_b)};
        for (int k = 0; k < (int)(sizeof pairs / sizeof *pairs); k++) {
            /* MINRES's alpha is a sum with cancellation, as is q^H M q with A for M. */
            const bool cancels = k == 0 || step == KRY_STEP_lanczos_apply_m;
            const double size =
                1 + fabs(pairs[k][1]) + (cancels ? sqrt((double)b->matrix->count) : 0);
            faults += differs(b, step, "scalar", k, fabs(pairs[k][0] - pairs[k][1]), size);
        }
    }
    return faults;
}

static int compare_vectors(bench *b, int step)
{
    int faults = 0;
    for (int k = 0; k < 2; k++)
        must(b, kry_fetch_bytes(b->context, b->host[k], buffer_of(b, k)->data,
                                buffer_of(b, k)->bytes));
    for (int place = 0; place < KRY_VECTOR_COUNT; place++) {
        const kry_block block = host_block(b, place);
        double error = 0;
        double size = 1;
        if (!is_compared(b, place))
            continue;
        for (int c = 0; c < b->settings->columns; c++) {
            for (int i = 0; i < b->work.frame.length[kry_side(&b->work, place)]; i++) {
                const kry_number got = kry_read(block.type, block.data, kry_block_at(&block, i, c));
                const number want = b->columns[c].vector[place][i];
                const double gap = fabs(got.re - creal(want)) + fabs(got.im - cimag(want));
                error = isnan(gap) ? INFINITY : fmax(error, gap);
                size = fmax(size, fabs(creal(want)) + fabs(cimag(want)));
            }
        }
        faults += differs(b, step, "vector", place, error, size);
    }
    return faults;
}

static int try_step(bench *b, int step)
{
    kry_work *work = &b->work;
    if ((step == KRY_STEP_invert_diagonal || step == KRY_STEP_invert_complement ||
         step == KRY_STEP_lanczos_rescale) &&
        !b->settings->scaled)
        return 0;
    deal(b, step);
    must(b, step == WHOLE_PASSES ? b->context->stepper->iterate(work, PASSES) : kry_do(work, step));
    if (b->context->stepper->rest)
        must(b, b->context->stepper->rest(work));
    for (int c = 0; c < b->settings->columns; c++)
        for (int k = 0; k < (step == WHOLE_PASSES ? 2 * PASSES : 1); k++)
            plain_step(&b->columns[c],
                       step == WHOLE_PASSES ? work->scheme->pass[k % 2] : (kry_step)step);
    return compare_states(b, step) + compare_vectors(b, step);
}

static int try_steps(bench *b)
{
    static const int of_least_squares[] = {KRY_STEP_bidiagonal_u,
                                           KRY_STEP_bidiagonal_v,
                                           KRY_STEP_damped_residual,
                                           KRY_STEP_gradient,
                                           KRY_STEP_line_norms,
                                           KRY_STEP_forward_product,
                                           KRY_STEP_adjoint_product,

                                           KRY_STEP_bidiagonal_weigh,
                                           KRY_STEP_column_cosines,
                                           KRY_STEP_sum_gradient,
                                           KRY_STEP_undo_update,
                                           KRY_STEP_redo_update,
                                           KRY_STEP_forward_weighed,
                                           KRY_STEP_adjoint_weighed,
                                           KRY_STEP_forward_absolute,
                                           KRY_STEP_adjoint_absolute,
                                           KRY_STEP_forward_diagonal,
                                           WHOLE_PASSES,
                                           -1};
    static const int of_minres[] = {KRY_STEP_lanczos_product,
                                    KRY_STEP_lanczos_update,
                                    KRY_STEP_lanczos_weigh,
                                    KRY_STEP_lanczos_apply_m,
                                    KRY_STEP_lanczos_start,
                                    KRY_STEP_lanczos_rescale,
                                    KRY_STEP_pick_solution,
                                    KRY_STEP_project_rhs,
                                    KRY_STEP_shifted_residual,
                                    KRY_STEP_shifted_normal,
                                    KRY_STEP_invert_diagonal,
                                    KRY_STEP_invert_complement,
                                    KRY_STEP_weigh_residual,
                                    KRY_STEP_weigh_terms,
                                    KRY_STEP_blended_product,
                                    WHOLE_PASSES,
                                    -1};
    /* Only whole passes run in the resident kernel. */
    if (strstr(b->settings->tuning, "resident"))
        return try_step(b, WHOLE_PASSES);
    int faults = 0;
    for (const int *step = b->settings->method == KRYLITH_MINRES ? of_minres : of_least_squares;
         *step >= 0; step++)
        faults += try_step(b, *step);
    return faults;
}

int run_trial(const trial *settings, const plain_matrix *matrix)
{
    const int64_t longest = KRY_MAX(matrix->rows, matrix->columns) + 32;
    const krylith_context_options options = {
        .size = sizeof options, .backend = settings->backend, .tuning = "pool=1"};
    bench b = {.settings = settings,
               .matrix = matrix,
               .columns = allocate(settings->columns, sizeof *b.columns)};
    number *vectors = allocate(longest * KRY_VECTOR_COUNT * settings->columns, sizeof *vectors);
    for (int c = 0; c < settings->columns; c++) {
        b.columns[c] = (plain_column){.matrix = matrix, .scaled = settings->scaled};
        for (int place = 0; place < KRY_VECTOR_COUNT; place++)
            b.columns[c].vector[place] = vectors + (c * KRY_VECTOR_COUNT + place) * longest;
        if (settings->method == KRYLITH_MINRES)
            b.columns[c].vector[KRY_X] = b.columns[c].vector[KRY_W];
    }

    /* One context serves all of a thread's trials, as making one takes longer than a trial. */
    static _Thread_local krylith_context *context;
    if (!context)
        must(&b, krylith_context_create(&options, &context, NULL));
    b.context = context;
    context->tuning = (kry_tuning){0};
    must(&b, kry_parse_tuning(settings->tuning, &context->tuning, &context->error));

    krylith_matrix *stored = create_matrix(&b);
    must(&b, kry_enter(context, "trial"));
    stored->may_renumber = settings->method == KRYLITH_MINRES;
    kry_operator a = kry_operator_of(stored);
    const kry_scheme *scheme = kry_method_of(settings->method)->scheme;
    const kry_request request = {KRY_NEED_FORWARD | KRY_NEED_ADJOINT, settings->columns};
    must(&b, kry_work_open(&b.work, &a, scheme, NULL, request));
    must(&b, kry_require_vectors(&b.work, kry_places_with(scheme, KRY_OPTIONAL)));
    for (int k = 0; k < 2; k++)
        b.host[k] = allocate((int64_t)buffer_of(&b, k)->bytes, 1);
    const uint64_t callers = drawn;
    drawn = settings->seed;
    const int faults = try_steps(&b);
    drawn = callers;
    kry_work_close(&b.work);
    kry_leave(context, KRYLITH_OK);
    krylith_matrix_destroy(stored);
    free(vectors);
    free(b.host[0]);
    free(b.host[1]);
    free(b.columns);
    return faults;
}
