"""One face for NumPy, CuPy and PyTorch arrays. CuPy and PyTorch are never imported here."""

import contextlib
import ctypes
import functools
import sys
import warnings
from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any, TypeAlias

import numpy as np

from . import _abi

Array: TypeAlias = Any
DType: TypeAlias = np.dtype[Any]
Pair: TypeAlias = tuple[Array, int, int]

# Four times quicker than `array.ctypes`, but only for a row-major array that can be written to.
_share: Any = (ctypes.c_char * 0).from_buffer


class Kind:
    """An array library on one device. This base class is NumPy."""

    def __init__(self, device: int = -1) -> None:
        self.device = device
        self.memory = _abi.HOST if device < 0 else _abi.DEVICE
        self.array_type: type = np.ndarray

    def adopt(self, value: Any) -> Array:
        """`value` as a plain array of this kind."""
        return np.asarray(value)

    def dtype(self, array: Array) -> DType:
        dtype: DType = array.dtype
        return dtype

    def cast(self, array: Array, dtype: DType) -> Array:
        return array.astype(dtype, copy=not array.flags.aligned)

    def packed(self, array: Array) -> Array:
        """Row-major without gaps; copied only if it must be."""
        return np.ascontiguousarray(array)

    def copy(self, array: Array) -> Array:
        return array.copy("K")

    def reinterpret(self, array: Array, dtype: DType) -> Array:
        """A vector's bytes as another type."""
        return self.packed(array).view(dtype)

    def empty(self, shape: tuple[int, ...], dtype: DType) -> Array:
        return np.empty(shape, dtype)

    def strides(self, array: Array) -> tuple[int, ...]:
        """In elements; 0 where a stride is no whole number of them."""
        size = array.itemsize
        return tuple(0 if stride % size else stride // size for stride in array.strides)

    def pointer(self, array: Array) -> int:
        try:
            return ctypes.addressof(_share(array))
        except TypeError:
            return int(array.ctypes.data)

    def pair(self, b: Any, shape: tuple[int, int], dtype: DType) -> Pair | None:
        """For a matrix of `shape`: a new x, b's address and x's. None unless b is a vector of
        this kind that the library can read as it is."""
        if type(b) is np.ndarray and b.dtype == dtype and b.shape == shape[:1] and b.flags.aligned:
            x = np.empty(shape[1], dtype)
            try:
                return x, ctypes.addressof(_share(b)), ctypes.addressof(_share(x))
            except TypeError:
                pass
        return None

    def view(self, interface: dict[str, Any]) -> Array:
        """The memory that an array interface describes, without a copy."""
        return np.asarray(SimpleNamespace(__array_interface__=interface))

    def stream(self) -> int:
        """The caller's current stream."""
        return 0

    def synchronize(self) -> None:
        """Waits for the current stream."""

    @contextlib.contextmanager
    def working_on(self, stream: int) -> Iterator[None]:
        """Makes this kind's device and `stream` current."""
        yield


class CuPyKind(Kind):
    def __init__(self, device: int) -> None:
        super().__init__(device)
        self._cupy = sys.modules["cupy"]
        self.array_type = self._cupy.ndarray

    def _current(self) -> Any:
        # A Device remembers what to restore, so threads cannot share one.
        return self._cupy.cuda.Device(self.device)

    def adopt(self, value: Any) -> Array:
        return value if isinstance(value, self._cupy.ndarray) else self._cupy.asarray(value)

    def cast(self, array: Array, dtype: DType) -> Array:
        if array.dtype == dtype:
            return array
        with self._current():
            return array.astype(dtype)

    def packed(self, array: Array) -> Array:
        if array.flags.c_contiguous:
            return array
        with self._current():
            return self._cupy.ascontiguousarray(array)

    def copy(self, array: Array) -> Array:
        with self._current():
            return array.copy("K")

    def empty(self, shape: tuple[int, ...], dtype: DType) -> Array:
        if self._cupy.cuda.runtime.getDevice() == self.device:  # which shows in a small solve
            return self._cupy.ndarray(shape, dtype)
        with self._current():
            return self._cupy.ndarray(shape, dtype)

    def pointer(self, array: Array) -> int:
        return int(array.data.ptr)

    def pair(self, b: Any, shape: tuple[int, int], dtype: DType) -> Pair | None:
        if (
            type(b) is self._cupy.ndarray
            and b.dtype == dtype
            and b.shape == shape[:1]
            and b.data.device_id == self.device
            and b.flags.c_contiguous
        ):
            x = self.empty(shape[1:], dtype)
            return x, b.data.ptr, x.data.ptr
        return None

    def view(self, interface: dict[str, Any]) -> Array:
        return self._cupy.asarray(SimpleNamespace(__cuda_array_interface__=interface))

    def stream(self) -> int:
        return int(self._cupy.cuda.get_current_stream(self.device).ptr)

    def synchronize(self) -> None:
        with self._current():
            self._cupy.cuda.get_current_stream().synchronize()

    @contextlib.contextmanager
    def working_on(self, stream: int) -> Iterator[None]:
        with self._current(), self._wrap(stream):
            yield

    def _wrap(self, stream: int) -> Any:
        cuda = self._cupy.cuda
        if stream == self.stream():
            return contextlib.nullcontext()
        if stream == 0:
            return cuda.Stream.null
        if hasattr(cuda.Stream, "from_external"):
            return cuda.Stream.from_external(SimpleNamespace(__cuda_stream__=lambda: (0, stream)))
        return cuda.ExternalStream(stream)


class TorchKind(Kind):
    def __init__(self, device: int) -> None:
        super().__init__(device)
        self._torch = sys.modules["torch"]
        self.array_type = self._torch.Tensor
        self._place = self._torch.device("cpu" if device < 0 else f"cuda:{device}")
        names = ["float32", "float64", "complex64", "complex128", "int32", "int64"]
        names += ["bool", "uint8", "int8", "int16", "float16"]
        self._to_torch = {np.dtype(name): getattr(self._torch, name) for name in names}
        self._to_numpy = {theirs: ours for ours, theirs in self._to_torch.items()}

    def adopt(self, value: Any) -> Array:
        if not isinstance(value, self._torch.Tensor):
            return self._torch.as_tensor(value, device=self._place)
        if value.layout != self._torch.strided:
            raise TypeError(f"expected a dense tensor, not one of layout {value.layout}")
        if value.requires_grad:
            value = detached(value)
        # A lazily conjugated or negated tensor holds other numbers than it shows.
        return value.resolve_conj().resolve_neg() if value.is_conj() or value.is_neg() else value

    def dtype(self, array: Array) -> DType:
        theirs = array.dtype
        if theirs in self._to_numpy:
            return self._to_numpy[theirs]
        # What NumPy lacks, such as bfloat16, counts as a type that holds it.
        return np.dtype("c8" if theirs.is_complex else "f4" if theirs.is_floating_point else "i8")

    def cast(self, array: Array, dtype: DType) -> Array:
        wanted = self._to_torch[dtype]
        return array if array.dtype == wanted else array.to(wanted)

    def packed(self, array: Array) -> Array:
        return array.contiguous()

    def copy(self, array: Array) -> Array:
        return array.clone()

    def reinterpret(self, array: Array, dtype: DType) -> Array:
        return self.packed(array).view(self._to_torch[dtype])

    def empty(self, shape: tuple[int, ...], dtype: DType) -> Array:
        return self._torch.empty(*shape, dtype=self._to_torch[dtype], device=self._place)

    def strides(self, array: Array) -> tuple[int, ...]:
        return tuple(array.stride())

    def pointer(self, array: Array) -> int:
        return int(array.data_ptr())

    def pair(self, b: Any, shape: tuple[int, int], dtype: DType) -> Pair | None:
        if (
            type(b) is self._torch.Tensor
            and b.layout is self._torch.strided
            and b.dtype is self._to_torch[dtype]
            and b.shape == shape[:1]
            and b.device == self._place
            and b.is_contiguous()
            and not (b.requires_grad or b.is_conj() or b.is_neg())
        ):
            x = b.new_empty(shape[1])
            return x, b.data_ptr(), x.data_ptr()
        return None

    def view(self, interface: dict[str, Any]) -> Array:
        if self.device < 0:
            return self._torch.from_numpy(super().view(interface))
        foreign = SimpleNamespace(__cuda_array_interface__=interface)
        return self._torch.as_tensor(foreign, device=self._place)

    def stream(self) -> int:
        if self.device < 0:
            return 0
        return int(self._torch.cuda.current_stream(self.device).cuda_stream)

    def synchronize(self) -> None:
        self._torch.cuda.current_stream(self.device).synchronize()

    @contextlib.contextmanager
    def working_on(self, stream: int) -> Iterator[None]:
        cuda = self._torch.cuda
        if self.device < 0 or stream == self.stream():
            yield
        else:
            default = cuda.default_stream(self.device)
            with cuda.stream(cuda.ExternalStream(stream, self._place) if stream else default):
                yield


def detached(tensor: Any) -> Any:
    """Warns, from the caller's own line, if that cuts a gradient off."""
    if tensor.requires_grad and sys.modules["torch"].is_grad_enabled():
        frame, level = sys._getframe(), 1
        while frame.f_back and frame.f_globals.get("__package__") == __package__:
            frame, level = frame.f_back, level + 1
        warnings.warn(
            "a tensor requires grad, but the result is detached from it: use krylith.torch for a "
            "differentiable solve, or else detach the tensor or use torch.no_grad()",
            stacklevel=level,
        )
    return tensor.detach()


class Foreign:
    """An array of the package's own making, which knows its kind."""

    kind: Kind


NUMPY = Kind()
_cupy_kind = functools.cache(CuPyKind)
_torch_kind = functools.cache(TorchKind)


def is_a(value: object, module: str, name: str) -> bool:
    """isinstance, for a class of a module that need not be installed."""
    cls = getattr(sys.modules.get(module), name, None)
    return cls is not None and isinstance(value, cls)


def current_cupy_kind() -> Kind:
    return _cupy_kind(sys.modules["cupy"].cuda.runtime.getDevice())


def kind_of(value: Any) -> Kind:
    """The kind of a dense array or a tensor. Lists, numbers and the like count as NumPy's."""
    if type(value) is np.ndarray:
        return NUMPY
    if is_a(value, "torch", "Tensor"):
        if value.is_cpu:
            return _torch_kind(-1)
        if not value.is_cuda:
            raise TypeError(f"a tensor must be on the CPU or a CUDA device, not on {value.device}")
        return _torch_kind(value.get_device())
    if is_a(value, "cupy", "ndarray"):
        return _cupy_kind(value.device.id)
    return value.kind if isinstance(value, Foreign) else NUMPY
