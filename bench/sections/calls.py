"""The fixed costs of a call: Python's share, and those of a new process."""

import json
import statistics
import subprocess
import sys

from .. import timing
from ..harness import Harness, Row
from ..problems import Problem


def python_overhead(harness: Harness, problem: Problem, row: Row) -> None:
    """The time of Solver.solve beyond that which the library measures for itself."""
    vectors = {"numpy": problem.host[1]}
    if "cupy" in harness.record["machine"]:
        vectors["cupy"] = problem.device[1]
    with harness.solver(problem) as solver:
        for kind, b in vectors.items():
            runs = [timing.timed(solver.solve, b, max_iterations=1) for _ in range(300)]
            row[kind] = {
                "call": statistics.median(seconds for seconds, _ in runs),
                "python": statistics.median(seconds - run.solve_seconds for seconds, run in runs),
            }


def _in_new_process(*arguments: str) -> Row:
    command = [sys.executable, "-m", "bench.first_call", *arguments]
    child = subprocess.run(command, capture_output=True, text=True, timeout=40)
    if child.returncode:
        raise RuntimeError(child.stderr.strip()[-300:])
    return dict(json.loads(child.stdout))


def first_call(harness: Harness, problem: Problem, row: Row) -> None:
    for who in harness.solvers():
        with harness.attempt(f"{who}'s first call"):
            row[who] = _in_new_process(who, problem.name, harness.device)


def first_call_in_parts(harness: Harness, problem: Problem, row: Row) -> None:
    """CUDA's start, Krylith's first call after it, and the first call that needs no CUDA."""
    row["cpu"] = _in_new_process("krylith", problem.name, "cpu")["first"]
    if harness.on_gpu:
        row |= _in_new_process("krylith", problem.name, harness.device, "--start-cuda")
