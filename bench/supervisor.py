"""Measures in a child process, so that a crash, a hang or a CUDA fault costs only one step."""

import collections
import contextlib
import json
import math
import multiprocessing
import sys
import time
import warnings
from collections.abc import Callable, Generator
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NamedTuple

from . import timing
from .harness import Harness, Row, Settings, new_record
from .problems import Problem, fill_cache

_START_SECONDS = 120  # CuPy compiles its kernels on a new machine
_MOST_CRASHES = 2  # of one problem under one tuning


class Step(NamedTuple):
    """`measure` fills one row of a section of the record."""

    section: str
    problem: str
    measure: Callable[[Harness, Problem, Row], None]
    tuning: str | None = None

    def __str__(self) -> str:
        return f"{self.section} on {self.problem}" + (f" with {self.tuning}" if self.tuning else "")


class Crash(Exception):
    """The child is of no more use."""


def _serve(settings: Settings, record: Row, pipe: Connection) -> None:
    """The child: answers its start, and then each step, with the record."""
    warnings.simplefilter("ignore")  # the peers' own, when run without a tolerance
    try:
        harness = Harness(settings, record)
    except (ValueError, RuntimeError) as error:
        pipe.send(str(error))
        return
    harness.compile_kernels()
    pipe.send((record, True))
    while True:
        step = pipe.recv()
        failures = len(record["failures"])
        with harness.attempt(str(step)):
            problem = harness.load(step.problem)
            row = record["results"].setdefault(step.section, {}).setdefault(step.problem, {})
            if not harness.on_gpu:
                timing.wait_until_idle()
            step.measure(harness, problem, row)
            del problem
        pipe.send((record, len(record["failures"]) == failures or harness.device_works()))


class _Child:
    def __init__(self, settings: Settings, record: Row) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(settings, record, theirs), daemon=True)
        self._process.start()
        theirs.close()
        self._record = record

    def wait(self, seconds: float) -> None:
        """Takes the child's record in place of ours."""
        if not self._pipe.poll(seconds):
            raise Crash(f"no answer within {seconds:g} s")
        try:
            answer = self._pipe.recv()
        except (EOFError, ConnectionError):
            self._process.join()
            raise Crash(f"the process ended with status {self._process.exitcode}") from None
        if isinstance(answer, str):
            raise ValueError(answer)
        record, usable = answer
        self._record.update(record, seconds=self._record["seconds"])
        if not usable:
            raise Crash("the device no longer works in that process")

    def run(self, step: Step, seconds: float) -> None:
        with contextlib.suppress(ConnectionError):  # waiting finds that it has died
            self._pipe.send(step)
        self.wait(seconds)

    def end(self) -> None:
        self._process.kill()
        self._process.join()


def _finite(value: Any) -> Any:
    """JSON has no NaN."""
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


class Supervisor:
    """Keeps the record, and writes it to `path` after every step."""

    def __init__(
        self, settings: Settings, path: Path | None, timeout: float, deadline: float
    ) -> None:
        self.record = new_record(settings)
        self._settings, self._path, self._timeout = settings, path, timeout
        self._deadline = time.perf_counter() + deadline
        self._child: _Child | None = None
        self._crashes: collections.Counter[tuple[str, str | None]] = collections.Counter()

    def run(self, steps: list[Step]) -> Generator[Step, None, None]:
        """Yields each step when it is over, whatever became of it."""
        try:
            self._save()  # a path that cannot be written fails now, not after the measuring
            for step in steps:
                if time.perf_counter() > self._deadline:
                    self._leave_out(f"the rest of {step.problem}: the deadline had passed")
                elif self._crashes[step.problem, step.tuning] >= _MOST_CRASHES:
                    self._leave_out(f"{step}: that problem has crashed twice")
                else:
                    self._measure(step, steps)
                self._save()
                yield step
        finally:
            self._end_child()

    def _measure(self, step: Step, steps: list[Step]) -> None:
        child = self._child or self._start_child(steps)
        before = time.perf_counter()
        try:
            child.run(step, self._timeout)
        except Crash as crash:
            self._end_child()
            self._crashes[step.problem, step.tuning] += 1
            self.record["failures"].append(f"{step}: {crash}")
            print("FAILED", self.record["failures"][-1], file=sys.stderr, flush=True)
        self._spend(step.section, before)

    def _start_child(self, steps: list[Step]) -> _Child:
        before = time.perf_counter()
        self._child = _Child(self._settings, self.record)
        if self._settings.cache:  # while the child starts
            fill_cache([step.problem for step in steps], Path(self._settings.cache))
        try:
            self._child.wait(_START_SECONDS)
        except Crash as crash:
            raise OSError(f"could not start measuring: {crash}") from None
        self._spend("start", before)
        return self._child

    def _end_child(self) -> None:
        if self._child:
            self._child.end()
            self._child = None

    def _spend(self, part: str, since: float) -> None:
        spent = self.record["seconds"]
        spent[part] = spent.get(part, 0.0) + time.perf_counter() - since

    def _leave_out(self, reason: str) -> None:
        if reason not in self.record["left_out"]:
            self.record["left_out"].append(reason)

    def _save(self) -> None:
        if self._path:
            partial = self._path.with_name(self._path.name + ".partial")
            partial.write_text(json.dumps(_finite(self.record), indent=1) + "\n")
            partial.replace(self._path)
