"""The solvers behind a differentiable solve: that of A, and those of the backward pass."""

import threading
from collections.abc import Hashable
from typing import Any, Literal, TypeAlias

import numpy as np

from ._inputs import Parts
from ._kinds import Array, kind_of
from ._operators import Operator
from ._request import TESTS, Request
from ._result import Result
from ._solver import Solver

# The solver's matrix is A, Aᵀ, or [A; diag(damp)]ᵀ.
Side: TypeAlias = Literal["forward", "transposed", "stacked"]

_MIRRORED = {
    **{"csr": "csc", "row_indices": "column_indices", "lower": "upper"},
    **{"csc": "csr", "column_indices": "row_indices", "upper": "lower"},
}
# Up to this m·n, the library factors a sparse matrix as it does a dense one (KRY_SMALL_SPARSE).
_SMALL_SPARSE = 1 << 22
# A wide matrix's factor takes some 8 m²n flops at full speed, and an iteration 4 mn at a thirtieth
# of that. So the factor costs about as much as m over this many iterations.
_ROWS_AN_ITERATION = 16
_WORTH_A_TRIAL = 25  # iterations; few problems are solved in less


class _Batch(Solver):
    """Has a batch's vectors as columns, so that to the derivative they are right-hand sides."""

    def solve(self, b: Any, **options: Any) -> Result:
        if options.get("x0") is not None:
            options["x0"] = options["x0"].T
        result = super().solve(b.T, **options)
        result.x = result.x.T
        return result

    def matvec(self, x: Any) -> Array:
        return super().matvec(x.T).T

    def rmatvec(self, x: Any) -> Array:
        return super().rmatvec(x.T).T


class SetUp:
    """Makes each solver on first use, and keeps it.

    Every call brings its matrix, and a version that stands for the values. A solver that holds
    others is given these first, so calls may come in any order. The pattern must not change.
    """

    def __init__(self, method: str, keywords: dict[str, Any]) -> None:
        self._method, self._keywords = method, keywords
        self._solvers: dict[Side, Solver] = {}
        self._held: dict[Side, Hashable] = {}
        self._factored: set[Side] = set()
        self._lock = threading.RLock()

    def close(self) -> None:
        with self._lock:
            self._held.clear()
            while self._solvers:
                self._solvers.popitem()[1].close()

    def solver(self, matrix: Parts, version: Hashable, side: Side = "forward") -> Solver:
        """`matrix` is A, or [A; diag(damp)], and is transposed here."""
        with self._lock:
            values, keywords = matrix.values, dict(self._keywords)
            if matrix.format == "dense":  # which is used in place
                version = version, kind_of(values).pointer(values)
            if self._held.get(side) == version:
                return self._solvers[side]
            self._held.pop(side, None)
            if side != "forward":
                matrix = _transposed(matrix)
                triangle = keywords.get("triangle") if side == "transposed" else None
                keywords["triangle"] = triangle and _MIRRORED[triangle]
            if side in self._solvers and keywords.get("updatable") and matrix.format != "operator":
                self._solvers[side].update(matrix.values)
            else:
                self._solvers.pop(side, None)
                make = _Batch if matrix.batch else Solver
                self._solvers[side] = make(self._method, matrix, **keywords)
                self._keywords["device"] = self._solvers[side].device
            self._held[side] = version
            return self._solvers[side]

    def multiply(self, matrix: Parts, version: Hashable, x: Array, adjoint: bool) -> Array:
        with self._lock:
            solver = self.solver(matrix, version)
            return solver.rmatvec(x) if adjoint else solver.matvec(x)

    def solve(
        self,
        request: Request,
        matrix: Parts,
        version: Hashable,
        b: Array,
        term: Array | None,
        x0: Array | None,
    ) -> Result:
        """Where a wide A leaves many x to choose from, it returns the one nearest the anchor."""
        options = request.options | request.problem(b, term, x0)
        with self._lock:
            solver = self.solver(matrix, version)
            if matrix.shape[0] >= matrix.shape[1] or not _lacks_damping(request, term):
                return solver.solve(b, **options)
            if x0 is not None and not request.anchored:
                raise ValueError(
                    "a wide A without damp has many solutions, and x0 would choose among them: "
                    "set damp_toward_x0 for the one that is nearest to x0"
                )
            chosen = options.pop("preconditioner", "auto")
            safe = ("none", "auto", "factor") if _has_safe_factor(matrix) else ("none", "auto")
            stale = options.keys() & {"inverse_preconditioner", "keep_preconditioner"}
            if not (isinstance(chosen, str) and chosen in safe) or stale:
                raise ValueError(
                    "a wide A without damp has many solutions, and only the shortest has a "
                    f"gradient: the preconditioner must be one of {safe}, and not a kept one"
                )
            if chosen == "factor":
                return solver.solve(b, **options, preconditioner="factor")
            return self._solve_shortest("forward", matrix, b, options, request.preconditioned)

    def solve_backward(
        self,
        request: Request,
        matrix: Parts,
        version: Hashable,
        b: Array,
        term: Array | None,
        anchor: Array | None,
        side: Side,
        hermitian: bool,
    ) -> Result:
        """Raises if it fails. A `hermitian` A takes the place of its transpose."""
        request = request.backward(anchor is not None)
        problem = request.problem(b, None if side == "stacked" else term, anchor)
        with self._lock:
            if side == "forward" or hermitian:
                result = self.solver(matrix, version).solve(b, **request.options, **problem)
            else:
                if matrix.format == "operator":
                    diagonal = term if side == "stacked" else None
                    matrix = _as_operator(self.solver(matrix, version), matrix, diagonal)
                # No version covers the damp in a stacked matrix.
                kept = side != "stacked" and matrix.format != "operator"
                solver = self.solver(matrix, version if kept else object(), side)
                # A's own preconditioner has no use here, since it would act on the wrong side.
                options: Any = {name: request.options.get(name) for name in TESTS} | problem
                builds = request.preconditioned and matrix.format != "operator"
                if matrix.shape[0] > matrix.shape[1]:
                    result = self._solve_shortest(side, matrix, b, options, builds)
                else:
                    options["keep_preconditioner"] = request.options.get("keep_preconditioner")
                    options["preconditioner"] = "auto" if builds else "none"
                    result = solver.solve(b, **options)
        if not np.all(result.solved):
            column = np.argmin(result.solved)
            raise RuntimeError(
                f"x has no gradient, since a backward solve ended as {result.stop[column]}. "
                f"{result.advice[column]}"
            )
        return result

    def _solve_shortest(
        self, side: Side, matrix: Parts, b: Array, options: Any, builds: bool
    ) -> Result:
        """Of the preconditioners for a wide matrix, only the factor leads to the shortest x."""
        solver = self._solvers[side]
        if not (builds and _has_safe_factor(matrix)):
            return solver.solve(b, **options, preconditioner="none")
        trial, limit = min(matrix.shape) // _ROWS_AN_ITERATION, options.get("max_iterations")
        if trial >= _WORTH_A_TRIAL and side not in self._factored:
            limited = options | {"max_iterations": trial if limit is None else min(trial, limit)}
            result = solver.solve(b, **limited, preconditioner="none")
            if np.all(result.solved | (result.stop == "interrupted")):
                return result
        self._factored.add(side)
        return solver.solve(b, **options, preconditioner="factor")


