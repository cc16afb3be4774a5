"""The one-shot calls."""

from numbers import Real
from typing import Any, Unpack

from . import _arrays, _batches
from ._inputs import Parts
from ._kinds import DType, kind_of
from ._options import RankOptions, SetupOptions, SolveOptions
from ._ranks import ranks_of, together
from ._result import Result
from ._solver import Solver, place


class Options(SetupOptions, RankOptions, SolveOptions, total=False):
    """The keywords of `solve`, `lsmr`, `lsqr` and `minres`."""


_SET_UP = [*SetupOptions.__annotations__, *RankOptions.__annotations__]


def type_and_device(parts: Parts, b: Any, x0: Any, setup: dict[str, Any]) -> tuple[DType, str]:
    """Those that suit the vectors as well as the matrix. It takes their keywords out of `setup`."""
    dtypes = [_arrays.dtype_of("b", b)]
    if parts.dtype is not None:
        dtypes.append(parts.dtype)
    if x0 is not None:
        dtypes.append(_arrays.dtype_of("x0", x0))
    dtype = _arrays.scalar_type(dtypes, setup.pop("precision", None))
    return dtype, place(setup.pop("device", "auto"), parts, kind_of(b))


def solver_for(method: str, A: Any, b: Any, x0: Any, **setup: Any) -> Solver:
    parts = _batches.take_apart(A)
    dtype, device = type_and_device(parts, b, x0, setup)
    return Solver(method, parts, device=device, dtype=dtype, lean=True, **setup)


def _repays_renumbering(options: Any) -> bool:
    """By the rule of krylith_solve."""
    limits = options.get("max_iterations"), options.get("fixed_iterations")
    kind = options.get("preconditioner")
    plain = kind is None or (isinstance(kind, str) and kind in ("none", "jacobi"))
    return plain and not any(isinstance(limit, Real) and limit < 150 for limit in limits)


def _solve_once(method: str, A: Any, b: Any, options: Any) -> Result:
    known = Options.__annotations__
    with together(ranks_of(options.get("comm"))):
        if unknown := options.keys() - known.keys():
            caller = "solve" if method == "auto" else method
            raise TypeError(f"unknown option {min(unknown)!r}; {caller} takes {', '.join(known)}")
        setup = {name: options.pop(name) for name in _SET_UP if name in options}
        setup["keep_numbering"] = not _repays_renumbering(options)
        with solver_for(method, A, b, options.get("x0"), **setup) as solver:
            return solver.solve(b, **options)


def solve(A: Any, b: Any, **options: Unpack[Options]) -> Result:
    """Solves Ax = b, or minimises ‖Ax - b‖, by a method and a preconditioner that suit A.

    `rtol` is its one tolerance, and the result says what was chosen. It is called as `lsmr` is,
    and takes `damp` or, for a symmetric or Hermitian A, `shift`.
    """
    return _solve_once("auto", A, b, options)


def lsmr(A: Any, b: Any, **options: Unpack[Options]) -> Result:
    """Minimises ‖Ax - b‖² + ‖damp x‖² by LSMR, for A of any shape and rank.

    The keywords are those of `Solver` and `Solver.solve`. The scalar type is NumPy's promotion
    of A, b and x0, and x is the kind of array that b is.
    """
    return _solve_once("lsmr", A, b, options)


def lsqr(A: Any, b: Any, **options: Unpack[Options]) -> Result:
    """Minimises ‖Ax - b‖² + ‖damp x‖² by LSQR. It is called as `lsmr` is."""
    return _solve_once("lsqr", A, b, options)


def minres(A: Any, b: Any, **options: Unpack[Options]) -> Result:
    """Solves (A - shift I) x = b by MINRES, for symmetric or Hermitian A, definite or not.

    It is called as `lsmr` is.
    """
    return _solve_once("minres", A, b, options)
