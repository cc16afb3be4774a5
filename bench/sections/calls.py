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


def first_call(harness: Harness, problem: Problem, row: Row) -> None:
    for who in harness.solvers():
        with harness.attempt(f"{who}'s first call"):
            child = subprocess.run(
                [sys.executable, "-m", "bench.first_call", who, problem.name, harness.device],
                capture_output=True,
                text=True,
                timeout=40,
            )
            if child.returncode:
                raise RuntimeError(child.stderr.strip()[-300:])
            row[who] = json.loads(child.stdout)