def _lacks_damping(request: Request, term: Array | None) -> bool:
    return term is None or not (request.diagonal or np.all(term.tolist()))


def _has_safe_factor(matrix: Parts) -> bool:
    small = matrix.shape[0] * matrix.shape[1] <= _SMALL_SPARSE
    return not matrix.batch and matrix.format != "operator" and (matrix.format == "dense" or small)


def _transposed(matrix: Parts) -> Parts:
    """Without a copy."""
    values, (m, n) = matrix.values, matrix.shape
    if matrix.format == "dense":
        values = values.mT if matrix.batch else values.T
    elif matrix.format == "operator":
        rmatvec, matvec = values.matvec, values.rmatvec

        def forward(v: Array) -> Array:
            return matvec(v.conj()).conj()

        def adjoint(v: Array) -> Array:
            return rmatvec(v.conj()).conj()

        values = Operator((n, m), forward, adjoint, matmat=forward, rmatmat=adjoint)
    indices = {_MIRRORED.get(name, name): array for name, array in matrix.indices.items()}
    form = _MIRRORED.get(matrix.format, matrix.format)
    return matrix._replace(format=form, shape=(n, m), values=values, indices=indices)


def _as_operator(solver: Solver, matrix: Parts, diagonal: Array | None) -> Parts:
    """A or [A; diag(diagonal)], by products that take one vector or several."""
    m, n = matrix.shape
    operator = Operator((m, n), solver.matvec, solver.rmatvec)
    if diagonal is not None:
        kind = kind_of(diagonal)

        def scale(v: Array) -> Array:
            return v * (diagonal if v.ndim == 1 else diagonal[:, None])

        def forward(x: Array) -> Array:
            u = kind.empty((m + n, *x.shape[1:]), solver.dtype)
            u[:m], u[m:] = solver.matvec(x), scale(x)
            return u

        operator = Operator((m + n, n), forward, lambda u: solver.rmatvec(u[:m]) + scale(u[m:]))
    return matrix._replace(shape=operator.shape, kind=None, values=operator)
