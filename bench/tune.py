"""Krylith alone: its time an iteration under several tunings."""

import argparse
import functools
import itertools
import math
from typing import Any, NamedTuple

import numpy as np

import krylith

from . import problems, tables, targets, timing
from .harness import Harness, Row, Settings, fixed
from .problems import Problem
from .supervisor import Step, Supervisor


class Case(NamedTuple):
    precision: str
    columns: int
    preconditioner: str

    def __str__(self) -> str:
        words = [self.precision, f"x{self.columns}", self.preconditioner]
        return " ".join(word for word in words if word not in ("x1", "none"))


def _measure(case: Case, tuning: str, harness: Harness, problem: Problem, row: Row) -> None:
    choice: Any = {"default": {}, "vendor": {"kernels": "vendor"}}.get(tuning, {"tuning": tuning})
    options: Any = {"preconditioner": "jacobi"} if case.preconditioner == "jacobi" else {}
    b = harness.arrays(problem)[1] if case.columns == 1 else harness.block(problem, case.columns)
    krylith.release_cache()
    with harness.solver(problem, precision=case.precision, **choice) as solver:
        b = b.astype(solver.dtype)
        norm = float(np.sum(solver.solve(b, fixed_iterations=3, **options).solution_norm))
        seconds = timing.pace(fixed(solver, b, **options), harness.settings.seconds).seconds
    row[tuning] = {"seconds": seconds, "solution_norm": norm}
    first = next(iter(row))
    if not math.isclose(norm, row[first]["solution_norm"], rel_tol=1e-3):
        raise ArithmeticError(f"‖x‖ is {norm}, but {row[first]['solution_norm']} with {first}")


def _line(label: str, floor: str, cells: list[str], tunings: list[str]) -> str:
    padded = (cell.rjust(max(len(tuning), 9)) for cell, tuning in zip(cells, tunings, strict=True))
    return " ".join([f"{label:32} {floor:>7}", *padded])


def _result(record: Row, step: Step, tunings: list[str]) -> str:
    row = record["results"].get(step.section, {}).get(step.problem, {})
    cells = [f"{1e6 * row[tuning]['seconds']:.2f}" if tuning in row else "-" for tuning in tunings]
    floor = row and step.section == "double" and tables.floor_seconds(record, step.problem)
    label = f"{step.problem} {step.section}"
    return _line(label, f"{1e6 * floor:.1f}" if floor else "", cells, tunings)


def tune(arguments: argparse.Namespace) -> int:
    """Prints a table for each pair of --problems and --tuning, line by line."""
    names = arguments.problems or [list(targets.ITERATION)]
    tunings = arguments.tuning or [["default"]] * len(names)
    if len(names) != len(tunings):
        raise ValueError("give one --tuning for each --problems")
    for name in itertools.chain(*names):
        problems.find(name)
    choices = arguments.precision, arguments.columns, arguments.preconditioner
    cases = [Case(*choice) for choice in itertools.product(*choices)]
    groups = [
        [
            Step(str(case), name, functools.partial(_measure, case, tuning), tuning)
            for name, case, tuning in itertools.product(group, cases, heads)
        ]
        for group, heads in zip(names, tunings, strict=True)
    ]
    settings = Settings(device=arguments.device, peers=(), seconds=arguments.seconds)
    timeout = arguments.timeout or 15 + 10 * settings.seconds
    supervisor = Supervisor(settings, arguments.json, timeout, arguments.deadline)
    done = supervisor.run(list(itertools.chain(*groups)))
    for steps, heads in zip(groups, tunings, strict=True):
        print(_line("µs an iteration", "floor", heads, heads), flush=True)
        for count, step in enumerate(itertools.islice(done, len(steps)), 1):
            if count % len(heads) == 0:
                print(_result(supervisor.record, step, heads), flush=True)
    done.close()
    print(tables.heading(supervisor.record), *tables.notes(supervisor.record), sep="\n")
    return 1 if supervisor.record["failures"] else 0
