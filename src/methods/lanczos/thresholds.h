/* The thresholds by which MINRES tells a singular system from an ill-conditioned one. They are
 * margins of safety around estimates, and tests/solve/singular.c has the problems that bound them.
 *
 * The "rounding" of an x is epsilon |A| |x|: how far rounding x can move its residual. The
 * "singularity" of a cycle is epsilon cond(T): from 1 on, its rotations are noise. */
#ifndef KRY_LANCZOS_THRESHOLDS_H
#define KRY_LANCZOS_THRESHOLDS_H

/* ---- Setting an x aside (minres.h) ---- */

/* Where b is outside the range of A, |A r| / (|A| |r|) gets no lower than about this many
 * sqrt(epsilon). An x that has come so far counts as a minimiser. */
#define KRY_STATIONARY_RATIO 2
/* An x that has grown by more than this since one was set aside is drifting in the null space. */
#define KRY_MODEST_GROWTH 10
/* An x with |A| |x| within this many |r| is too small to have drifted, however it has grown. */
#define KRY_MODEST_SIZE 100
/* Beyond this squared singularity, phibar falls without any gain in the true residual. */
#define KRY_SOUND_SINGULARITY_SQUARED 0.04

/* ---- Judging a cycle (verdicts.h) ---- */

/* The fraction of the tolerance to aim at where the running residual may be below the true one. */
#define KRY_CAUTIOUS_AIM 0.5
/* A residual within this many roundings of x says nothing about b. */
#define KRY_NOISE_ROUNDINGS 4
/* Beyond this singularity the Krylov space has ended to rounding, and x need not explode. */
#define KRY_SPENT_SINGULARITY 1e4
/* On an ill-conditioned matrix this many first cycles may lose, and the next one mend that. */
#define KRY_FORGIVEN_CYCLES 1
/* A true residual has lost no ground while it is within this factor of an estimated one. */
#define KRY_ESTIMATE_SLACK 1.01
/* An x has exploded if the kept residual is within this many of its roundings, */
#define KRY_EXPLODED_ROUNDINGS 100
/* provided that it has also grown by this factor, since the kept x may be large itself. */
#define KRY_EXPLODED_GROWTH 3
/* Where the kept residual is noise, a drifted x must bring it down to this fraction, which a lucky
 * rounding would not. */
#define KRY_GAIN_OVER_NOISE 0.5
/* A preconditioned cycle minimises a weighted residual, so the plain one may fall to this fraction
 * of the kept one although the system is singular. */
#define KRY_GAIN_OVER_WEIGHTING 0.1

/* ---- Finding the null part n of b (min_length.h) ---- */

/* |A n| aims this far below what the tolerance asks, as A^+ magnifies what is left of it twice. */
#define KRY_NULL_MARGIN 64
/* But it aims no further than this below the rounding of n. Rounding spreads over all directions,
 * so the few that matter can get well below it. */
#define KRY_BELOW_ROUNDING 1024
/* A cycle that met its aim beyond this singularity may have done so by removing n itself. */
#define KRY_ARRIVED_SINGULARITY 0.2
/* Below this singularity, T has no eigenvalue that rounding could have made. */
#define KRY_CLEAR_SINGULARITY 0.02
/* n has survived a cycle if it keeps this fraction of the minimiser's residual. */
#define KRY_SURVIVING_FRACTION 0.5
/* An aim that was too low is raised by this factor, so that few cycles find a safe one, */
#define KRY_AIM_RAISE 4
/* and at least to this multiple of the residual at which the cycle turned stationary. */
#define KRY_AIM_CLEARANCE 2
/* The true |A n| confirms the running one if it is within this factor of the aim. */
#define KRY_AIM_SLACK 2
/* An eigenvalue this far below all the others is taken for a rounded zero. */
#define KRY_EIGENVALUE_GAP 100
/* The most that a success may be off, as a fraction of x, by the estimate of its error. */
#define KRY_TRUSTED_ERROR 0.01

#endif
