"""A model of weak scaling: every GPU gets a problem of the size that is measured on this one.

The local time is measured, on one rank. The rest is modelled. A grid is cut into cubes, each of
which sends its faces. Any other problem has a whole x, of a fixed length.
"""

import argparse
import importlib
import math
import re
from typing import NamedTuple

from . import tables, targets, timing
from .formatting import judged, table, us
from .harness import Harness, Settings, fixed, new_record
from .problems import Problem

PROBLEMS = ["helm3d-250", "grad3d-250", "tomo-512", "effects-10m"]
GPUS = [2, 4, 8, 16, 32, 64, 128, 256, 512]
SUMS_BYTES = 32  # of one step


class Links(NamedTuple):
    node: int  # GPUs
    latency: float  # seconds
    inside: float  # bytes a second to and from each GPU, within a node
    outside: float
    handling: float = 0.0  # seconds for a GPU to pack a halo's entry and add its part of a product

    def all_reduce(self, gpus: int, size: float) -> float:
        """Up and down a tree for the latency. The data goes round a node's ring, and each GPU then
        reduces its part with the other nodes."""
        near, nodes = min(gpus, self.node), math.ceil(gpus / self.node)
        seconds_a_byte = (1 - 1 / near) / self.inside + (1 - 1 / nodes) / near / self.outside
        return 2 * (math.log2(gpus) * self.latency + size * seconds_a_byte)

    def _faces(self, gpus: int) -> tuple[int, int]:
        """Of the cube with the most neighbours: all, and those that lead out of its node. Each
        doubling of the GPUs takes the next axis."""
        doublings, near = round(math.log2(gpus)), round(math.log2(self.node))
        total = far = 0
        for axis in range(3):
            along, within = (
                len(range(axis, count, 3)) for count in (doublings, min(doublings, near))
            )
            faces = min(2, 2**along - 1)
            total += faces
            far += 0 if along == within else 1 if within else faces
        return total, far

    def halo(self, gpus: int, face: int, hidden: float = 0.0) -> float:
        """For faces of so many doubles. Other work hides up to `hidden` seconds of their travel."""
        faces, far = self._faces(gpus)
        travel = self.latency + 8 * face * (far / self.outside + (faces - far) / self.inside)
        return faces * face * self.handling + max(0, travel - hidden)


def _grid_side(problem: Problem) -> int | None:
    found = re.fullmatch(r"(?:helm|grad)3d-(\d+)", problem.name)
    return int(found[1]) if found else None


def iteration(
    links: Links, gpus: int, method: str, side: int | None, unknowns: int, local: float
) -> float:
    """Seconds in double precision, where one rank alone takes `local`."""
    if side is None:
        return local + links.all_reduce(gpus, 8 * unknowns + SUMS_BYTES)
    sums = 2 * links.all_reduce(gpus, SUMS_BYTES)
    if method == "minres":  # its halo travels during the product, which is half of its work
        return local + sums + links.halo(gpus, side**2, hidden=local / 2)
    return local + sums + 2 * links.halo(gpus, side**2)


def _row(harness: Harness, problem: Problem, links: Links) -> list[str]:
    side, unknowns, b = _grid_side(problem), problem.A.shape[1], harness.arrays(problem)[1]
    if side is None and problem.method == "minres":
        raise ValueError(f"{problem.name} needs a split x, and only a 3-D grid's halo is modelled")
    comm = importlib.import_module("mpi4py.MPI").COMM_SELF
    seconds = []
    for options in (
        {"tuning": "path=stepwise"},
        {"comm": comm, "own_columns": unknowns if side else "all"},
    ):
        with harness.solver(problem, **options) as solver:
            seconds.append(timing.pace(fixed(solver, b), harness.settings.seconds).seconds)
    plain, local = seconds
    times = (iteration(links, gpus, problem.method, side, unknowns, local) for gpus in GPUS)
    cost = judged(local / plain, targets.ONE_RANK_OVER_PLAIN if harness.on_gpu else None)
    return [problem.name, us(plain), us(local), cost, *(f"{plain / time:.0%}" for time in times)]


def predict(arguments: argparse.Namespace) -> int:
    settings = Settings(device=arguments.device, peers=())
    harness = Harness(settings, new_record(settings))
    speeds = 1e9 * arguments.inside, 1e9 * arguments.outside
    links = Links(arguments.node, 1e-6 * arguments.latency, *speeds, 1e-9 * arguments.handling)
    rows = [_row(harness, harness.load(name), links) for name in arguments.problems or PROBLEMS]
    print(tables.heading(harness.record))
    print("Measured µs an iteration; then the modelled efficiency, by the number of devices")
    print(table(["problem", "plain", "one rank", "ratio", *map(str, GPUS)], rows))
    return 0
