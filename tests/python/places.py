"""Moves NumPy and SciPy arrays into each library and onto each device, and back."""

import functools
import importlib
import warnings

import numpy as np
import pytest

import krylith


@functools.cache
def _gpu_absence():
    """Why there is no GPU, or None. One that is there but fails raises, and so fails the test."""
    try:
        krylith.Solver("lsmr", np.eye(1), device="cuda").close()
    except ValueError as error:
        if "not available" not in str(error):
            raise
        return str(error)
    return None


def need_gpu():
    if reason := _gpu_absence():
        pytest.skip(reason)


class NumPyPlace:
    def __init__(self, device):
        if device == "cuda":
            need_gpu()
        self.device = device

    def dense(self, array):
        return array.copy("K")

    def sparse(self, matrix):
        return matrix.copy()

    def host(self, array):
        """Also checks that the array is of this place's kind."""
        assert type(array) is np.ndarray
        return array


class CuPyPlace:
    device = "cuda"

    def __init__(self):
        need_gpu()
        self.cupy = pytest.importorskip("cupy")

    def dense(self, array):
        return self.cupy.asarray(array)

    def sparse(self, matrix):
        sparse = importlib.import_module("cupyx.scipy.sparse")
        return getattr(sparse, f"{matrix.format}_matrix")(matrix)

    def host(self, array):
        assert isinstance(array, self.cupy.ndarray)
        return array.get()


class TorchPlace:
    def __init__(self, device):
        if device == "cuda":
            need_gpu()
        self.torch, self.device = pytest.importorskip("torch"), device
        if device == "cuda" and not self.torch.cuda.is_available():
            pytest.skip("this PyTorch has no CUDA")

    def dense(self, array):
        return self.torch.from_numpy(array.copy("K")).to(self.device)

    def sparse(self, matrix):
        if matrix.format == "coo":
            arrays = np.array([matrix.row, matrix.col], np.int64), matrix.data
        else:
            arrays = matrix.indptr, matrix.indices, matrix.data
        make = getattr(self.torch, f"sparse_{matrix.format}_tensor")
        with warnings.catch_warnings(action="ignore"):  # that sparse tensors are in beta
            return make(*map(self.dense, arrays), size=matrix.shape)

    def host(self, array):
        assert isinstance(array, self.torch.Tensor)
        assert array.device.type == self.device
        return array.resolve_conj().cpu().numpy()


PLACES = {
    "numpy-cpu": lambda: NumPyPlace("cpu"),
    "numpy-cuda": lambda: NumPyPlace("cuda"),
    "cupy-cuda": CuPyPlace,
    "torch-cpu": lambda: TorchPlace("cpu"),
    "torch-cuda": lambda: TorchPlace("cuda"),
}
