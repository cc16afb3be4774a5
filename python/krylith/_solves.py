"""Turns a call of `solve` into one of the library. In a loop, most of that is done only once."""

import ctypes
import dataclasses
from typing import Any

from . import _abi, _result
from ._call import Call
from ._kinds import kind_of
from ._library import lib
from ._matrix import Matrix
from ._options import SolveOptions, Translation, shape_of_x

_RESULT_SIZE = ctypes.sizeof(_abi.Result)
_IMMUTABLE = {bool, int, float, str, type(None)}
_NEED_ARRAYS = {"history", "lower", "upper", "stop_at_negative_curvature"}  # even for a number
# Without argtypes, whose checks take as long as the rest of the call.
_solve = lib["krylith_solver_solve"]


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
    """Those of one solver, one at a time. Between them it holds none of the caller's arrays."""

    def __init__(
        self,
        solver: ctypes.c_void_p,
        matrix: Matrix,
        defaults: _abi.Options,
        origin: _result.Origin,
    ) -> None:
        self._solver, self._matrix, self._defaults, self._origin = solver, matrix, defaults, origin
        self._kept: _Kept | None = None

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
        matrix = self._matrix
        call = Call(matrix.context, kind_of(given))
        b, source = matrix.vectors(call, "b", given)
        shape = shape_of_x(matrix.shape[1], b, options)
        x, target = call.output(shape, source.order, matrix.dtype)
        raw = _abi.Options.from_buffer_copy(self._defaults)
        translation = Translation(call, raw, self._origin.method, matrix, x)
        results = (_abi.Result * max(target.columns, 1))()
        results[0].size = _RESULT_SIZE
        arguments = self._solver, *map(ctypes.byref, (source, target, raw, results))
        try:
            translation.fill(options)
            matrix.refresh()
            matrix.run(call, _solve, *arguments)
        finally:
            translation.close()

        if matrix.stands_alone and len(shape) == 1 and type(given) is call.kind.array_type:
            types = [*map(type, options.values())]
            if _IMMUTABLE.issuperset(types) and _NEED_ARRAYS.isdisjoint(options):
                self._kept = _Kept(options, types, call, source, target, results, arguments)
        result = _result.collect(x, results, self._origin, translation.history)
        result.x, result.direction = matrix.turned(x), matrix.turned(translation.direction)
        result.batched = matrix.batch > 0
        return result
