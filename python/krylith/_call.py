"""One call into the library: its stream, the arrays that it reads, and what its callbacks raise."""

import signal
import threading
from collections.abc import Callable
from types import FrameType
from typing import Any

from . import _abi, _arrays
from ._context import Context, device_name
from ._kinds import NUMPY, Array, DType, Kind, kind_of
from ._library import lib


class Call:
    """Gathers the arguments of a call, makes it, and raises what went wrong in it."""

    def __init__(self, context: Context, kind: Kind = NUMPY) -> None:
        self.context = context
        self.kind = kind
        self.error: BaseException | None = None
        self._stream: int | None = None
        self._kept: list[Array] = []
        self._in_callback = False
        self._handler: Any = None

    def array(self, name: str, value: Any, dtype: DType) -> tuple[Kind, Array]:
        """`value` as an array of `dtype` that the context can reach."""
        kind = kind_of(value)
        self.check_reach(name, kind)
        return kind, _arrays.convert(name, kind, value, dtype)

    def check_reach(self, name: str, kind: Kind) -> None:
        if kind.device not in (-1, self.context.device):
            raise ValueError(
                f"{name} is on {device_name(kind.device)}, "
                f"but the solver is on {device_name(self.context.device)}"
            )

    def keep(self, kind: Kind, array: Array) -> None:
        """Holds an array until the call is over, and orders the call after the work on it."""
        self._kept.append(array)
        if kind.device >= 0:
            stream = kind.stream()
            if self._stream is None:
                self._stream = stream
            elif stream != self._stream:
                kind.synchronize()

    def pointer(self, kind: Kind, array: Array) -> int:
        self.keep(kind, array)
        return kind.pointer(array)

    def vectors(self, name: str, value: Any, dtype: DType) -> tuple[Array, _abi.Vectors]:
        kind, array = self.array(name, value, dtype)
        array, vectors = _arrays.describe(name, kind, array)
        self.keep(kind, array)
        return array, vectors

    def output(
        self, like: Array, order: int, rows: int, dtype: DType
    ) -> tuple[Array, _abi.Vectors]:
        array = _arrays.empty_like(self.kind, like, order, rows, dtype)
        return _arrays.describe("x", self.kind, array)

    def guard(self, function: Callable[..., object], *arguments: Any) -> int:
        """Runs a callback's body. C cannot carry an exception, so it waits here until run()."""
        if self.error is not None:
            return 1
        try:
            try:
                self._in_callback = True
                return 1 if function(*arguments) else 0
            finally:
                self._in_callback = False
        except BaseException as error:
            self.error = error
            return 1

    def _on_interrupt(self, number: int, frame: FrameType | None) -> None:
        # Python runs a pending handler on entering a callback, ahead of any `try`, and ctypes
        # would print its KeyboardInterrupt and drop it.
        try:
            self._handler(number, frame)
        except BaseException as error:
            if self._in_callback:
                raise
            self.error = error

    def run(self, function: Callable[..., int], *arguments: Any) -> None:
        """Calls `function` on the caller's stream."""
        context = self.context
        if threading.current_thread() is threading.main_thread():
            self._handler = signal.getsignal(signal.SIGINT)
        catching = callable(self._handler)
        try:
            if catching:
                signal.signal(signal.SIGINT, self._on_interrupt)
            if self._stream:
                context.check(lib.krylith_context_set_stream(context.handle, self._stream))
            status = function(*arguments)
            if self.error is not None:
                raise self.error
            context.check(status)
        finally:
            if self._stream:  # the caller may destroy it before the context is next used
                lib.krylith_context_set_stream(context.handle, None)
            self._kept.clear()
            self.error = None
            if catching:
                signal.signal(signal.SIGINT, self._handler)
        if self.error is not None:
            raise self.error
