#include "plain.h"

#include <stdlib.h>

#include "methods/advance.h"

static double square(number a)
{
    return creal(a) * creal(a) + cimag(a) * cimag(a);
}

/* The step's product with the scaled matrix. */
static void multiply(const plain_column *c, kry_step step, long double complex *t)
{
    const kry_step_info info = kry_describe(step);
    const plain_matrix *a = c->matrix;
    const int z = c->z == KRY_Q ? KRY_Q + c->state.weights.flip : c->z;
    const number *x = c->vector[info.source == KRY_Z ? z : info.source];
    const bool adjoint = info.operation == KRYLITH_ADJOINT;
    for (int64_t k = 0; k < a->count && info.term != KRY_TERM_NONE; k++) {
        const int i = adjoint ? a->column[k] : a->row[k];
        const int j = adjoint ? a->row[k] : a->column[k];
        const number entry = c->state.weights.a_scale * (adjoint ? conj(a->value[k]) : a->value[k]);
        if (info.term == KRY_TERM_SQUARES)
            t[i] += square(entry);
        else if (info.term == KRY_TERM_ABSOLUTE)
            t[i] += cabs(entry) * cabs(x[j]);
        else if (info.term == KRY_TERM_WEIGHED)
            t[i] += square(entry) * creal(x[j]);
        else if (info.term == KRY_TERM_DIAGONAL)
            t[i] += i == j ? entry : 0;
        else
            t[i] += entry * x[j];
    }
}

static void least_squares_row(plain_column *c, kry_step step, int i, number t, long double *sums)
{
    const kry_weights *w = &c->state.weights;
    number *const *v = c->vector;
    const double d = c->scaled && step == KRY_STEP_bidiagonal_v ? creal(v[KRY_SCALING][i]) : 1;
    switch (step) {
    case KRY_STEP_bidiagonal_u:
        v[KRY_U][i] = w->z_unit * t - w->u_old * v[KRY_U][i];
        sums[0] += square(v[KRY_U][i]);
        break;
    case KRY_STEP_bidiagonal_v:
        v[KRY_HBAR][i] = v[KRY_H][i] - w->hbar_old * v[KRY_HBAR][i];
        v[KRY_X][i] += w->x_step * v[KRY_HBAR][i];
        v[KRY_H][i] = w->z_unit * d * v[KRY_V][i] - w->h_old * v[KRY_H][i];
        v[KRY_V][i] = w->v_unit * d * (t + w->tail * w->damp_or_shift * v[KRY_TAIL][i]) -
                      w->v_old * v[KRY_V][i];
        v[c->z][i] = d * v[KRY_V][i];
        sums[0] += square(v[KRY_V][i]);
        sums[1] += square(v[KRY_X][i]);
        break;
    case KRY_STEP_damped_residual:
        v[KRY_U][i] = v[KRY_B][i] - t;
        sums[0] += square(v[KRY_U][i]);
        sums[1] += square(v[KRY_B][i]);
        break;
    case KRY_STEP_gradient:
        sums[0] += square(t + w->tail * w->damp_or_shift * v[KRY_TAIL][i]);
        break;
    case KRY_STEP_bidiagonal_weigh:
        sums[0] += creal(conj(v[KRY_V][i]) * v[KRY_Z][i]);
        break;
    case KRY_STEP_column_cosines:
        sums[0] += square(v[KRY_V][i]) / (creal(t) + w->damp_or_shift * w->damp_or_shift);
        sums[1] += 1;
        break;
    case KRY_STEP_line_norms:
        sums[0] += creal(t) + w->damp_or_shift * w->damp_or_shift;
        if (c->scaled)
            v[KRY_SCALING][i] = 1 / sqrt(creal(t) + w->damp_or_shift * w->damp_or_shift);
        break;
    case KRY_STEP_sum_gradient:
        sums[0] += square(v[KRY_V][i]);
        break;
    case KRY_STEP_undo_update:
        v[KRY_X][i] = w->keep ? v[KRY_X][i] - w->x_step * v[KRY_HBAR][i] : 0;
        sums[0] += square(v[KRY_X][i]);
        sums[1] += creal(conj(v[KRY_X][i]) * v[KRY_HBAR][i]);
        sums[2] += square(v[KRY_HBAR][i]);
        break;
    case KRY_STEP_redo_update:
        v[KRY_X][i] += w->x_step * v[KRY_HBAR][i];
        break;
    case KRY_STEP_forward_weighed:
    case KRY_STEP_forward_absolute:
        v[KRY_U][i] = t;
        break;
    case KRY_STEP_forward_diagonal:
        v[KRY_U][i] = t / w->a_scale;
        break;
    case KRY_STEP_adjoint_weighed:
    case KRY_STEP_adjoint_absolute:
        v[KRY_V][i] = t;
        break;
    default:
        v[step == KRY_STEP_forward_product ? KRY_U : KRY_V][i] = t / w->a_scale;
        sums[0] += square(t);
    }
}

static void damping_row(plain_column *c, kry_step step, int j, long double *sums)
{
    const kry_weights *w = &c->state.weights;
    number *tail = &c->vector[KRY_TAIL][j];
    if (step == KRY_STEP_bidiagonal_u && w->tail) {
        *tail = w->z_unit * w->damp_or_shift * c->vector[c->z][j] - w->u_old * *tail;
        sums[0] += square(*tail);
    } else if (step == KRY_STEP_damped_residual) {
        *tail = w->damp_or_shift * (c->vector[KRY_ANCHOR][j] - c->vector[KRY_X][j]);
        sums[2] += square(c->vector[KRY_X][j]);
        sums[3] += square(*tail);
    }
}

