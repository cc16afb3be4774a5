"""The command line. `run` is the default command."""

import argparse
import importlib
import math
import sys
from collections.abc import Callable
from pathlib import Path

from .problems import NAMES


def _list(text: str) -> list[str]:
    return [item for item in text.split(",") if item]


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("python -m bench", description="Krylith beside its peers.")
    commands = parser.add_subparsers(required=True)

    def command(name: str, function: str, text: str) -> Callable[..., object]:
        sub = commands.add_parser(name, help=text, description=text)
        sub.set_defaults(function=function)
        add = sub.add_argument
        if name != "report":
            action = "append" if name == "tune" else "store"
            add("--problems", type=_list, action=action, help=f"separated by commas: {NAMES}")
        if name not in ("report", "ranks"):
            add("--device", default="auto", help="auto, cpu or cuda[:N]")
        if name in ("run", "tune"):
            add("--json", type=Path, help="the record, written after each measurement")
            add(
                "--deadline", type=float, default=math.inf, help="start nothing after these seconds"
            )
            add("--timeout", type=float, help="seconds after which one measurement counts as hung")
        return add

    add = command("run", "run.benchmark", "measure, and print the tables")
    add("--quick", action="store_true", help="small problems and short timings")
    add(
        "--sections",
        type=_list,
        help="of answer, iterations, iteration, floor, single, setup, update, jacobi, columns, "
        "path, composed, solution, preconditioned, residual, shapes, call, stored, batch, upload, "
        "overhead, first, start, shared, sweep and cpu (default: all, or iteration and solution "
        "with --problems)",
    )
    add("--skip", type=_list, default=[], help="sections to leave out")
    add(
        "--peers",
        type=_list,
        default="scipy,cupy,products,vendor,direct,pyamg",
        help="%(default)s, or none",
    )
    add("--seconds", type=float, help="for one timing (default: 0.25)")
    add("--cap", type=float, help="seconds for one solve to a tolerance (default: 1)")
    add("--tolerance", type=float, default=1e-6, help="for those solves (default: %(default)s)")
    add("--cache", help="a folder that keeps the problems made on the host, for later runs")
    add("--tuning", help="forces Krylith's kernel choices")

    add = command("tune", "tune.tune", "time Krylith alone under several tunings")
    add(
        "--tuning",
        nargs="+",
        action="append",
        help="tuning strings, default or vendor; --problems and --tuning may be repeated in pairs",
    )
    add("--precision", nargs="+", choices=["double", "single"], default=["double"])
    add("--columns", nargs="+", type=int, default=[1], help="numbers of right-hand sides")
    add("--preconditioner", nargs="+", choices=["none", "jacobi"], default=["none"])
    add("--seconds", type=float, default=0.15, help="for one timing (default: %(default)s)")

    text = "trace Krylith and CuPy under Nsight Systems"
    add = command("profile", "nsight.profile", text)
    add("--nsys", default="nsys", help="the path of nsys")
    add("--iterations", type=int, default=50, help="k; solves of k and 3k iterations are traced")
    add("--output", type=Path, default=Path("profile"), help="the folder for the timeline")
    add("--reuse", action="store_true", help="summarise the timeline already in that folder")

    add = command("ranks", "ranks.compare", "time CPU ranks under mpirun, beside PETSc")
    add("--ranks", nargs="+", type=int, default=[1, 2], help="numbers of ranks, the least first")
    add("--petsc", metavar="PYTHON", help="a Python that has petsc4py")

    add = command("scale", "scale.predict", "model weak scaling on 2 to 512 GPUs")
    add("--node", type=int, default=8, help="GPUs a machine (default: %(default)s)")
    add("--inside", type=float, default=450, help="GB/s each way within it (default: NVLink 4's)")
    add("--outside", type=float, default=50, help="GB/s beyond it (default: 400 Gb/s a GPU)")
    add("--latency", type=float, default=5, help="µs a message (default: %(default)s)")
    add("--handling", type=float, default=0.15, help="ns for a halo's entry (default: an H100's)")

    text = "make tables and plots from a record; needs no GPU"
    add = command("report", "report.report", text)
    add("json", type=Path, nargs="+", help="records; a later one's rows replace an earlier one's")
    add("--markdown", action="store_true", help="print the tables as Markdown")
    add("--plots", type=Path, help="the folder for the plots")
    return parser


def main(words: list[str]) -> int:
    if not words or (words[0].startswith("-") and words[0] not in ("-h", "--help")):
        words = ["run", *words]
    arguments = _parser().parse_args(words)
    module, function = arguments.function.split(".")
    try:  # imported late, since a report needs no library
        return int(getattr(importlib.import_module(f"bench.{module}"), function)(arguments))
    except (ImportError, OSError, ValueError) as error:
        print(f"bench: {error}", file=sys.stderr)
        return 2


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
