"""Run as a new process: times a solver's first and later calls, from host arrays to a host x."""

import ctypes
import importlib
import json
import sys

import numpy as np

from . import peers, problems, timing

_ITERATIONS = 100


def _start_cuda(device: str) -> None:
    """The least that any program on the GPU must do."""
    driver = ctypes.CDLL("libcuda.so.1")
    context, number = ctypes.c_void_p(), int(device.partition(":")[2] or 0)
    if driver.cuInit(0) or driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), number):
        raise RuntimeError("CUDA did not start")


def main(who: str, name: str, device: str, *flags: str) -> None:
    problem = problems.load(name, np)
    module = {"cupy": "cupyx.scipy.sparse.linalg", "scipy": "scipy.sparse.linalg"}.get(who, who)
    library = importlib.import_module(module)

    def call() -> None:
        A, b = problem.host
        if who == "krylith":
            getattr(library, problem.method)(A, b, device=device, fixed_iterations=_ITERATIONS)
        else:
            A, b = map(problems.to_device, (A, b)) if who == "cupy" else (A, b)
            problems.to_host(peers.solve(who, problem.method, A, b, _ITERATIONS)[0])

    times = {"cuda": timing.timed(_start_cuda, device)[0]} if "--start-cuda" in flags else {}
    times["first"] = timing.timed(call)[0]
    times["later"] = timing.median_seconds(call, 0.1)
    print(json.dumps(times | {"iterations": _ITERATIONS}))


if __name__ == "__main__":
    main(*sys.argv[1:])
