"""What only arrays on a GPU show: streams, memory, and where the data goes."""

import importlib

import numpy as np
import pytest
import scipy.sparse
from places import CuPyPlace, TorchPlace
from systems import assert_close, direct, endless, system

import krylith

A, b = system("lsmr")

_SPIN = """extern "C" __global__ void spin(long long cycles) {
    for (const long long start = clock64(); clock64() - start < cycles;) {}
}"""
_CYCLES = 200_000_000  # about a tenth of a second


@pytest.fixture(params=["cupy", "torch"])
def gpu(request):
    return CuPyPlace() if request.param == "cupy" else TorchPlace("cuda")


def new_stream(gpu):
    """A stream that does not wait for the default one, and a function that keeps it busy."""
    if isinstance(gpu, TorchPlace):
        cuda = gpu.torch.cuda
        return cuda.stream(cuda.Stream()), lambda: cuda._sleep(_CYCLES)
    spin = gpu.cupy.RawKernel(_SPIN, "spin")
    return gpu.cupy.cuda.Stream(non_blocking=True), lambda: spin((1,), (1,), (np.int64(_CYCLES),))


@pytest.mark.parametrize("late", ["A", "b", "operator"])
def test_work_follows_the_current_stream(gpu, late):
    """An array is filled behind a slow kernel, so any other stream would find zeros."""
    stream, delay = new_stream(gpu)
    with stream:
        matrix, vector = gpu.dense(A), gpu.dense(b)
        operator = krylith.Operator(A.shape, lambda x: matrix @ x, lambda y: matrix.T @ y)
        given = operator if late == "operator" else matrix
        krylith.lsmr(given, vector)  # loading kernels waits for the whole device
        target, source = (vector, gpu.dense(b)) if late == "b" else (matrix, gpu.dense(A))
        target[...] = source
        target[...] = 0
        delay()
        target[...] = source
        x = krylith.lsmr(given, vector).x
    assert_close(gpu.host(x), direct(A, b))


def test_the_stream_may_change_between_solves(gpu):
    solver = krylith.Solver("lsmr", gpu.dense(A))
    for _ in range(2):
        with new_stream(gpu)[0]:
            assert_close(gpu.host(solver.solve(gpu.dense(b)).x), direct(A, b))
    assert_close(solver.solve(b).x, direct(A, b))


def test_a_dense_matrix_is_not_copied(gpu):
    matrix = np.ones((2048, 1024))
    with krylith.Solver("lsmr", gpu.dense(matrix)) as solver:
        assert solver.device == "cuda:0"
        assert solver.memory.bytes < matrix.nbytes / 2


def test_the_cpu_refuses_device_arrays(gpu):
    with pytest.raises(ValueError, match="A is on cuda:0, but the solver is on cpu"):
        krylith.lsmr(gpu.dense(A), b, device="cpu")
    with pytest.raises(ValueError, match="b is on cuda:0"):
        krylith.Solver("lsmr", A, device="cpu").solve(gpu.dense(b))


def test_vendor_kernels(gpu):
    for matrix in (gpu.dense(A), gpu.sparse(scipy.sparse.csr_matrix(A))):
        x = krylith.lsmr(matrix, gpu.dense(b), kernels="vendor").x
        assert_close(gpu.host(x), direct(A, b))


def test_cupy_with_torch():
    cupy, torch = CuPyPlace(), TorchPlace("cuda")
    with new_stream(cupy)[0]:
        x = krylith.lsmr(cupy.dense(A), torch.dense(b), damp=cupy.dense(np.ones(24))).x
    assert_close(torch.host(x), direct(A, b, 1))


def test_cupy_linear_operator():
    gpu = CuPyPlace()
    operator = importlib.import_module("cupyx.scipy.sparse.linalg").aslinearoperator(gpu.dense(A))
    assert_close(gpu.host(krylith.lsmr(operator, gpu.dense(b)).x), direct(A, b))
    assert_close(krylith.lsmr(operator, b).x, direct(A, b))


def test_closing_gives_device_memory_back():
    runtime = CuPyPlace().cupy.cuda.runtime

    def free():
        runtime.deviceSynchronize()
        return runtime.memGetInfo()[0]

    krylith.minres(*endless(100), device="cuda")
    before = free()
    solver = krylith.Solver("lsmr", np.ones((8192, 8192), "f4"), device="cuda")
    assert before - free() > 128 << 20
    solver.close()
    assert before - free() <= 128 << 20
