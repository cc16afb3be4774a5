"""What set-up, memory, updates, Jacobi and further right-hand sides cost."""

import statistics

import krylith

from .. import peers, targets, timing
from ..harness import Harness, Row, fixed
from ..problems import Problem


def setup_and_memory(harness: Harness, problem: Problem, row: Row) -> None:
    """From device arrays. The first set-up also makes a context and takes fresh memory."""
    row["iteration"] = harness.pace(problem).seconds
    krylith.release_cache()
    row["first"], solver = timing.timed(harness.solver, problem)
    with solver:
        row["bytes"], row["peak_bytes"], _ = solver.memory
    later = []
    for _ in range(3):
        seconds, solver = timing.timed(harness.solver, problem)
        solver.close()
        later.append(seconds)
    row["later"] = statistics.median(later)


def update(harness: Harness, problem: Problem, row: Row) -> None:
    row["iteration"] = harness.pace(problem).seconds
    A = harness.arrays(problem)[0]
    with harness.solver(problem, updatable=True) as solver:
        row["bytes"] = solver.memory.bytes
        row["update"] = timing.median_seconds(
            lambda: solver.update(A.data if problem.sparse else A), harness.settings.seconds / 4
        )


def jacobi_cost(harness: Harness, problem: Problem, row: Row) -> None:
    row["plain"] = harness.pace(problem).seconds
    with harness.solver(problem) as solver:
        iterate = fixed(solver, harness.arrays(problem)[1], preconditioner="jacobi")
        row["jacobi"] = timing.pace(iterate, harness.settings.seconds).seconds


def many_columns(harness: Harness, problem: Problem, row: Row) -> None:
    seconds = harness.settings.seconds
    row["columns"] = columns = targets.COLUMNS.get(problem.name, 16)
    row["one"] = harness.pace(problem).seconds
    block = harness.block(problem, columns)
    with harness.solver(problem) as solver:
        row["all"] = timing.pace(fixed(solver, block), seconds).seconds
        row["bytes"] = solver.memory.bytes
    if "products" in harness.peers and not problem.sparse:
        row["gemm"] = timing.pace(peers.products(problem, columns), seconds / 2).seconds
