"""Copies between the GPU and NumPy arrays, for a host operator inside a solve on the GPU.

The package needs no GPU array library, so this goes straight to the CUDA driver.
"""

import ctypes
import functools
from ctypes import c_size_t, c_void_p

import numpy as np

from ._kinds import Array, DType


@functools.cache
def _driver() -> ctypes.CDLL:
    return ctypes.CDLL("libcuda.so.1")


def _copy(function: str, target: int, source: int, size: int, stream: int) -> None:
    if size == 0:
        return
    queue = c_void_p(stream)
    copy = getattr(_driver(), function)
    status = copy(c_void_p(target), c_void_p(source), c_size_t(size), queue)
    if status := status or _driver().cuStreamSynchronize(queue):
        raise RuntimeError(f"{function} failed with CUDA error {status}")


def download(pointer: int, shape: tuple[int, int], ld: int, dtype: DType, stream: int) -> Array:
    block = np.empty(shape, dtype, order="F")
    for index, column in enumerate(block.T):
        source = pointer + index * ld * dtype.itemsize
        _copy("cuMemcpyDtoHAsync_v2", column.ctypes.data, source, column.nbytes, stream)
    return block


def upload(block: Array, pointer: int, ld: int, stream: int) -> None:
    for index, column in enumerate(np.asfortranarray(block).T):
        target = pointer + index * ld * block.itemsize
        _copy("cuMemcpyHtoDAsync_v2", target, column.ctypes.data, column.nbytes, stream)
