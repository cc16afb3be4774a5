"""What a solve reports, while it runs and at its end."""

import ctypes
import dataclasses
import functools
import math
import struct
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from . import _abi
from ._kinds import Array
from ._library import lib

_STOPS = {code: lib.krylith_stop_name(code).decode() for code in range(1, 11)}
_METHODS = {code: name for name, code in _abi.METHODS.items()}
_KERNELS = {code: name for name, code in _abi.KERNELS.items()}
_PRECONDITIONERS = {code: name for name, code in _abi.PRECONDITIONERS.items()}
# All the fields of a krylith_result, several times quicker than through ctypes.
_FORMAT = "".join(np.dtype(field[1]).char for field in _abi.Result._fields_)
_unpack = struct.Struct(_FORMAT).unpack_from


@dataclasses.dataclass(slots=True, eq=False)
class Result:
    """The outcome of a solve. The norms are computed afresh from the x that is returned.

    For a 2-D b or a path, each field from `stop` to `condition_estimate`, `scaled_residual` and
    `advice` is a NumPy array with one element a column, `history` is a list, and `columns[j]` is
    one column's own result.

    Attributes:
        x: The solution, as the kind of array that b was.
        stop: "converged", "least_squares", "ill_conditioned", "stagnated", "iteration_limit",
            "non_finite", "indefinite_preconditioner", "interrupted", "on_boundary" or
            "negative_curvature".
        solved: Whether that stop is a success.
        residual_norm: ‖b - Ax‖, with the shift and without the damping.
        damped_residual_norm: sqrt(‖b - Ax‖² + ‖damp x‖²).
        normal_residual_norm: ‖Aᴴr - damp² x‖, or ‖(A - shift I) r‖ for MINRES.
        matrix_norm: The estimate of ‖A‖ that the stopping tests used.
        method: The one that ran: "lsmr", "lsqr" or "minres".
        precision: "single" or "double".
        device: "cpu" or "cuda:N". `device_name` is the GPU's name, or "CPU".
        setup_seconds: The time that making the solver took.
        kernel_launches: By this solve. `host_waits` counts its waits for the GPU.
        history: If asked for, the estimates after 0, 1, ... iterations: a NumPy array with the
            fields "residual_norm" and "normal_residual_norm".
        preconditioner: The one that was used, such as "none", "factor" or "matrix"; never "auto".
        preconditioner_seconds: The part of `solve_seconds` that went into building it.
        scaled_residual: The measure of the scale-free check; NaN if that was not made.
        advice: A sentence on the likely cause and the remedy; "" if all is well.
        kernels: "vendor" if cuBLAS or cuSPARSE did the products with A, and otherwise "fused".
        direction: With `stop_at_negative_curvature`, an array like x. It holds the direction that
            was found, or zeros after any other stop.
        batched: A was a batch. x then has a row for each problem, and `columns` lists those.
    """

    x: Array = dataclasses.field(repr=False)
    stop: str | Any
    solved: bool | Any
    iterations: int | Any
    restarts: int | Any
    residual_norm: float | Any
    damped_residual_norm: float | Any
    normal_residual_norm: float | Any
    solution_norm: float | Any
    matrix_norm: float | Any
    condition_estimate: float | Any
    method: str
    precision: str
    device: str
    device_name: str
    setup_seconds: float
    solve_seconds: float
    kernel_launches: int
    host_waits: int
    history: Any = dataclasses.field(default=None, repr=False)
    preconditioner: str = "none"
    preconditioner_seconds: float = 0.0
    scaled_residual: float | Any = math.nan
    advice: str | Any = ""
    kernels: str = "fused"
    direction: Array | None = dataclasses.field(default=None, repr=False)
    batched: bool = dataclasses.field(default=False, repr=False)

    @property
    def columns(self) -> list["Result"]:
        """Each right-hand side's own result."""
        return [self] if self.x.ndim == 1 else list(map(self._column, range(len(self.stop))))

    def _column(self, index: int) -> "Result":
        own = {name: getattr(self, name)[index].item() for name in _BY_COLUMN}
        history = None if self.history is None else self.history[index]
        part = index if self.batched else (slice(None), index)
        own["direction"] = None if self.direction is None else self.direction[part]
        return dataclasses.replace(self, x=self.x[part], history=history, batched=False, **own)