static void minres_row(plain_column *c, kry_step step, int i, number t, long double *sums)
{
    const kry_weights *w = &c->state.weights;
    number *const *v = c->vector;
    const double d = c->scaled ? creal(v[KRY_SCALING][i]) : 1;
    const number q = v[KRY_Q + w->flip][i];
    const number z = c->z == KRY_Z ? v[KRY_Z][i] : q;
    number *other_q = &v[KRY_Q + 1 - w->flip][i];
    number *other_w = &v[KRY_W + 1 - w->flip][i];
    switch (step) {
    case KRY_STEP_lanczos_product:
        *other_q = w->z_unit * (t - w->damp_or_shift * z) - w->q_previous * *other_q;
        sums[0] += creal(conj(z) * *other_q);
        break;
    case KRY_STEP_lanczos_update:
        if (w->keep)
            v[KRY_KEPT][i] = v[KRY_DX][i];
        v[KRY_DX][i] += w->x_step * v[KRY_W + w->flip][i];
        *other_w = w->z_unit * d * q - w->w_near * v[KRY_W + w->flip][i] - w->w_far * *other_w;
        *other_q -= w->q_current * q;
        if (c->z == KRY_Z)
            v[KRY_Z][i] = d * *other_q;
        sums[0] += d * square(*other_q);
        sums[1] += square(v[KRY_DX][i]);
        sums[2] += square(*other_q);
        break;
    case KRY_STEP_lanczos_start:
        v[KRY_BASE][i] = v[KRY_X][i];
        v[KRY_Q + 1][i] = v[KRY_W][i] = v[KRY_W + 1][i] = v[KRY_DX][i] = 0;
        if (c->z == KRY_Z)
            v[KRY_Z][i] = d * v[KRY_Q][i];
        sums[0] += d * square(v[KRY_Q][i]);
        sums[1] += square(v[KRY_Q][i]);
        break;
    case KRY_STEP_lanczos_weigh:
        sums[0] += creal(conj(v[KRY_SCALING][i]) * v[KRY_Z][i]);
        break;
    case KRY_STEP_lanczos_apply_m:
        v[KRY_Z][i] = t / w->a_scale; /* which is not M's */
        sums[0] += creal(conj(v[KRY_SCALING][i]) * v[KRY_Z][i]);
        break;
    case KRY_STEP_lanczos_rescale:
        v[KRY_Z][i] = d * q;
        break;
    case KRY_STEP_pick_solution:
        v[KRY_X][i] = v[KRY_BASE][i] + v[w->pick == KRY_PICK_KEPT ? KRY_KEPT : KRY_DX][i];
        break;
    case KRY_STEP_project_rhs:
        v[KRY_B][i] -= v[KRY_Q][i];
        v[KRY_X][i] = 0;
        break;
    case KRY_STEP_shifted_residual:
        v[KRY_Q][i] = v[KRY_B][i] - t + w->damp_or_shift * v[KRY_X][i];
        sums[0] += square(v[KRY_Q][i]);
        sums[1] += square(v[KRY_B][i]);
        sums[2] += square(v[KRY_X][i]);
        break;
    case KRY_STEP_blended_product:
        v[KRY_Q][i] = BLEND[0] * t / w->a_scale + BLEND[1] * v[KRY_B][i] + BLEND[2] * v[KRY_X][i];
        break;
    case KRY_STEP_weigh_residual:
        t = 1 / sqrt(creal(t) + w->damp_or_shift * w->damp_or_shift);
        sums[0] += square(t * v[KRY_Q][i]);
        v[KRY_Q][i] = t;
        break;
    case KRY_STEP_weigh_terms:
        sums[0] +=
            square((t + cabs(v[KRY_B][i]) + cabs(w->damp_or_shift * v[KRY_X][i])) * v[KRY_Q][i]);
        sums[1] += square(v[KRY_B][i] * v[KRY_Q][i]);
        break;
    case KRY_STEP_shifted_normal:
        sums[0] += square(t - w->damp_or_shift * v[KRY_Q][i]);
        break;
    case KRY_STEP_invert_complement: /* with a zero second block */
        if (v[KRY_Q + 1][i] == 0 && t != 0)
            v[KRY_SCALING][i] = 1 / t;
        break;
    default:
        v[KRY_Q][i] = fabs(creal(t) - w->damp_or_shift);
        v[KRY_Q + 1][i] = creal(t) < w->damp_or_shift;
        v[KRY_SCALING][i] = 1 / v[KRY_Q][i];
    }
}

void plain_step(plain_column *column, kry_step step)
{
    const plain_matrix *a = column->matrix;
    const int rows = kry_describe(step).operation == KRYLITH_FORWARD ? a->rows : a->columns;
    /* One long sum in double would round more than the kernels do. */
    long double sums[KRY_MAX_SUMS] = {0};
    if (column->state.halt != KRY_RUNNING)
        return;
    long double complex *t = calloc((size_t)rows + 1, sizeof *t);
    if (!t)
        abort();
    multiply(column, step, t);
    for (int i = 0; i < rows; i++)
        (column->state.method == KRYLITH_MINRES ? minres_row : least_squares_row)(
            column, step, i, (number)t[i], sums);
    for (int j = 0; j < a->columns; j++)
        damping_row(column, step, j, sums);
    free(t);
    const double rounded[KRY_MAX_SUMS] = {sums[0], sums[1], sums[2], sums[3]};
    kry_advance(step, &column->state, rounded);
    kry_conclude(step, &column->state);
}
