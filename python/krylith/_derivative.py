"""The derivative of a solve, by implicit differentiation, for PyTorch and JAX alike.

A gradient g in x means dL = Re(gᴴ dx). With D for the damping, and x0 = 0 unless x is damped
toward it, differentiating (AᴴA + D²)(x - x0) = Aᴴ(b - A x0) gives

    z = (AᴴA + D²)⁻¹ g      y = A z      r = b - A x

    in b:   y               in A:   r zᴴ - y xᴴ
    in x0:  g - Aᴴy         in D:   -2 Re(conj(D z) (x - x0))

y solves the damped least-squares problem of Aᴴ and g, and z one of A and y, so that no solve
squares the condition number.
"""

import abc
from collections.abc import Collection
from typing import Any, NamedTuple

from . import _entries
from ._inputs import Parts
from ._kinds import Array, DType
from ._request import Request
from ._set_up import Side

_UNSOLVED = "x has no gradient, since its solve has failed: see the result's `solved` and `stop`"
_DEFICIENT = (
    "x has no gradient, since the matrix is singular or rank-deficient to this tolerance: add damp "
    "or shift. Without those, only b has a gradient, from a named method with no preconditioner "
    "and no x0"
)


class Solution(NamedTuple):
    """Each field has the right-hand sides along its last axis."""

    x: Array
    solved: Array
    converged: Array  # the residual is negligible, that of the damping included
    residual_norm: Array


class Gradients(NamedTuple):
    """Those that were not wanted may be None."""

    values: Array | None
    b: Array
    term: Array | None
    x0: Array | None


