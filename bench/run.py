"""The two ways to measure: the whole benchmark, and Krylith alone under several tunings."""

import argparse
import collections
import sys
import time
import warnings

from . import sections, tables, targets
from .harness import PEERS, Harness, Settings
from .sections.iteration import pace_in

_FOR_OWN_PROBLEMS = ["iteration", "solution"]


def _plan(arguments: argparse.Namespace) -> dict[str, dict[str, sections.Measure]]:
    """The measurements by problem, so that each problem is made once."""
    catalogue = sections.catalogue()
    chosen = arguments.sections or (_FOR_OWN_PROBLEMS if arguments.problems else list(catalogue))
    for name in (*chosen, *arguments.skip):
        if name not in catalogue:
            raise ValueError(f"no section is called {name!r}; there are {', '.join(catalogue)}")
    plan: dict[str, dict[str, sections.Measure]] = collections.defaultdict(dict)
    for name, section in catalogue.items():
        if name in chosen and name not in arguments.skip:
            for problem in arguments.problems or (
                section.quick if arguments.quick else section.full
            ):
                plan[problem][name] = section.measure
    return plan


def benchmark(arguments: argparse.Namespace) -> int:
    start = time.perf_counter()
    if unknown := set(arguments.peers) - {*PEERS, "none"}:
        raise ValueError(f"no peer is called {unknown.pop()!r}; there are {', '.join(PEERS)}")
    plan = _plan(arguments)
    scale = 0.2 if arguments.quick else 1.0
    settings = Settings(
        device=arguments.device,
        peers=tuple(arguments.peers),
        seconds=arguments.seconds or scale * Settings.seconds,
        cap=arguments.cap or scale * Settings.cap,
        tolerance=arguments.tolerance,
        tuning=arguments.tuning,
    )
    warnings.simplefilter("ignore")  # the peers' own, when run without a tolerance
    harness = Harness(settings)
    record = harness.record
    if not arguments.problems and not sections.catalogue()["shared"].full:
        record["left_out"].append("the shared matrices: KRYLITH_DATA is not set")
    harness.compile_kernels()
    spent = record["seconds"] = collections.defaultdict(float, start=time.perf_counter() - start)
    for name, measures in plan.items():
        if time.perf_counter() - start > arguments.deadline:
            record["left_out"].append(f"{name}: the deadline had passed")
            continue
        if sys.stderr.isatty():
            print(f"\r\033[K{name}", end="\r", file=sys.stderr, flush=True)
        with harness.attempt(name):
            before = time.perf_counter()
            problem = harness.load(name)
            spent["problems"] += time.perf_counter() - before
            for section, measure in measures.items():
                before = time.perf_counter()
                with harness.attempt(f"{section} on {name}"):
                    row = record["results"].setdefault(section, {}).setdefault(name, {})
                    measure(harness, problem, row)
                spent[section] += time.perf_counter() - before
            del problem
        if arguments.json:
            harness.save(arguments.json)
    if arguments.json:
        harness.save(arguments.json)
    print(tables.render(record, markdown=False))
    return 1 if record["failures"] else 0


def tune(arguments: argparse.Namespace) -> int:
    """Prints µs an iteration: a line for each problem and precision, a column for each tuning."""
    harness = Harness(Settings(device=arguments.device, peers=(), seconds=arguments.seconds))
    harness.compile_kernels()
    widths = [max(len(tuning), 9) for tuning in arguments.tuning]
    heads = (f"{tuning:>{width}}" for tuning, width in zip(arguments.tuning, widths, strict=True))
    print(f"{'µs an iteration':28} {'floor':>7}", *heads, flush=True)
    for name in arguments.problems or targets.ITERATION:
        with harness.attempt(name):
            problem = harness.load(name)
            floor = tables.floor_seconds(harness.record, name)
            for precision in arguments.precision:
                cells = []
                for tuning, width in zip(arguments.tuning, widths, strict=True):
                    cells.append("-".rjust(width))
                    options = {"kernels": "vendor"} if tuning == "vendor" else {"tuning": tuning}
                    with harness.attempt(f"{name}, {precision}, {tuning}"):
                        chosen = {} if tuning == "default" else options
                        seconds = pace_in(harness, problem, precision=precision, **chosen)
                        cells[-1] = f"{1e6 * seconds:{width}.2f}"
                shown = f"{1e6 * floor:.1f}" if floor and precision == "double" else ""
                print(f"{name + ' ' + precision:28} {shown:>7}", *cells, flush=True)
            del problem
    for reason in harness.record["left_out"]:
        print("Left out:", reason)
    return 1 if harness.record["failures"] else 0
