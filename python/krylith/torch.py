"""Solves whose x PyTorch can differentiate: in b, A's values, damp, shift and an x0 that x is
damped toward.

    x = krylith.torch.lsmr(A, b, damp=damp).x
    x.square().sum().backward()

The backward pass makes one or two further solves, and raises RuntimeError if one fails.
"""

import dataclasses
from types import TracebackType
from typing import Any, Literal, Self, Unpack

import numpy as np
import torch
from numpy.typing import DTypeLike

from . import _batches, _in_turn, _inputs, _request, _tensors
from ._derivative import Derivative, Gradients, Solution
from ._inputs import Parts
from ._kinds import Array, DType, kind_of
from ._methods import Options, type_and_device
from ._options import SetupOptions, SolveOptions
from ._request import Request
from ._result import Result
from ._set_up import SetUp, Side
from ._tensors import as_tensor

__all__ = ["Solver", "lsmr", "lsqr", "minres", "solve"]

_INPUTS = Gradients._fields


@dataclasses.dataclass
class _Record:
    """What a solve leaves for its backward pass, beside tensors."""

    set_up: SetUp
    request: Request
    matrix: Parts
    version: object
    dtype: DType
    result: Any = None


def _solution(result: Result, x: Array) -> Solution:
    fields = result.solved, result.stop == "converged", result.residual_norm
    return Solution(x, *(torch.as_tensor(np.atleast_1d(item), device=x.device) for item in fields))


class _Derivative(Derivative):
    xp = torch

    def __init__(self, record: _Record, matrix: Parts, term: Array | None, x: Array) -> None:
        self.record, self.given_term = record, term
        if term is not None:
            term = term.to(x.device, x.real.dtype)
        if record.request.diagonal:
            self.given_term = term
        hermitian = torch.tensor(record.result.method == "minres", device=x.device)
        super().__init__(record.request, matrix, record.dtype, term, hermitian)

    def solve(self, side: Side, matrix: Parts, b: Array, anchor: Array | None) -> Solution:
        record, term = self.record, self.given_term  # unrounded, or the preconditioner is lost
        hermitian = record.result.method == "minres"
        result = record.set_up.solve_backward(
            self.request, matrix, record.version, b, term, anchor, side, hermitian
        )
        return _solution(result, result.x)

    def multiply(self, x: Array, adjoint: bool = False) -> Array:
        return self.record.set_up.multiply(self.matrix, self.record.version, x, adjoint)

    def require(self, condition: Array, message: str, value: Array) -> Array:
        if not condition.all():
            raise RuntimeError(message)
        return value


