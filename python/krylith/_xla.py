"""A handler for XLA's foreign function interface, and the buffers that it receives.

The structs are the beginnings of those in xla/ffi/api/c_api.h, which grow only at their ends.
"""

import ctypes
import dataclasses
import math
from collections.abc import Callable
from ctypes import POINTER, c_char_p, c_int, c_int64, c_size_t, c_uint32, c_void_p
from typing import Any

import numpy as np

from . import _driver
from ._kinds import NUMPY, Array, DType, Foreign, Kind

METADATA_EXTENSION = 1
UNKNOWN_ERROR = 2
TYPES = {1: "bool", 4: "int32", 5: "int64", 11: "float32", 12: "float64"}
TYPES |= {15: "complex64", 18: "complex128"}


def _struct(**fields: Any) -> Any:
    return type("Struct", (ctypes.Structure,), {"_fields_": list(fields.items())})


def _sized(**fields: Any) -> Any:
    return _struct(struct_size=c_size_t, extension_start=c_void_p, **fields)


Version = _sized(major_version=c_int, minor_version=c_int)
Metadata = _struct(struct_size=c_size_t, api_version=Version, traits=c_uint32)
Extension = _struct(struct_size=c_size_t, type=c_int, next=c_void_p)
MetadataExtension = _struct(extension_base=Extension, metadata=POINTER(Metadata))
ErrorArgs = _sized(message=c_char_p, errc=c_int)
StreamArgs = _sized(ctx=c_void_p, stream=c_void_p)
Api = _sized(
    api_version=Version,
    internal_api=c_void_p,
    XLA_FFI_Error_Create=ctypes.CFUNCTYPE(c_void_p, POINTER(ErrorArgs)),
    unused=c_void_p * 3,
    XLA_FFI_Stream_Get=ctypes.CFUNCTYPE(c_void_p, POINTER(StreamArgs)),
)
RawBuffer = _sized(dtype=c_int, data=c_void_p, rank=c_int64, dims=POINTER(c_int64))
Text = _struct(ptr=c_void_p, len=c_size_t)
Args = _sized(size=c_int64, types=c_void_p, args=POINTER(POINTER(RawBuffer)))
Rets = _sized(size=c_int64, types=c_void_p, rets=POINTER(POINTER(RawBuffer)))
Attrs = _sized(size=c_int64, types=c_void_p, names=c_void_p, attrs=POINTER(POINTER(Text)))
CallFrame = _sized(api=POINTER(Api), ctx=c_void_p, stage=c_int, args=Args, rets=Rets, attrs=Attrs)


@dataclasses.dataclass(eq=False)
class Buffer(Foreign):
    """Packed memory of XLA's, on the host or a GPU. It is valid until the handler returns."""

    kind: "BufferKind"
    address: int
    shape: tuple[int, ...]
    dtype: DType
    by_rows: bool = True

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def T(self) -> "Buffer":
        return dataclasses.replace(self, shape=self.shape[::-1], by_rows=not self.by_rows)

    def swapaxes(self, *_axes: int) -> "Buffer":
        return self.T

    def __len__(self) -> int:
        return self.shape[0]

    def tolist(self) -> Any:
        """Through the host, so only for a few numbers."""
        size = math.prod(self.shape)
        if self.kind.device < 0:
            flat = np.empty(size, self.dtype)
            ctypes.memmove(flat.ctypes.data, self.address, flat.nbytes)
        else:
            flat = _driver.download(self.address, (size, 1), size, self.dtype, self.kind.stream())
        return flat.reshape(self.shape).tolist()

    def write(self, values: Any) -> None:
        flat = np.ascontiguousarray(values, self.dtype).reshape(math.prod(self.shape), 1)
        if self.kind.device < 0:
            ctypes.memmove(self.address, flat.ctypes.data, flat.nbytes)
        else:
            _driver.upload(flat, self.address, len(flat), self.kind.stream())


class BufferKind(Kind):
    """The buffers of one call. It cannot allocate: the one new array is the call's first result."""

    first_result: int

    def __init__(self, device: int, stream: int) -> None:
        super().__init__(device)
        self._stream = stream

    def adopt(self, value: Any) -> Array:
        return value

    def cast(self, array: Array, dtype: DType) -> Array:
        if array.dtype != dtype:
            raise TypeError(f"expected a buffer of {dtype}, not {array.dtype}")
        return array

    def packed(self, array: Array) -> Array:
        return array

    def empty(self, shape: tuple[int, ...], dtype: DType) -> Array:
        return Buffer(self, self.first_result, shape, dtype)

    def strides(self, array: Array) -> tuple[int, ...]:
        return (array.shape[1], 1) if array.by_rows else (1, array.shape[0])

    def pointer(self, array: Array) -> int:
        return int(array.address)

    def stream(self) -> int:
        return self._stream

    def wrap(self, raw: Any) -> Buffer:
        return Buffer(self, raw.data or 0, tuple(raw.dims[: raw.rank]), np.dtype(TYPES[raw.dtype]))


def handler(run: Callable[[str, list[Buffer], list[Buffer]], None], on_gpu: bool) -> Any:
    """A C function that calls `run(text, arguments, results)`, and gives XLA what that raises.

    The text is the call's one attribute.
    """

    def execute(frame: Any) -> Any:
        api, extension = frame.api.contents, frame.extension_start
        if extension and Extension.from_address(extension).type == METADATA_EXTENSION:
            # Without traits, XLA leaves the call out of CUDA graphs, as one that waits needs.
            metadata = MetadataExtension.from_address(extension).metadata.contents
            minor = api.api_version.minor_version
            metadata.api_version = Version(ctypes.sizeof(Version), None, 0, minor)
            metadata.traits = 0
            return None
        arguments = [raw.contents for raw in frame.args.args[: frame.args.size]]
        results = [raw.contents for raw in frame.rets.rets[: frame.rets.size]]
        kind = BufferKind(NUMPY.device, 0)
        if on_gpu:
            asked = StreamArgs(ctypes.sizeof(StreamArgs), None, frame.ctx)
            if error := api.XLA_FFI_Stream_Get(asked):
                return error
            # The first argument is never empty, and so has an address.
            kind = BufferKind(_driver.device_of(arguments[0].data), asked.stream or 0)
        kind.first_result = results[0].data or 0
        text = frame.attrs.attrs[0].contents
        job = ctypes.string_at(text.ptr, text.len).decode()
        run(job, list(map(kind.wrap, arguments)), list(map(kind.wrap, results)))
        return None

    def entry(pointer: Any) -> Any:
        try:
            return execute(pointer.contents)
        except BaseException as error:
            message = f"krylith: {type(error).__name__}: {error}".encode()
            asked = ErrorArgs(ctypes.sizeof(ErrorArgs), None, message, UNKNOWN_ERROR)
            return pointer.contents.api.contents.XLA_FFI_Error_Create(asked)

    return ctypes.CFUNCTYPE(c_void_p, POINTER(CallFrame))(entry)