class Derivative(abc.ABC):
    """The backward pass of one solve. Vectors are columns, and the term is a vector.

    `hermitian` is a boolean array, which says whether MINRES found x.
    """

    xp: Any

    def __init__(
        self, request: Request, matrix: Parts, dtype: DType, term: Array | None, hermitian: Array
    ) -> None:
        self.request, self.matrix, self.term, self.hermitian = request, matrix, term, hermitian
        self.is_complex = dtype.kind == "c"
        # Half the digits: far above what a solve leaves of a b in the range, and far below the
        # usual share of a b outside it.
        self.in_range = request.tolerance(dtype) ** 0.5

    @abc.abstractmethod
    def solve(self, side: Side, matrix: Parts, b: Array, anchor: Array | None) -> Solution:
        """`SetUp.solve_backward`, with this term."""

    @abc.abstractmethod
    def multiply(self, x: Array, adjoint: bool = False) -> Array:
        """A x or Aᴴ x."""

    @abc.abstractmethod
    def require(self, condition: Array, message: str, value: Array) -> Array:
        """`value`, or an error unless the condition holds throughout."""

    def gradients(
        self, g: Array, b: Array, x0: Array | None, forward: Solution, wanted: Collection[str]
    ) -> Gradients:
        """`wanted` names fields of the result."""
        request, (m, n) = self.request, self.matrix.shape
        g = self.require(forward.solved, _UNSOLVED, g)
        x = forward.x
        step = x - x0 if request.anchored else x
        # Otherwise x is the pseudo-inverse solution, which is linear in b whatever the rank.
        self.needs_rank = (
            "values" in wanted
            or ("term" in wanted and request.term == "shift")
            or request.method == "auto"
            or request.preconditioned
            or (x0 is not None and not request.anchored)
        )
        if request.term == "damp" and request.diagonal:
            y, term, pair = self._diagonally_damped(g, b, x, step, wanted)
        else:
            adjoint = self._solve_adjoint(g)
            y = adjoint.x
            if m >= n:
                y = self._require_range(adjoint, g, y)
            if m <= n:
                # A failed solve says nothing of the rank, and XLA may run the checks in any order.
                excused = forward._replace(converged=forward.converged | ~forward.solved)
                y = self._require_range(excused, b, y)
            term, pair = None, None
            if m == n and request.term != "damp":  # (A - shift) x = b, so that r = 0
                term = self.xp.real(self.xp.conj(y) * x).sum(1 if request.diagonal else 0)
            elif "values" in wanted or "term" in wanted:
                term, pair = self._damped(g, b, step, forward, adjoint)

        values = None
        if "values" in wanted:
            left, right = -y, x
            if pair is not None:
                left, right = self.xp.hstack([left, pair[0]]), self.xp.hstack([right, pair[1]])
            values = _entries.gradient(self.xp, self.matrix, request.triangle, left, right)
        anchor = g - self.multiply(y, adjoint=True) if request.anchored and "x0" in wanted else None
        return Gradients(values, y, term, anchor)

    def _damped(
        self, g: Array, b: Array, step: Array, forward: Solution, adjoint: Solution
    ) -> tuple[Array, tuple[Array, Array]]:
        """For D = d·I: the gradient in d, and two factors of r zᴴ."""
        xp, (m, n), y = self.xp, self.matrix.shape, adjoint.x
        d = 0 if self.term is None else self.term
        r, s = b - self.multiply(forward.x), g - self.multiply(y, adjoint=True)
        if m >= n:
            # (AᴴA + d²) z = Aᴴy + s holds whatever the error of y.
            z = self.solve("forward", self.matrix, y, self._over_damp_squared(s, adjoint)).x
            return -2 * d * xp.real(xp.conj(z) * step).sum(0), (r, z)
        # As d → 0, r vanishes and z grows without bound. So take r = d² w and s = d² z instead,
        # where (AAᴴ + d²) w = A step + r.
        w = self._solve_adjoint(step, self._over_damp_squared(r, forward)).x
        return -2 * d * xp.real(xp.conj(y) * w).sum(0), (w, s)

    def _over_damp_squared(self, residual: Array, solution: Solution) -> Array | None:
        """The anchor that adds `residual` to the normal equations. A solve that has converged
        could not tell its damp from 0, and its residual is noise that this would magnify."""
        if self.term is None:
            return None
        seen = (self.term > 0) & ~solution.converged
        d = self.xp.where(seen, self.term, 1)
        return self.xp.where(seen, residual / d / d, 0)

    def _diagonally_damped(
        self, g: Array, b: Array, x: Array, step: Array, wanted: Collection[str]
    ) -> tuple[Array, Array, tuple[Array, Array] | None]:
        """y, the gradient in D, and r and z. D may have zeros, so the problem of Aᴴ cannot be
        written with damping. But (y, D z) is the shortest u with [A; D]ᴴ u = g."""
        assert self.term is not None
        xp, (m, n), d, count = self.xp, self.matrix.shape, self.term[:, None], g.shape[1]
        r = b - self.multiply(x) if "values" in wanted else None
        # With a wide A and a small D, the error of x swamps r. Further columns find that error.
        mends = r is not None and m < n
        rhs = xp.hstack([g, self.multiply(r, adjoint=True) - d * d * step]) if mends else g
        tall = self.matrix
        if tall.format != "operator":
            tall = _entries.stacked(xp, tall, self.request.triangle, self.term)
        found = self.solve("stacked", tall, xp.conj(rhs), None)
        own = Solution(*(field[..., :count] for field in found))
        u = self._require_range(own, g, xp.conj(found.x))
        if m < n:  # D z grows as 1 / D, and with it the residual that the solve may leave
            left = rhs - self.multiply(u[:m], adjoint=True) - d * u[m:]
            u = u + xp.conj(self.solve("stacked", tall, xp.conj(left), None).x)
        y, dz = u[:m, :count], u[m:, :count]
        term = -2 * xp.real(xp.conj(dz) * step).sum(1)
        if r is None:
            return y, term, None
        z = self.solve("forward", self.matrix, y, dz / xp.where(d > 0, d, 1)).x
        return y, term, (r - u[:m, count:] if mends else r, z)

    def _solve_adjoint(self, b: Array, anchor: Array | None = None) -> Solution:
        """Aᴴ would be a copy, so the solver has Aᵀ unless A is Hermitian."""

        def turn(v: Array | None) -> Array | None:
            if v is None or not self.is_complex:
                return v
            return self.xp.where(self.hermitian, v, self.xp.conj(v))

        found = self.solve("transposed", self.matrix, turn(b), turn(anchor))
        return found._replace(x=turn(found.x))

    def _require_range(self, solution: Solution, b: Array, value: Array) -> Array:
        """At full rank these equations have a solution for any b."""
        if not self.needs_rank:
            return value
        small = solution.residual_norm <= self.in_range * self.xp.linalg.vector_norm(b, axis=0)
        full = solution.converged | small
        if self.request.term == "damp" and not self.request.diagonal:
            full = full | (self.term != 0)
        return self.require(full, _DEFICIENT, value)
