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

    def all_reduce(self, gpus: int, size: float) -> float:
        """Up and down a tree for the latency. The data goes round a node's ring, and each GPU then
        reduces its part with the other nodes."""
        near, nodes = min(gpus, self.node), math.ceil(gpus / self.node)
        seconds_a_byte = (1 - 1 / near) / self.inside + (1 - 1 / nodes) / near / self.outside
        return 2 * (math.log2(gpus) * self.latency + size * seconds_a_byte)

    def halo(self, gpus: int, face: float) -> float:
        """For the cube with the most neighbours. Each doubling of the GPUs takes the next axis."""
        doublings, near = round(math.log2(gpus)), round(math.log2(self.node))
        seconds = self.latency
        for axis in range(3):
            along, within = (
                len(range(axis, count, 3)) for count in (doublings, min(doublings, near))
            )
            faces = min(2, 2**along - 1)
            far = 0 if along == within else 1 if within else faces
            seconds += face * (far / self.outside + (faces - far) / self.inside)
        return seconds


def _grid_side(problem: Problem) -> int | None:
    found = re.fullmatch(r"(?:helm|grad)3d-(\d+)", problem.name)
    return int(found[1]) if found else None


def communication(links: Links, gpus: int, method: str, side: int | None, unknowns: int) -> float:
    """Seconds an iteration, in double precision."""
    if side is None:
        return links.all_reduce(gpus, 8 * unknowns + SUMS_BYTES)
    exchanges = 1 if method == "minres" else 2
    return 2 * links.all_reduce(gpus, SUMS_BYTES) + exchanges * links.halo(gpus, 8 * side**2)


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
    # A rank with a halo also reads that part of each product, which one alone does not.
    added = 0 if side is None else 8 * (len(b) + unknowns * (problem.method != "minres"))
    joined = local + added / harness.record["machine"].get("bandwidth", math.inf)
    times = (joined + communication(links, gpus, problem.method, side, unknowns) for gpus in GPUS)
    cost = judged(local / plain, targets.ONE_RANK_OVER_PLAIN if harness.on_gpu else None)
    return [problem.name, us(plain), us(local), cost, *(f"{plain / time:.0%}" for time in times)]


def predict(arguments: argparse.Namespace) -> int:
    settings = Settings(device=arguments.device, peers=())
    harness = Harness(settings, new_record(settings))
    links = Links(
        arguments.node, 1e-6 * arguments.latency, 1e9 * arguments.inside, 1e9 * arguments.outside
    )
    rows = [_row(harness, harness.load(name), links) for name in arguments.problems or PROBLEMS]
    print(tables.heading(harness.record))
    print("Measured µs an iteration; then the modelled efficiency, by the number of devices")
    print(table(["problem", "plain", "one rank", "ratio", *map(str, GPUS)], rows))
    return 0
