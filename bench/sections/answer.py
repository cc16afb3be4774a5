"""The time to a right answer, and the iterations that it takes with a built preconditioner."""

import sys
import time
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
import scipy.sparse

import krylith

from .. import peers, timing
from ..harness import Harness, Row
from ..problems import Problem, Unavailable

T = TypeVar("T")

_RTOL = 1e-8  # that of krylith.solve
_MOST_RUNS = 9
_MOST_ITERATIONS = 500


def _median_run(function: Callable[[], T], seconds: float) -> tuple[float, T]:
    """Repeats for about `seconds`, and at least once. Of two runs it takes the faster."""
    runs = [timing.timed(function)]
    while len(runs) < _MOST_RUNS and sum(run[0] for run in runs) + runs[-1][0] < seconds:
        runs.append(timing.timed(function))
    return sorted(runs, key=lambda run: run[0])[(len(runs) - 1) // 2]


def _capped(seconds: float) -> Callable[[krylith.Progress], bool]:
    """Counts from its first call, so as to leave out the loading of libraries."""
    calls = []

    def late(_: krylith.Progress) -> bool:
        calls.append(time.perf_counter())
        return calls[-1] - calls[0] > seconds

    return late


def _outcome(result: krylith.Result) -> Row:
    names = "stop", "solved", "iterations", "method", "preconditioner"
    return {name: getattr(result, name) for name in names}


def _krylith(harness: Harness, problem: Problem) -> tuple[Row, Any]:
    """The warm-up gives the memory. It is the only run where it does not solve the problem."""
    A, b = harness.arrays(problem)
    where: Any = {"device": harness.device, "tuning": harness.settings.tuning}
    krylith.release_cache()
    start = time.perf_counter()
    with krylith.Solver("auto", A, lean=True, **where) as solver:
        result = solver.solve(b, progress=_capped(harness.settings.cap))
        memory = solver.memory
    seconds = first = time.perf_counter() - start
    if result.solved:
        seconds, result = _median_run(
            lambda: krylith.solve(A, b, **where), harness.settings.seconds
        )
    row = _outcome(result) | problem.residuals(result.x)
    return row | {
        "solve": seconds,
        "first": first,
        "capped": not result.solved,
        "setup": result.setup_seconds,
        "building": result.preconditioner_seconds,
        "bytes": memory.bytes,
        "peak_bytes": memory.peak_bytes,
    }, result.x


def _direct(harness: Harness, problem: Problem, x: Any, row: Row) -> None:
    name, solve = peers.direct(problem, harness.on_gpu)
    solve()
    seconds, reference = _median_run(solve, harness.settings.seconds)
    row["direct"] = {"name": name, "solve": seconds}
    row["krylith"]["error"] = problem.error(x, reference)
    if harness.on_gpu:  # Krylith cannot use what PyTorch's pool holds
        sys.modules["torch"].cuda.empty_cache()


def _cg(harness: Harness, problem: Problem, peer: str) -> Row:
    A, b = harness.arrays(problem)
    for _ in range(2):  # CuPy compiles its kernels in the first iterations
        peers.cg(peer, A, b, _RTOL, cap=0.01)
    seconds, (x, done, capped) = timing.timed(peers.cg, peer, A, b, _RTOL, harness.settings.cap)
    return {"solve": seconds, "iterations": done, "capped": capped} | problem.residuals(x)


def time_to_answer(harness: Harness, problem: Problem, row: Row) -> None:
    """One call of krylith.solve at its defaults, from arrays on the device, in a warm process."""
    row["krylith"], x = _krylith(harness, problem)
    if "direct" in harness.peers and not problem.sparse:
        with harness.attempt("the direct solver"):
            _direct(harness, problem, x, row)
    peer = "cupy" if harness.on_gpu else "scipy"
    if peer in harness.peers and problem.definite:
        with harness.attempt(f"{peer}'s cg on {problem.name}"):
            row[peer] = _cg(harness, problem, peer)


def _pyamg(problem: Problem) -> Row:
    """Its V-cycle at its defaults, inside Krylith's method, so that the stopping tests agree."""
    pyamg = peers.need("pyamg")
    if not problem.sparse:
        raise Unavailable("it needs a sparse matrix")
    A, b = problem.host
    keyword, definite = "preconditioner", A
    if problem.method != "minres":
        keyword, definite = "inverse_preconditioner", A.conj().T @ A
    elif A.diagonal().real.min() <= 0:
        raise Unavailable("it needs a definite matrix, which a saddle-point system is not")
    definite = scipy.sparse.csr_matrix(definite, copy=True)
    definite.indices, definite.indptr = (
        array.astype(np.int32) for array in (definite.indices, definite.indptr)
    )
    options: Any = {keyword: pyamg.smoothed_aggregation_solver(definite).aspreconditioner()}
    with krylith.Solver(problem.method, A, device="cpu") as solver:
        return _outcome(solver.solve(b, max_iterations=_MOST_ITERATIONS, **options))


def iterations(harness: Harness, problem: Problem, row: Row) -> None:
    """The problem's own method at its default tolerances, with preconditioner="auto"."""
    with harness.solver(problem) as solver:
        b = harness.arrays(problem)[1]
        result = solver.solve(b, preconditioner="auto", max_iterations=_MOST_ITERATIONS)
    row["krylith"] = _outcome(result)
    if "pyamg" in harness.peers:
        with harness.attempt("PyAMG"):
            row["pyamg"] = _pyamg(problem)
