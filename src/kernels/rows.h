/* What each step does with one row: the vector arithmetic of every method, for every back end.
 *
 * This is included once a scalar type, after `scalar`, `wide`, `real`, widen(), narrow(),
 * real_part() and real_dot() are defined. `i` includes the right-hand side's offset, and `t` is the
 * row of the product with the unscaled A. The load_ functions let a kernel fetch a row's operands
 * while the product is still under way. */

#define VECTOR(place) ((scalar *)frame->vector[place])
#define REALS(place) ((real *)frame->vector[place])
#define WEIGHT(name) ((real)weights->name)
#define EPSILON (sizeof(real) == sizeof(float) ? (double)FLT_EPSILON : DBL_EPSILON)
#define TINY_SQUARED KRY_TINY_SQUARED(sizeof(real) == sizeof(float))
#define AT_ROW const kry_frame *frame, const kry_weights *weights, int64_t i

typedef struct operands {
    scalar old;     /* the entry that the step replaces */
    scalar current; /* MINRES's z or q */
    scalar near;    /* the latest search direction */
    scalar far;     /* the other one */
    scalar x;
} operands;

KRY_INLINE void load_nothing(AT_ROW, operands *in)
{
}

KRY_INLINE void no_tail(AT_ROW, double *sums)
{
}

KRY_INLINE double squared(scalar value)
{
    return real_dot(widen(value), widen(value));
}

/* damp or shift at this row. */
KRY_INLINE real damp_or_shift_at(AT_ROW)
{
    return frame->vector[KRY_DIAGONAL] ? REALS(KRY_DIAGONAL)[i] : WEIGHT(damp_or_shift);
}

/* ---- Least squares, on [A; diag(damp)] D with z = D v ---- */

KRY_INLINE void load_u(AT_ROW, operands *in)
{
    in->old = VECTOR(KRY_U)[i];
}

/* beta u <- A z - alpha u. Returns the entry that the next product reads. */
KRY_INLINE scalar bidiagonal_u(AT_ROW, scalar t, const operands *in, double *sums)
{
    const scalar u = WEIGHT(z_unit) * (WEIGHT(a_scale) * t) - WEIGHT(u_old) * in->old;
    VECTOR(KRY_U)[i] = u;
    sums[0] += squared(u);
    return u;
}

KRY_INLINE void bidiagonal_tail(AT_ROW, double *sums)
{
    const scalar t = damp_or_shift_at(frame, weights, i) * VECTOR(frame->z)[i];
    const scalar u = WEIGHT(z_unit) * t - WEIGHT(u_old) * VECTOR(KRY_TAIL)[i];
    VECTOR(KRY_TAIL)[i] = u;
    sums[0] += squared(u);
}

KRY_INLINE void load_v(AT_ROW, operands *in)
{
    in->old = VECTOR(KRY_V)[i];
    in->near = VECTOR(KRY_H)[i];
    in->far = VECTOR(frame->vector[KRY_HBAR] ? KRY_HBAR : KRY_H)[i];
    in->x = VECTOR(KRY_X)[i];
}

/* alpha v <- D A^H u - beta v, and the previous iteration's hbar, x and h. With a callback
 * preconditioner t already is D^H times the gradient. Returns the entry that the next product
 * reads. */
KRY_INLINE scalar bidiagonal_v(AT_ROW, scalar t, const operands *in, double *sums)
{
    real scaling = 1;
    scalar z = in->old;
    if (frame->applies_m) {
        z = VECTOR(KRY_Z)[i];
    } else {
        t = WEIGHT(a_scale) * t;
        if (weights->tail)
            t = t + damp_or_shift_at(frame, weights, i) * VECTOR(KRY_TAIL)[i];
        if (frame->has_scaling) {
            scaling = REALS(KRY_SCALING)[i];
            t = scaling * t;
            z = scaling * z;
        }
    }
    const scalar v = WEIGHT(v_unit) * t - WEIGHT(v_old) * in->old;
    const scalar hbar = in->near - WEIGHT(hbar_old) * in->far;
    const scalar x = in->x + WEIGHT(x_step) * hbar;
    const scalar h = WEIGHT(z_unit) * z - WEIGHT(h_old) * in->near;

    VECTOR(KRY_V)[i] = v;
    VECTOR(KRY_H)[i] = h;
    VECTOR(KRY_X)[i] = x;
    if (frame->vector[KRY_HBAR])
        VECTOR(KRY_HBAR)[i] = hbar;
    if (frame->has_scaling)
        VECTOR(KRY_Z)[i] = scaling * v;
    sums[0] += squared(v);
    sums[1] += squared(x);
    return scaling * v;
}