class _Solve(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(context: Any, record: _Record, *inputs: Array) -> Array:
        result = record.set_up.solve(record.request, record.matrix, record.version, *inputs[1:])
        # A record that held x would be in a cycle with it, and keep the solvers alive.
        context.record, record.result = record, dataclasses.replace(result, x=None)
        context.save_for_backward(result.x, *inputs)
        return result.x

    @staticmethod
    def backward(context: Any, g: Array) -> tuple[Array | None, ...]:
        if torch.is_grad_enabled():
            raise RuntimeError("a solve has first derivatives only: create_graph is not supported")
        record, (x, *inputs) = context.record, context.saved_tensors
        values, b, term, x0 = inputs
        matrix = record.matrix if values is None else record.matrix._replace(values=values)
        needed = context.needs_input_grad[1:]
        wanted = [name for name, wants in zip(_INPUTS, needed, strict=True) if wants]

        def columns(vectors: Array) -> Array:
            return (vectors[:, None] if vectors.ndim == 1 else vectors).to(x)

        forward = _solution(record.result, columns(x))
        with torch.autocast(x.device.type, enabled=False):  # which would round a product's factors
            found = _Derivative(record, matrix, term, x).gradients(
                columns(g), columns(b), None if x0 is None else columns(x0), forward, wanted
            )
        return None, *map(_fitted, found, inputs, needed)


def _fitted(gradient: Array | None, tensor: Array, needed: bool) -> Array | None:
    """A gradient in the shape, type and place of its tensor."""
    if gradient is None or not needed:
        return None
    gradient = gradient.sum() if tensor.ndim == 0 else gradient.reshape(tensor.shape)
    return (gradient if tensor.is_complex() else gradient.real).to(tensor)


class Solver:
    """`krylith.Solver`, with a differentiable x. It also keeps the backward pass's set-up.

    Each x is differentiated at the values that it was solved with, whatever the updates since.
    The keywords are those of `krylith.Solver`, except `copy` and `lean`.
    """

    def __init__(
        self,
        method: Literal["auto", "lsmr", "lsqr", "minres"] | str,
        A: Any,
        *,
        dtype: DTypeLike | None = None,
        updatable: bool = False,
        **options: Unpack[SetupOptions],
    ) -> None:
        if unknown := options.keys() - SetupOptions.__annotations__.keys():
            raise TypeError(f"a differentiable Solver does not take {min(unknown)!r}")
        self._matrix, self._source = _tensors.take_apart(A)
        if updatable and self._matrix.converted and torch.is_tensor(A):
            raise ValueError("an updatable COO tensor that requires grad must be coalesced")
        self._method, self._triangle, self._updatable = method, options.get("triangle"), updatable
        self._version, self._changes = object(), _tensors.changes(self._source)
        if isinstance(dtype, torch.dtype):
            dtype = str(dtype).removeprefix("torch.")
        keywords = {"dtype": dtype, "updatable": updatable, "lean": True, **options}
        self._set_up, self._open = SetUp(method, keywords), True
        self._dtype = self._set_up.solver(self._matrix, self._version).dtype

    def solve(self, b: Any, **options: Unpack[SolveOptions]) -> Result:
        """As `krylith.Solver.solve`. An option that the derivative does not cover is refused."""
        self._check_open()
        (m, n), batch = self._matrix.shape, self._matrix.batch
        b, given = self._columns("b", b, m), {**options}
        given["x0"] = self._columns("x0", options.get("x0"), n)
        request, term, x0 = _request.parse(self._method, self._triangle, given, (m, n), b)
        if batch and request.diagonal and request.term == "damp":
            raise ValueError(
                "this batch takes one damp, or damp_per_column: the backward pass of a diagonal "
                "needs another matrix for each problem"
            )
        term = as_tensor(str(request.term), term)
        if term is not None and term.is_complex():
            raise TypeError(f"{request.term} must be real")
        values = self._values(b)
        record = _Record(self._set_up, request, self._matrix, self._version, self._dtype)
        if x0 is not None and not request.anchored:
            x0 = x0.detach().clone()  # a warm start is often overwritten before the backward pass
        x = _Solve.apply(record, values, b, term, x0)
        result: Result = dataclasses.replace(record.result, x=x.T if batch else x)
        return result

    def _columns(self, name: str, value: Any, length: int) -> Array:
        """A batch's vectors are given as rows."""
        value, batch = as_tensor(name, value), self._matrix.batch
        if value is None or not batch:
            return value
        if value.shape != (batch, length):
            raise ValueError(
                f"{name} has shape {tuple(value.shape)}, but this batch needs {(batch, length)}"
            )
        return value.T

    def update(self, values: Any) -> None:
        """As `krylith.Solver.update`. Later solves are differentiable in `values`."""
        self._check_open()
        if not self._updatable or self._source is None:
            raise ValueError("update needs a stored A, and a Solver made with updatable=True")
        if _inputs.is_sparse(values):
            raise TypeError("update takes the values alone, in their first order: pass A.values()")
        source = as_tensor("values", values)
        if source.shape != self._matrix.values.shape:
            wanted = tuple(self._matrix.values.shape)
            raise ValueError(f"values has shape {tuple(source.shape)}, not {wanted}")
        indices = {name: array.to(source.device) for name, array in self._matrix.indices.items()}
        matrix = self._matrix._replace(
            kind=kind_of(source), values=source.detach(), indices=indices
        )
        version = object()
        self._set_up.solver(matrix, version)
        self._matrix, self._version = matrix, version
        self._source, self._changes = source, _tensors.changes(source)

    def _values(self, b: Array) -> Array | None:
        """A's values, attached to the graph anew."""
        source = self._source
        if source is None:
            self._refuse_parameters(b)
            return None
        if source.device != b.device:
            raise ValueError(f"A is on {source.device}, but b is on {b.device}")
        if _tensors.changes(source) != self._changes:
            if not self._updatable or source.layout != torch.strided:
                raise ValueError(
                    "A has been changed in place since the solver read it: "
                    "make the solver with updatable=True, and give its values to update"
                )
            self.update(source)
        if source.layout == torch.strided:
            return source
        if not source.requires_grad:
            return self._matrix.values
        values = (source.coalesce() if source.is_sparse else source).values()
        return values.reshape(self._matrix.values.shape)

    def _refuse_parameters(self, b: Array) -> None:
        if torch.is_grad_enabled() and self._matrix.kind is None:
            zeros = kind_of(b).empty((self._matrix.shape[1],), self._dtype).zero_()
            if getattr(self._matrix.values.matvec(zeros), "requires_grad", False):
                raise ValueError(
                    "the operator depends on a tensor that requires grad, which would get none "
                    "from this solve: detach that tensor, or give A as a stored matrix"
                )

    def _check_open(self) -> None:
        if not self._open:
            raise ValueError("the solver is closed")

    def close(self) -> None:
        """Frees the solver's memory. A backward pass that is still to come sets up again."""
        self._open = False
        self._set_up.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        self.close()


def _solve_once(method: str, A: Any, b: Any, options: Any) -> Result:
    setup = {name: options.pop(name) for name in SetupOptions.__annotations__ if name in options}
    _tensors.refuse_list("A", A)
    A, b = A.coalesce() if _tensors.needs_coalescing(A) else A, as_tensor("b", b)
    in_turn = _in_turn.is_needed(method, A, b, options)
    first = A[0] if in_turn else A
    with torch.no_grad():
        parts = _batches.take_apart(first)
        dtype, setup["device"] = type_and_device(parts, b, options.get("x0"), setup)
    # Only a tensor has a gradient to keep, so no other A is converted or stacked a second time.
    source = first if torch.is_tensor(first) else parts
    solver = Solver(method, source, dtype=dtype, updatable=in_turn, **setup)
    return _in_turn.solve_each(solver, A, b, options) if in_turn else solver.solve(b, **options)


def solve(A: Any, b: Any, **options: Unpack[Options]) -> Result:
    """`krylith.solve`, with a differentiable x. A may be a batch, (batch, m, n)."""
    return _solve_once("auto", A, b, options)


def lsmr(A: Any, b: Any, **options: Unpack[Options]) -> Result:
    """`krylith.lsmr`, with a differentiable x. A may be a batch, (batch, m, n)."""
    return _solve_once("lsmr", A, b, options)


def lsqr(A: Any, b: Any, **options: Unpack[Options]) -> Result:
    """`krylith.lsqr`, with a differentiable x. A may be a batch, (batch, m, n)."""
    return _solve_once("lsqr", A, b, options)


def minres(A: Any, b: Any, **options: Unpack[Options]) -> Result:
    """`krylith.minres`, with a differentiable x. A may be a batch, (batch, m, n)."""
    return _solve_once("minres", A, b, options)
