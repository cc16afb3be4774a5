"""Solves a batch of dense tensors one problem after another, where one call cannot."""

import dataclasses
from typing import Any

import numpy as np
import torch

from . import _request, _result
from ._kinds import Array
from ._request import Request
from ._result import Result
from ._tensors import as_tensor


def is_needed(method: str, A: Any, b: Array, options: dict[str, Any]) -> bool:
    """Whether A is a dense batch that asks for more than the library's own batches offer."""
    if not (torch.is_tensor(A) and A.ndim == 3 and A.layout == torch.strided and len(A) > 0):
        return False
    given = {name: value for name, value in options.items() if value is not None}
    axes = {name: int(name.endswith("_per_column")) for name in _request.TERMS} | {"x0": 2}
    return (
        b.ndim != 2
        or Request(method, None, None, False, False, given).preconditioned
        or any(as_tensor(name, given[name]).ndim != axes[name] for name in axes.keys() & given)
    )


@dataclasses.dataclass(slots=True, eq=False)
class _BatchResult(Result):
    """The fields that a result has for each column get a first axis for the problems."""

    problems: list[Result] = dataclasses.field(default_factory=list, repr=False)

    @property
    def columns(self) -> list[Result]:
        """Each problem's own result."""
        return self.problems


def solve_each(solver: Any, A: Array, b: Array, options: dict[str, Any]) -> Result:
    """`solver` is a differentiable one, and updatable."""
    if b.ndim < 2 or len(A) != len(b):
        raise ValueError(
            "a batch needs A of shape (batch, m, n), and b of shape (batch, m) or "
            f"(batch, m, k), but their shapes are {(*A.shape,)} and {(*b.shape,)}"
        )
    batched = {
        name: as_tensor(name, value)
        for name, value in options.items()
        if name.startswith(("damp", "shift", "x0")) and getattr(value, "ndim", 0) >= 2
    }
    for name in "damp_per_column", "shift_per_column":
        if b.ndim == 2 and name not in batched and options.get(name) is not None:
            batched[name] = as_tensor(name, options[name]).reshape(-1, 1)
    for name, value in batched.items():
        if len(value) != len(A):
            raise ValueError(f"{name} is for {len(value)} problems, but the batch has {len(A)}")
    results = []
    for matrix, rhs, *own in zip(A, b, *batched.values(), strict=True):
        solver.update(matrix)
        results.append(solver.solve(rhs, **(options | dict(zip(batched, own, strict=True)))))

    fields = {name: [getattr(result, name) for result in results] for name in _result._FIELDS}
    joined: dict[str, Any] = {name: each[-1] for name, each in fields.items()}
    joined |= {name: np.array(fields[name]) for name in _result._BY_COLUMN}
    summed = "solve_seconds", "preconditioner_seconds", "kernel_launches", "host_waits"
    joined |= {name: sum(fields[name]) for name in summed}
    joined |= {"x": torch.stack(fields["x"]), "history": None}
    return _BatchResult(**joined, problems=results)
