"""What every measurement shares: the device, the peers at hand, and the record of the run."""

import concurrent.futures
import contextlib
import dataclasses
import importlib
import os
import platform
import re
import sys
import traceback
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import scipy

import krylith

from . import peers, problems, timing
from .problems import Problem, Unavailable
from .randomness import Random

Row: TypeAlias = dict[str, Any]

PEERS = ("scipy", "cupy", "products", "vendor", "direct", "pyamg")


@dataclasses.dataclass(frozen=True)
class Settings:
    device: str = "auto"
    peers: tuple[str, ...] = PEERS
    seconds: float = 0.25  # for one timing
    cap: float = 1.0  # seconds for one solve to a tolerance
    tolerance: float = 1e-6
    tuning: str | None = None
    cache: str | None = None  # the folder of problems that were made on the host


def fixed(solver: krylith.Solver, b: Any, **options: Any) -> timing.Iterate:
    def run(count: int) -> tuple[Any, int]:
        result = solver.solve(b, fixed_iterations=count, **options)
        return result.x, int(np.min(result.iterations))

    return run


def _processor() -> str:
    with contextlib.suppress(OSError):
        if name := re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()):
            return name[1]
    return platform.machine()


def new_record(settings: Settings) -> Row:
    machine = {"device": settings.device, "host": _processor(), "cores": os.cpu_count()}
    return {
        "machine": machine | {"krylith": krylith.__version__, "scipy": scipy.__version__},
        "settings": dataclasses.asdict(settings),
        "problems": {},
        "results": {},
        "left_out": [],
        "failures": [],
        "seconds": {},
    }


class Harness:
    def __init__(self, settings: Settings, record: Row) -> None:
        self.settings, self.record = settings, record
        with krylith.Solver("lsmr", np.eye(1), device=settings.device) as probe:
            self.device, record["machine"]["device"] = probe.device, probe.device_name
        self.on_gpu = self.device != "cpu"
        self.xp: Any = np
        self.peers = set(settings.peers)
        self._problem: Problem | None = None
        with self.attempt("CuPy, and with it device arrays and the bare products"):
            self._find_cupy()
        if self.xp is np:
            self.peers -= {"cupy", "products"}
        if not self.on_gpu:
            self.peers -= {"vendor"}

    def _find_cupy(self) -> None:
        if not self.on_gpu:
            raise Unavailable("Krylith is on the CPU")
        if "direct" in self.peers:  # early, so that no other version of its libraries is loaded
            with contextlib.suppress(ImportError):
                importlib.import_module("torch")
        try:
            cupy = importlib.import_module("cupy")
        except ImportError as error:
            raise Unavailable(str(error)) from None
        cupy.cuda.Device(int(self.device.partition(":")[2])).use()
        self.record["machine"] |= {"cupy": cupy.__version__, "bandwidth": peers.copy_bandwidth()}
        self.xp = cupy

    def compile_kernels(self) -> None:
        """Has CuPy compile on several cores what it would otherwise compile one by one."""
        if self.xp is np:
            return
        for module in ("cupyx.scipy.sparse.linalg", "cupyx.cusparse"):
            importlib.import_module(module)

        def generate(name: str) -> None:
            problems.load(name, self.xp)

        def solve(name: str) -> None:
            problem = problems.load(name, np)
            peers.solve("cupy", problem.method, *problem.device, 3)

        with concurrent.futures.ThreadPoolExecutor(8) as pool:
            # Errors are left to the real use, which reports them.
            for name in ("helm2d-8", "tomo-8", "dense-8x4", "graph-8", "fit-8x4-10", "kernel-8"):
                pool.submit(generate, name)
            for name in ("grad2d-8", "helm2d-8") if "cupy" in self.peers else ():
                pool.submit(solve, name)

    @contextlib.contextmanager
    def attempt(self, what: str) -> Iterator[None]:
        """Records why `what` could not be measured, and lets the run go on."""
        try:
            yield
        except Unavailable as reason:
            if f"{what}: {reason}" not in self.record["left_out"]:
                self.record["left_out"].append(f"{what}: {reason}")
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)[-3:]
            place = " > ".join(f"{Path(frame.filename).name}:{frame.lineno}" for frame in frames)
            self.record["failures"].append(f"{what}: {type(error).__name__}: {error} ({place})")
            print("FAILED", self.record["failures"][-1], file=sys.stderr, flush=True)

    def device_works(self) -> bool:
        """After a kernel has faulted, CUDA refuses all work for the rest of the process."""
        try:
            krylith.Solver("lsmr", np.eye(1), device=self.device).close()
            if self.xp is not np:
                self.xp.cuda.Device().synchronize()
        except (RuntimeError, ValueError, MemoryError):
            return False
        return True

    def load(self, name: str) -> Problem:
        """Keeps the latest problem, and frees the one before."""
        if self._problem is None or self._problem.name != name:
            self._problem = None
            krylith.release_cache()
            cache = self.settings.cache
            self._problem = problems.load(name, self.xp, Path(cache) if cache else None)
            if self.xp is not np:
                peers.synchronize()
                pool = self.xp.get_default_memory_pool()
                if pool.free_bytes() > 1 << 30:  # Krylith cannot use what CuPy's pool holds
                    pool.free_all_blocks()
            self.record["problems"][name] = self._problem.describe()
        return self._problem

    def block(self, problem: Problem, columns: int) -> Any:
        """Several right-hand sides, column-major, where `arrays` are."""
        rows = len(problem.b)
        block = Random(self.xp, seed=3).normal(columns * rows).reshape(columns, rows).T
        if self.xp is not np:
            peers.synchronize()
        return block

    def arrays(self, problem: Problem) -> tuple[Any, Any]:
        """A and b on Krylith's device, if there is an array module for it."""
        return problem.host if self.xp is np else problem.device

    def solver(self, problem: Problem, A: Any = None, **options: Any) -> krylith.Solver:
        options = {"device": self.device, "tuning": self.settings.tuning} | options
        return krylith.Solver(
            problem.method, self.arrays(problem)[0] if A is None else A, **options
        )

    def solvers(self) -> list[str]:
        """Krylith, and the peers at hand that are whole solvers."""
        return ["krylith", *(peer for peer in ("cupy", "scipy") if peer in self.peers)]

    @contextlib.contextmanager
    def iterate(self, problem: Problem, who: str) -> Iterator[timing.Iterate]:
        if who in ("krylith", "vendor"):
            with self.solver(problem, kernels="vendor" if who == "vendor" else "fused") as solver:
                yield fixed(solver, self.arrays(problem)[1])
        else:
            yield peers.products(problem) if who == "products" else peers.iterate(who, problem)

    def pace(self, problem: Problem, who: str = "krylith", share: float = 1.0) -> timing.Pace:
        """A solver's time an iteration, measured once a problem."""
        if who not in problem.timings:
            seconds = self.settings.seconds * (share if who == "krylith" else share / 2)
            with self.iterate(problem, who) as iterate:
                problem.timings[who] = timing.pace(iterate, seconds, warm_up=who != "scipy")
        found: timing.Pace = problem.timings[who]
        return found

    def paces(self, problem: Problem, solvers: list[str], share: float = 1.0) -> Row:
        """Seconds an iteration for each of `solvers` that is at hand."""
        row = {}
        for who in solvers:
            if who == "krylith" or who in self.peers:
                with self.attempt(f"{who} on {problem.name}"):
                    row[who] = self.pace(problem, who, share).seconds
        return row