/* u <- b - A x */
KRY_INLINE void damped_residual(AT_ROW, wide t, const operands *in, double *sums)
{
    const scalar b = VECTOR(KRY_B)[i];
    const wide r = widen(b) - weights->a_scale * t;
    VECTOR(KRY_U)[i] = narrow(r);
    sums[0] += real_dot(r, r);
    sums[1] += squared(b);
}

/* damp or shift at this row, unrounded where it is one number. */
KRY_INLINE double exact_damp_or_shift_at(AT_ROW)
{
    return frame->vector[KRY_DIAGONAL] ? (double)REALS(KRY_DIAGONAL)[i] : weights->damp_or_shift;
}

/* tail <- damp (anchor - x) */
KRY_INLINE void residual_tail(AT_ROW, double *sums)
{
    const scalar x = VECTOR(KRY_X)[i];
    const wide gap = frame->vector[KRY_ANCHOR] ? widen(x) - widen(VECTOR(KRY_ANCHOR)[i]) : widen(x);
    const wide r = -exact_damp_or_shift_at(frame, weights, i) * gap;
    VECTOR(KRY_TAIL)[i] = narrow(r);
    sums[2] += squared(x);
    sums[3] += real_dot(r, r);
}

/* A^H u + damp tail: the normal residual, and a callback preconditioner's input. */
KRY_INLINE void gradient(AT_ROW, wide t, const operands *in, double *sums)
{
    wide g = weights->a_scale * t;
    if (weights->tail)
        g = g + exact_damp_or_shift_at(frame, weights, i) * widen(VECTOR(KRY_TAIL)[i]);
    if (frame->applies_m)
        VECTOR(KRY_SCALING)[i] = narrow(g);
    sums[0] += real_dot(g, g);
}

/* The column norms of [A; diag(damp)]: their sum of squares, and Jacobi's scaling. An empty column
 * gets 1, which in scaled units is the size of A. */
KRY_INLINE void line_norms(AT_ROW, wide t, const operands *in, double *sums)
{
    const double added = exact_damp_or_shift_at(frame, weights, i);
    const double norm_squared = real_part(t) + added * added;
    if (frame->builds_scaling)
        REALS(KRY_SCALING)[i] = norm_squared > TINY_SQUARED ? (real)KRY_RSQRT(norm_squared) : 1;
    sums[0] += norm_squared;
}

/* ---- MINRES ---- */

KRY_INLINE void load_p(AT_ROW, operands *in)
{
    in->old = VECTOR(KRY_Q + 1 - weights->flip)[i];
    in->current = VECTOR(kry_source(frame, weights, KRY_Z))[i];
}

/* p <- (A - shift) z - beta q_previous, in the place of q_previous. */
KRY_INLINE void lanczos_product(AT_ROW, scalar t, const operands *in, double *sums)
{
    const scalar shifted = WEIGHT(a_scale) * t - damp_or_shift_at(frame, weights, i) * in->current;
    const scalar p = WEIGHT(z_unit) * shifted - WEIGHT(q_previous) * in->old;
    VECTOR(KRY_Q + 1 - weights->flip)[i] = p;
    sums[0] += real_dot(widen(in->current), widen(p));
}

/* Stores z = M q, or q as a callback's input, and returns q^H z. */
KRY_INLINE double precondition(AT_ROW, scalar q, real scaling)
{
    if (frame->z == KRY_Z)
        VECTOR(frame->applies_m ? KRY_SCALING : KRY_Z)[i] = scaling * q;
    return scaling * squared(q);
}

KRY_INLINE void load_q(AT_ROW, operands *in)
{
    const int flip = weights->flip;
    in->old = VECTOR(KRY_Q + 1 - flip)[i];
    in->current = VECTOR(KRY_Q + flip)[i];
    in->near = VECTOR(KRY_W + flip)[i];
    in->far = VECTOR(KRY_W + 1 - flip)[i];
    in->x = VECTOR(KRY_DX)[i];
}

/* q_next <- p - alpha q, this iteration's w, and the previous iteration's x. */
KRY_INLINE void lanczos_update(AT_ROW, scalar t, const operands *in, double *sums)
{
    const int other = 1 - weights->flip;
    const real scaling = frame->has_scaling ? REALS(KRY_SCALING)[i] : 1;
    const scalar z = frame->applies_m ? VECTOR(KRY_Z)[i] : scaling * in->current;
    const scalar q = in->old - WEIGHT(q_current) * in->current;
    const scalar w = WEIGHT(z_unit) * z - WEIGHT(w_near) * in->near - WEIGHT(w_far) * in->far;
    const scalar x = in->x + WEIGHT(x_step) * in->near;

    if (weights->keep)
        VECTOR(KRY_KEPT)[i] = in->x;
    VECTOR(KRY_Q + other)[i] = q;
    VECTOR(KRY_W + other)[i] = w;
    VECTOR(KRY_DX)[i] = x;
    sums[0] += precondition(frame, weights, i, q, scaling);
    sums[1] += squared(x);
    sums[2] += squared(q);
}

