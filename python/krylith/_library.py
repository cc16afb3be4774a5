"""Finds and loads libkrylith. ctypes releases the GIL around every call through `lib`."""

import contextlib
import ctypes
import importlib.util
import os
from collections.abc import Mapping
from ctypes import POINTER, c_char_p, c_double, c_int, c_int64, c_size_t, c_void_p
from pathlib import Path
from typing import Any

from . import _abi

_PACKAGE = Path(__file__).absolute().parent
_NAME = "libkrylith.so"
_HANDLE = c_void_p
_VECTORS = POINTER(_abi.Vectors)

_RETURNING_TEXT: dict[str, list[Any]] = {
    "version": [],
    "stop_name": [c_int],
    "context_error": [_HANDLE],
}
_RETURNING_COUNT: dict[str, list[Any]] = {"default_max_iterations": [c_int64, c_int64]}
_RETURNING_INT: dict[str, list[Any]] = {
    "has_cuda": [],
    "context_create": [POINTER(_abi.ContextOptions), POINTER(_HANDLE), POINTER(_abi.Error)],
    "context_destroy": [_HANDLE],
    "context_get_info": [_HANDLE, POINTER(_abi.ContextInfo)],
    "matrix_create": [_HANDLE, POINTER(_abi.MatrixDesc), POINTER(_HANDLE)],
    "matrix_stack": [_HANDLE, _HANDLE, POINTER(_HANDLE)],
    "matrix_scaled": [_HANDLE, _HANDLE, _HANDLE, POINTER(_HANDLE)],
    "matrix_centred": [_HANDLE, POINTER(_HANDLE)],
    "matrix_plus_low_rank": [_HANDLE, _HANDLE, _HANDLE, POINTER(_HANDLE)],
    "matrix_destroy": [_HANDLE],
    "matrix_update": [_HANDLE, c_void_p, c_int],
    "matrix_apply": [_HANDLE, c_int, _VECTORS, _VECTORS],
    "matrix_check_adjoint": [_HANDLE, POINTER(c_double)],
    "options_init": [POINTER(_abi.Options), c_size_t, c_int, c_int],
    "solver_create": [_HANDLE, c_int, POINTER(_abi.SolverOptions), POINTER(_HANDLE)],
    "solver_destroy": [_HANDLE],
    "solver_result": [_HANDLE, c_void_p],
}


def _path() -> Path:
    """Beside the package if that is installed, and otherwise in the checkout's build folder."""
    if chosen := os.environ.get("KRYLITH_LIBRARY"):
        return Path(chosen).absolute()
    if (_PACKAGE / _NAME).exists():
        return _PACKAGE / _NAME
    return Path(os.environ.get("KRYLITH_BUILD") or _PACKAGE.parents[1] / "build").absolute() / _NAME


def _offer_lapack() -> None:
    """Loads the LAPACK of scipy-openblas32, unless it lies where the library will look for it.

    Importing that package would make its symbols global, and so put them before SciPy's own.
    """
    spec = importlib.util.find_spec("scipy_openblas32")
    folder = Path(spec.origin).parent if spec and spec.origin else None
    if folder and folder.parent != _path().parent.parent:
        with contextlib.suppress(OSError):
            ctypes.CDLL(str(folder / "lib" / "libscipy_openblas.so"))


def _load() -> ctypes.CDLL:
    try:
        loaded = ctypes.CDLL(str(_path()))
    except OSError as error:
        raise ImportError(
            f"cannot load Krylith's library: {error}. In a checkout, build it first, "
            "and set KRYLITH_BUILD if the build folder is not build/"
        ) from error
    returning = (c_char_p, _RETURNING_TEXT), (c_int64, _RETURNING_COUNT), (c_int, _RETURNING_INT)
    for result, functions in returning:
        for name, arguments in functions.items():
            function = getattr(loaded, f"krylith_{name}")
            function.restype, function.argtypes = result, arguments
    return loaded


lib = _load()
_offer_lapack()
# This one keeps the GIL: among busy threads, getting it back would take far longer than the call.
set_stream = ctypes.PYFUNCTYPE(c_int, _HANDLE, c_void_p)(("krylith_context_set_stream", lib))


def exception(status: int, message: bytes) -> Exception:
    """The exception that stands for a status other than KRYLITH_OK."""
    text = message.decode(errors="replace")
    if status == _abi.ERROR_MEMORY:
        return MemoryError(text)
    if status in (_abi.ERROR_DEVICE, _abi.ERROR_CALLBACK):
        return RuntimeError(text)
    return ValueError(text)


def choose(name: str, value: object, choices: Mapping[Any, int]) -> int:
    """The constant that `value` names among `choices`."""
    if (value is None or isinstance(value, str)) and value in choices:
        return choices[value]
    raise ValueError(f"{name} is {value!r}, but must be one of {', '.join(map(repr, choices))}")


def has_cuda() -> bool:
    """Whether this build has the CUDA back end, whether or not there is a GPU."""
    return bool(lib.krylith_has_cuda())
