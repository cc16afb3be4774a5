/* The vector arithmetic of MINRES. Part of methods/rows.h. */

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

KRY_INLINE int64_t boundary_row(const kry_frame *frame, int64_t i)
{
    const int64_t listed = i < frame->ld[0] ? i : i % frame->ld[0];
    return i - listed + frame->boundary[listed];
}

KRY_INLINE void load_boundary_p(AT_ROW, operands *in)
{
    load_p(frame, weights, boundary_row(frame, i), in);
}

/* Completes p with another part of A z, which has only the rows of a rank's boundary. */
KRY_INLINE void lanczos_join(AT_ROW, scalar t, const operands *in, double *sums)
{
    const scalar added = WEIGHT(z_unit) * (WEIGHT(a_scale) * t);
    VECTOR(KRY_Q + 1 - weights->flip)[boundary_row(frame, i)] = in->old + added;
    sums[0] += real_dot(widen(in->current), widen(added));
}

/* Stores z = M q, or q as the input of an M that is not a diagonal, and returns q^H z. */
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

/* q^H z, once such an M has been applied. */
KRY_INLINE void lanczos_weigh(AT_ROW, scalar t, const operands *in, double *sums)
{
    sums[0] += real_dot(widen(VECTOR(KRY_SCALING)[i]), widen(VECTOR(KRY_Z)[i]));
}

/* The same for a stored M, whose product with q this step takes. */
KRY_INLINE void lanczos_apply_m(AT_ROW, scalar t, const operands *in, double *sums)
{
    VECTOR(KRY_Z)[i] = t;
    sums[0] += real_dot(widen(VECTOR(KRY_SCALING)[i]), widen(t));
}

/* Forms z from a diagonal preconditioner again, after its place has served for something else. */
KRY_INLINE void lanczos_rescale(AT_ROW, scalar t, const operands *in, double *sums)
{
    const real scaling = frame->has_scaling ? REALS(KRY_SCALING)[i] : 1;
    precondition(frame, weights, i, VECTOR(KRY_Q + weights->flip)[i], scaling);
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
    if (frame->keeps_normal)
        VECTOR(KRY_Q + 1)[i] = narrow(g);
    sums[0] += real_dot(g, g);
}
