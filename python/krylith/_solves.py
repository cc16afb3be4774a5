"""Turns a call of `solve` into one of the library. In a loop, most of that is done only once."""

import ctypes
import dataclasses
from typing import Any, NamedTuple

from . import _abi, _result
from ._call import Call
from ._kinds import Array, kind_of
from ._library import lib
from ._matrix import Matrix
from ._options import SolveOptions, Translation, shape_of_x

_RESULT_SIZE = ctypes.sizeof(_abi.Result)
_IMMUTABLE = {bool, int, float, str, type(None)}
_NEED_ARRAYS = {"history", "lower", "upper", "stop_at_negative_curvature"}  # even for a number
# Without argtypes, whose checks take as long as the rest of the call.
_solve, _queue = lib["krylith_solver_solve"], lib["krylith_solver_queue"]


class _Solve(NamedTuple):
    call: Call
    x: Array
    arguments: tuple[_abi.Vectors, _abi.Vectors, _abi.Options]
    results: Any
    translation: Translation


@dataclasses.dataclass(slots=True)
class _Kept:
    """A solve of one vector, which needs only new addresses for b and x to run again."""

    options: SolveOptions
    types: list[type]  # of their values
    call: Call
    b: _abi.Vectors
    x: _abi.Vectors
    results: Any
    arguments: tuple[Any, ...]


class Solves:
    """Those of one solver, one at a time. It holds no array but a queued solve's x."""

    def __init__(
        self,
        solver: ctypes.c_void_p,
        matrix: Matrix,
        defaults: _abi.Options,
        origin: _result.Origin,
    ) -> None:
        self._solver, self._matrix, self._defaults, self._origin = solver, matrix, defaults, origin
        self._kept: _Kept | None = None
        self._queued: _Solve | None = None

    def run(self, b: Any, options: SolveOptions) -> _result.Result:
        """Each function call shows in a small solve's time, so the kept solve makes few."""
        kept, matrix = self._kept, self._matrix
        # The types come first, so that no array is ever compared.
        if kept and [*map(type, options.values())] == kept.types and options == kept.options:
            call = kept.call
            kind = call.kind
            if pair := kind.pair(b, matrix.shape, matrix.dtype):
                x, kept.b.data, kept.x.data = pair
                if kind.device >= 0:
                    call.stream = kind.stream()
                matrix.current.call = call
                call.run_alone(_solve, kept.arguments)
                return _result.first(x, kept.results, self._origin, None)
        return self._translate_and_run(b, options)

    def _translate_and_run(self, given: Any, options: SolveOptions) -> _result.Result:
        solve = self._begin(given, options)
        arguments = self._solver, *map(ctypes.byref, (*solve.arguments, solve.results))
        self._call(solve, options, _solve, arguments)

        call, (source, target, _) = solve.call, solve.arguments
        if self._matrix.stands_alone and solve.x.ndim == 1 and type(given) is call.kind.array_type:
            types = [*map(type, options.values())]
            if _IMMUTABLE.issuperset(types) and _NEED_ARRAYS.isdisjoint(options):
                self._kept = _Kept(options, types, call, source, target, solve.results, arguments)
        return self._result_of(solve)

    def queue(self, b: Any, values: Any, options: SolveOptions) -> Array:
        matrix, solve, address = self._matrix, self._begin(b, options), None
        if values is not None:
            if not matrix.stands_alone or kind_of(values).device != matrix.context.device:
                raise ValueError("values must be a stored matrix's, and on the solver's device")
            address, _ = matrix.offer(solve.call, values)
        arguments = self._solver, ctypes.c_void_p(address), *map(ctypes.byref, solve.arguments)
        self._call(solve, options, _queue, arguments)
        matrix.settle()
        self._queued = solve
        return matrix.turned(solve.x)

    def result(self) -> _result.Result:
        if (solve := self._queued) is None:
            raise ValueError("there is no result, as no solve was queued")
        call = Call(self._matrix.context)
        call.follow(solve.call.kind)
        call.run(lib.krylith_solver_result, self._solver, solve.results)
        return self._result_of(solve)

    def _begin(self, given: Any, options: SolveOptions) -> _Solve:
        matrix = self._matrix
        call = Call(matrix.context, kind_of(given))
        b, source = matrix.vectors(call, "b", given)
        x, target = call.output(shape_of_x(matrix.shape[1], b, options), source.order, matrix.dtype)
        raw = _abi.Options.from_buffer_copy(self._defaults)
        results = (_abi.Result * max(target.columns, 1))()
        results[0].size = _RESULT_SIZE
        translation = Translation(call, raw, self._origin.method, matrix, x)
        return _Solve(call, x, (source, target, raw), results, translation)

    def _call(self, solve: _Solve, options: SolveOptions, function: Any, arguments: Any) -> None:
        try:
            solve.translation.fill(options)
            self._matrix.refresh()
            self._matrix.run(solve.call, function, *arguments)
        finally:
            solve.translation.close()

    def _result_of(self, solve: _Solve) -> _result.Result:
        matrix, translation = self._matrix, solve.translation
        result = _result.collect(solve.x, solve.results, self._origin, translation.history)
        result.x, result.direction = matrix.turned(solve.x), matrix.turned(translation.direction)
        result.batched = matrix.batch > 0
        return result
