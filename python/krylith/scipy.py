"""`lsmr`, `lsqr` and `minres` with the signatures and conventions of `scipy.sparse.linalg`.

They take every kind of array that the rest of the package does, and solve on the GPU where one
works. SciPy itself is not needed.
"""

import numbers
from collections.abc import Callable
from typing import Any

from . import _arrays, _inputs, _operators
from ._kinds import Array, kind_of
from ._methods import solver_for
from ._result import Progress, Result

__all__ = ["lsmr", "lsqr", "minres"]


def _vector(name: str, value: Any) -> Array:
    """SciPy takes a number, a row or a column for a vector."""
    if value is None:
        return None
    array = kind_of(value).adopt(value)
    if sum(length != 1 for length in array.shape) > 1:
        raise ValueError(
            f"{name} must be one vector, but has shape {tuple(array.shape)}; "
            "krylith.lsmr, lsqr and minres take several"
        )
    return array.reshape(-1)


def _matrix(A: Any) -> _inputs.Parts:
    """SciPy takes a vector for a matrix of one row."""
    if not (_inputs.is_sparse(A) or _operators.is_operator(A)):
        A = kind_of(A).adopt(A)
        A = A.reshape(1, -1) if A.ndim < 2 else A
    return _inputs.take_apart("A", A)


def _show(method: str, result: Result) -> None:
    print(
        f"{method} on {result.device}: {result.stop} after {result.iterations} iterations, "
        f"norm(r) = {result.residual_norm:.3e}, norm(x) = {result.solution_norm:.3e}"
    )


def _istop(result: Result) -> int:
    if result.iterations == 0 and result.stop != "non_finite":
        return 0
    if result.stop == "stagnated":
        # Which test came nearer: ‖r‖ / (‖A‖ ‖x‖), or ‖Aᴴr‖ / (‖A‖ ‖r‖)?
        residual = result.damped_residual_norm
        return 4 if residual * residual <= result.normal_residual_norm * result.solution_norm else 5
    return {"converged": 1, "least_squares": 2, "ill_conditioned": 3}.get(result.stop, 7)


def _least_squares(method: str, A: Any, b: Any, x0: Any, show: bool, **options: Any) -> Result:
    b, x0 = _vector("b", b), _vector("x0", x0)
    if isinstance(options["conlim"], numbers.Real) and options["conlim"] < 0:
        options["conlim"] = 0  # no limit, as in SciPy
    with solver_for(method, A, b, x0, precision="double") as solver:
        result = solver.solve(b, x0=x0, damp_toward_x0=x0 is not None, **options)
    if show:
        _show(method, result)
    return result


def lsmr(
    A: Any,
    b: Any,
    damp: float = 0.0,
    atol: float = 1e-6,
    btol: float = 1e-6,
    conlim: float = 1e8,
    maxiter: int | None = None,
    show: bool = False,
    x0: Any = None,
) -> tuple[Array, int, int, float, float, float, float, float]:
    """Minimises ‖Ax - b‖² + damp² ‖x - x0‖², in at most `maxiter` = min(m, n) iterations.

    Returns:
        x, istop, itn, normr, normar, norma, conda, normx. istop is 0 (no iteration was run),
        1 (Ax = b), 2 (least squares), 3 (conlim), 4 or 5 (as 1 or 2, as far as rounding allows)
        or 7 (the iteration limit, or NaN).
    """
    A = _matrix(A)
    limit = min(A.shape) if maxiter is None else maxiter
    result = _least_squares(
        "lsmr", A, b, x0, show, damp=damp, atol=atol, btol=btol, conlim=conlim, max_iterations=limit
    )
    return (
        result.x,
        _istop(result),
        result.iterations,
        result.damped_residual_norm,
        result.normal_residual_norm,
        result.matrix_norm,
        result.condition_estimate,
        result.solution_norm,
    )