_FIELDS = [field.name for field in dataclasses.fields(Result)]
_BY_COLUMN = [
    *_FIELDS[_FIELDS.index("stop") : _FIELDS.index("method")],
    "scaled_residual",
    "advice",
]


@dataclasses.dataclass(slots=True, eq=False)
class Progress:
    """What a progress callback receives. For a 2-D b the norms are arrays, by column.

    Attributes:
        iteration: The furthest column's.
        running: How many columns have not stopped.
        residual_norm: The running estimate, with the damping.
        x: With `progress_x`, the solve's own x, brought up to date: copy it to keep it.
    """

    iteration: int
    running: int
    residual_norm: float | Any
    normal_residual_norm: float | Any
    x: Array | None = dataclasses.field(repr=False)


class Origin(NamedTuple):
    """The fields of a result that are the solver's."""

    method: str
    precision: str
    device: str
    device_name: str


@functools.cache
def _static_text(address: int) -> str:
    return ctypes.string_at(address).decode() if address else ""


def first(x: Array, raw: Any, origin: Origin, history: Array | None) -> Result:
    """That of the first right-hand side."""
    (
        _size, stop, solved, iterations, restarts, r, damped_r, normal_r, x_norm, a_norm, condition,
        setup_seconds, solve_seconds, launches, waits, _backend, _device, method, preconditioner,
        kernels, preconditioner_seconds, scaled_residual, advice,
    ) = _unpack(raw)  # fmt: skip
    return Result(
        x,
        _STOPS.get(stop, ""),
        solved != 0,
        iterations,
        restarts,
        r,
        damped_r,
        normal_r,
        x_norm,
        a_norm,
        condition,
        _METHODS.get(method, origin.method),  # none runs for a b without columns
        origin.precision,
        origin.device,
        origin.device_name,
        setup_seconds,
        solve_seconds,
        launches,
        waits,
        None if history is None else history[0, : iterations + 1].copy(),
        _PRECONDITIONERS[preconditioner],
        preconditioner_seconds,
        scaled_residual,
        _static_text(advice),
        _KERNELS[kernels],
    )


def _texts(text_of: Callable[[int], str], codes: Array) -> Array:
    """A batch has many codes, but few that differ."""
    if len(codes) > 0 and (codes == codes[0]).all():
        return np.full(len(codes), text_of(int(codes[0])))
    distinct, places = np.unique(codes, return_inverse=True)
    return np.array(list(map(text_of, distinct.tolist())), str)[places]


def collect(x: Array, raw: Any, origin: Origin, history: Array | None) -> Result:
    """From an array of at least one krylith_result, and the history with one row a column."""
    if x.ndim == 1:
        return first(x, raw, origin, history)
    result = first(x, raw, origin, None)
    table = np.frombuffer(raw, _abi.RESULT, x.shape[1])
    for name in _BY_COLUMN:
        setattr(result, name, table[name].copy())
    result.stop = _texts(_STOPS.__getitem__, table["stop"])
    result.advice = _texts(_static_text, table["advice"])
    result.solved = table["solved"] != 0
    if history is not None:
        rows = zip(history, table["iterations"], strict=True)
        result.history = [row[: count + 1].copy() for row, count in rows]
    return result


def progress_of(raw: _abi.Progress, x: Array) -> Progress:
    records = raw.records[: raw.columns]
    norms = [[getattr(record, name) for record in records] for name, *_ in _abi.Record._fields_]
    residual, normal = (values[0] if x.ndim == 1 else np.array(values) for values in norms)
    return Progress(raw.iteration, raw.running, residual, normal, x if raw.x else None)