/* q^H z, after a callback preconditioner. */
KRY_INLINE void lanczos_weigh(AT_ROW, scalar t, const operands *in, double *sums)
{
    sums[0] += real_dot(widen(VECTOR(KRY_SCALING)[i]), widen(VECTOR(KRY_Z)[i]));
}

/* Forms z from a diagonal preconditioner again, after its place has served for something else. */
KRY_INLINE void lanczos_rescale(AT_ROW, scalar t, const operands *in, double *sums)
{
    precondition(frame, weights, i, VECTOR(KRY_Q + weights->flip)[i], REALS(KRY_SCALING)[i]);
}

/* Begins a cycle from x, with its residual in the first q. `t` is zero. */
KRY_INLINE void lanczos_start(AT_ROW, scalar t, const operands *in, double *sums)
{
    const scalar q = VECTOR(KRY_Q)[i];
    const real scaling = frame->has_scaling ? REALS(KRY_SCALING)[i] : 1;
    VECTOR(KRY_BASE)[i] = VECTOR(KRY_X)[i];
    VECTOR(KRY_Q + 1)[i] = VECTOR(KRY_W)[i] = VECTOR(KRY_W + 1)[i] = VECTOR(KRY_DX)[i] = t;
    sums[0] += precondition(frame, weights, i, q, scaling);
    sums[1] += squared(q);
}

KRY_INLINE void pick_solution(AT_ROW, scalar t, const operands *in, double *sums)
{
    const int correction = weights->pick == KRY_PICK_KEPT ? KRY_KEPT : KRY_DX;
    VECTOR(KRY_X)[i] = VECTOR(KRY_BASE)[i] + VECTOR(correction)[i];
}

/* Sets up the problem with b - r, the part of b in the range of A, and x = 0. `t` is zero. */
KRY_INLINE void project_rhs(AT_ROW, scalar t, const operands *in, double *sums)
{
    VECTOR(KRY_B)[i] = VECTOR(KRY_B)[i] - VECTOR(KRY_Q)[i];
    VECTOR(KRY_X)[i] = t;
}

/* q <- b - (A - shift) x */
KRY_INLINE void shifted_residual(AT_ROW, wide t, const operands *in, double *sums)
{
    const scalar b = VECTOR(KRY_B)[i];
    const scalar x = VECTOR(KRY_X)[i];
    const wide r =
        widen(b) - (weights->a_scale * t - exact_damp_or_shift_at(frame, weights, i) * widen(x));
    VECTOR(KRY_Q)[i] = narrow(r);
    sums[0] += real_dot(r, r);
    sums[1] += squared(b);
    sums[2] += squared(x);
}

/* |(A - shift) r|^2 */
KRY_INLINE void shifted_normal(AT_ROW, wide t, const operands *in, double *sums)
{
    const wide g =
        weights->a_scale * t - exact_damp_or_shift_at(frame, weights, i) * widen(VECTOR(KRY_Q)[i]);
    sums[0] += real_dot(g, g);
}

/* Jacobi's 1 / |a_ii - shift|. Where that entry is lost beside its row, as in the zero block of a
 * KKT matrix, the inverse row norm from line_norms stays. */
KRY_INLINE void invert_diagonal(AT_ROW, wide t, const operands *in, double *sums)
{
    const double entry =
        fabs(weights->a_scale * real_part(t) - exact_damp_or_shift_at(frame, weights, i));
    if (entry * REALS(KRY_SCALING)[i] > EPSILON && entry * entry > TINY_SQUARED)
        REALS(KRY_SCALING)[i] = (real)(1 / entry);
}

/* ---- Bare products ---- */

KRY_INLINE void forward_product(AT_ROW, scalar t, const operands *in, double *sums)
{
    VECTOR(KRY_U)[i] = t;
    sums[0] += squared(WEIGHT(a_scale) * t);
}

KRY_INLINE void adjoint_product(AT_ROW, scalar t, const operands *in, double *sums)
{
    VECTOR(KRY_V)[i] = t;
    sums[0] += squared(WEIGHT(a_scale) * t);
}

#undef VECTOR
#undef REALS
#undef WEIGHT
#undef EPSILON
#undef TINY_SQUARED
#undef AT_ROW
