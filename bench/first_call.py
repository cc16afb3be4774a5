"""Run as a new process: times a solver's first and later calls, from host arrays to a host x."""

import importlib
import json
import sys

import numpy as np

from . import peers, problems, timing

_ITERATIONS = 100


def main(who: str, name: str, device: str) -> None:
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

    first = timing.timed(call)[0]
    later = timing.median_seconds(call, 0.1)
    print(json.dumps({"first": first, "later": later, "iterations": _ITERATIONS}))


if __name__ == "__main__":
    main(*sys.argv[1:])