def lsqr(
    A: Any,
    b: Any,
    damp: float = 0.0,
    atol: float = 1e-6,
    btol: float = 1e-6,
    conlim: float = 1e8,
    iter_lim: int | None = None,
    show: bool = False,
    calc_var: bool = False,
    x0: Any = None,
) -> tuple[Array, int, int, float, float, float, float, float, float, Array]:
    """Minimises ‖Ax - b‖² + damp² ‖x - x0‖², in at most `iter_lim` = 2n iterations.

    Returns:
        x, istop, itn, r1norm, r2norm, anorm, acond, arnorm, xnorm, var, with istop as in `lsmr`.
        var is zero, and `calc_var` is refused.
    """
    if calc_var:
        raise ValueError("calc_var is not supported: Krylith's LSQR does not estimate variances")
    A = _matrix(A)
    limit = 2 * A.shape[1] if iter_lim is None else iter_lim
    result = _least_squares(
        "lsqr", A, b, x0, show, damp=damp, atol=atol, btol=btol, conlim=conlim, max_iterations=limit
    )
    kind = kind_of(result.x)
    var = kind.empty((A.shape[1],), _arrays.real_type(kind.dtype(result.x)))
    var[...] = 0
    return (
        result.x,
        _istop(result),
        result.iterations,
        result.residual_norm,
        result.damped_residual_norm,
        result.matrix_norm,
        result.condition_estimate,
        result.normal_residual_norm,
        result.solution_norm,
        var,
    )


def _check_symmetric(name: str, parts: _inputs.Parts, b: Array) -> None:
    try:
        with solver_for("minres", parts, b, None) as solver:
            solver.check_adjoint(b)
    except ValueError as error:
        raise ValueError(f"non-symmetric {name}: {error}") from None


def minres(
    A: Any,
    b: Any,
    x0: Any = None,
    *,
    rtol: float = 1e-5,
    shift: float = 0.0,
    maxiter: int | None = None,
    M: Any = None,
    callback: Callable[[Array], object] | None = None,
    show: bool = False,
    check: bool = False,
) -> tuple[Array, int]:
    """Solves (A - shift I) x = b, until the true ‖r‖ ≤ rtol ‖b‖ or for `maxiter` = 5n iterations.

    M approximates the inverse of A. `callback(x)` follows every iteration. `check` tests that A
    and M are symmetric.

    Returns:
        x, info. info is 0 if the tolerance was met, -1 after NaN or Inf, and otherwise the
        number of iterations.
    """
    if M is None and hasattr(A, "psolve"):
        M = _operators.Operator(A.shape, A.psolve)
    A, b = _matrix(A), _vector("b", b)
    if check and A.format == "operator":
        _check_symmetric("matrix", A, b)
    if check and M is not None:
        _check_symmetric("preconditioner", _matrix(M), b)
    if isinstance(x0, str) and x0 == "Mb":
        x0 = b if M is None else M.matvec(b) if _operators.is_operator(M) else M @ b
    x0 = _vector("x0", x0)
    options: Any = {"rtol": rtol, "shift": shift, "x0": x0, "preconditioner": M}
    options["max_iterations"] = 5 * A.shape[0] if maxiter is None else maxiter
    reported = 0

    def report(iteration: int, x: Array) -> None:
        nonlocal reported
        if callback is not None and iteration > reported:
            reported = iteration
            callback(kind_of(x).copy(x))

    def watch(progress: Progress) -> None:
        report(progress.iteration, progress.x)

    if callback is not None:
        options.update(progress=watch, progress_interval=1, progress_x=True)
    with solver_for("minres", A, b, x0, skip_symmetry_check=not check) as solver:
        result = solver.solve(b, **options)
    if result.stop == "indefinite_preconditioner":
        raise ValueError("indefinite preconditioner")
    report(result.iterations, result.x)
    if show:
        _show("minres", result)
    if result.stop == "non_finite":
        return result.x, -1
    return result.x, 0 if result.solved else max(result.iterations, 1)
