"""The keywords of a differentiable solve: which are taken, and what the backward pass gets."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from . import _arrays
from ._kinds import Array, DType

TERMS = [term + form for term in ("damp", "shift") for form in ("", "_diagonal", "_per_column")]
TESTS = ("atol", "btol", "rtol", "conlim", "max_iterations", "classic_tests")
WATCHING = ("history", "progress", "progress_interval", "progress_x")
# The derivative is that of the exact solution, so only what leaves that alone may be added here.
_LET_THROUGH = (
    *TESTS,
    *WATCHING,
    *("min_length", "preconditioner", "inverse_preconditioner", "keep_preconditioner"),
    *("block_size", "near_null"),
)
_TAKEN = (*TERMS, "x0", "damp_toward_x0", *_LET_THROUGH)
_EARLY = "it ends the solve early, and the derivative is that of the exact solution"
_PATH = "its backward solves share no Krylov space. Repeat b as columns, and give {}_per_column"
_BOUND = "the derivative is that of a solution without bounds"
_CAUSES = {
    **dict.fromkeys(("fixed_iterations", "radius", "stop_at_negative_curvature"), _EARLY),
    **{f"{term}s": _PATH.format(term) for term in ("damp", "shift")},
    **dict.fromkeys(("lower", "upper"), _BOUND),
}


class Request(NamedTuple):
    """All that is asked of a solve, less the arrays that x may be differentiated in."""

    method: str
    triangle: str | None
    term: str | None  # "damp" or "shift"
    diagonal: bool  # or else the term is one number, or one a column
    anchored: bool  # the penalty is on x - x0
    options: dict[str, Any]

    @property
    def preconditioned(self) -> bool:
        chosen = self.options.get("preconditioner", "auto" if self.method == "auto" else "none")
        plain = isinstance(chosen, str) and chosen == "none"
        return not plain or "inverse_preconditioner" in self.options

    def tolerance(self, dtype: DType) -> float:
        """The loosest relative tolerance, be that a default or a given one."""
        names = ("rtol",) if self.method == "minres" else ("atol", "btol", "rtol")
        default = 1e-5 if _arrays.real_type(dtype) == np.float32 else 1e-8
        return max(default, *(float(self.options.get(name, 0)) for name in names))

    def backward(self, anchored: bool) -> "Request":
        """For a solve of the backward pass, whose b has units of its own."""
        options = {name: value for name, value in self.options.items() if name not in WATCHING}
        if self.method == "minres" and options.pop("atol", 0) and not options.get("rtol"):
            options.pop("rtol", None)
        return self._replace(anchored=anchored, options=options)

    def problem(self, b: Array, term: Array | None, x0: Array | None) -> dict[str, Any]:
        """The library's keywords for the arrays."""
        keywords = {"x0": x0, "damp_toward_x0": self.anchored}
        if term is None:
            return keywords
        if self.diagonal:
            return keywords | {f"{self.term}_diagonal": term}
        numbers = np.broadcast_to(term.tolist(), b.shape[1:] or 1)
        # A preconditioner is exact only for a single number. But a single 0 counts as none, and
        # would let the automatic method choose another than the one that the keyword stands for.
        if len(set(numbers)) == 1 and (numbers[0] or self.method != "auto"):
            return keywords | {str(self.term): numbers[0]}
        return keywords | {f"{self.term}_per_column": numbers}


def parse(
    method: str, triangle: str | None, keywords: Mapping[str, Any], shape: tuple[int, int], b: Array
) -> tuple[Request, Any, Any]:
    """The request, the value of its damp or shift, and x0."""
    options = {
        name: value for name, value in keywords.items() if value is not None and value is not False
    }
    for name in sorted(options.keys() - set(_TAKEN)):
        if name in _CAUSES:
            raise ValueError(f"x cannot be differentiated with {name}: {_CAUSES[name]}")
        raise TypeError(f"unknown option {name!r}; this solve takes {', '.join(_TAKEN)}")
    if b.ndim not in (1, 2) or b.shape[0] != shape[0]:
        raise ValueError(
            f"b has shape {tuple(b.shape)}, but must be a vector or columns of {shape[0]} rows"
        )
    x0, wanted = options.pop("x0", None), (shape[1], *b.shape[1:])
    if x0 is not None and tuple(np.shape(x0)) != wanted:
        raise ValueError(f"x0 has shape {tuple(np.shape(x0))}, but x has {wanted}")
    anchored = bool(options.pop("damp_toward_x0", False)) and x0 is not None

    given = [name for name in TERMS if name in options]
    if not given:
        return Request(method, triangle, None, False, anchored, options), None, x0
    if len(given) > 1:
        raise ValueError(f"give only one of {' and '.join(given)}")
    term, _, form = given[0].partition("_")
    if method != "auto" and (term == "shift") != (method == "minres"):
        raise ValueError(f"{given[0]} has no meaning for {method}")
    value = options.pop(given[0])
    found = (len(value),) if isinstance(value, list | tuple) else tuple(np.shape(value))
    per_column = form == "per_column"
    length = (*b.shape, 1)[1] if per_column else shape[1]
    if (form or found) and found != (length,):
        unit = "column of b" if per_column else "unknown"
        raise ValueError(
            f"{given[0]} has shape {found}, but needs one value for each {unit}: {length}"
        )
    diagonal = bool(found) and not per_column
    return Request(method, triangle, term, diagonal, anchored, options), value, x0
