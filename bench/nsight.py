"""Traces Krylith and CuPy with Nsight Systems, and counts what an iteration costs each."""

import argparse
import collections
import contextlib
import json
import re
import shutil
import sqlite3
import subprocess
import sys
from pathlib import Path
from typing import Any, NamedTuple

from .formatting import number, table

_PROBLEMS = ["helm3d-50", "grad3d-200"]
_KERNELS_SHOWN = 6

_RANGE = """SELECT start, end FROM NVTX_EVENTS LEFT JOIN StringIds ON id = textId
    WHERE coalesce(text, value) = ?"""
_CALLS = """SELECT correlationId, value FROM CUPTI_ACTIVITY_KIND_RUNTIME
    JOIN StringIds ON id = nameId WHERE start BETWEEN ? AND ?"""
_KERNELS = """SELECT correlationId, value, end - start FROM CUPTI_ACTIVITY_KIND_KERNEL
    JOIN StringIds ON id = demangledName"""
_COPIES = "SELECT correlationId FROM CUPTI_ACTIVITY_KIND_MEMCPY WHERE copyKind = 2"  # to the host


class Activity(NamedTuple):
    """What the host asked of the GPU within one NVTX range."""

    launches: int
    copies: int
    waits: int
    nanoseconds: collections.Counter[str]


def _is_wait(call: str) -> bool:
    return "Synchronize" in call or ("Memcpy" in call and "Async" not in call)


def _short(kernel: str) -> str:
    """Without result type, namespaces and parameters, but with the template's arguments."""
    name = re.sub(r"^void |(\w+|<unnamed>|\(anonymous namespace\))::|\(\w+\)(?=[-\d])", "", kernel)
    return name.partition("(")[0]


def activity(trace: sqlite3.Connection, label: str) -> Activity:
    tables = {name for (name,) in trace.execute("SELECT name FROM sqlite_master")}
    if missing := {"NVTX_EVENTS", "CUPTI_ACTIVITY_KIND_KERNEL"} - tables:
        raise ValueError(f"the trace has no {' or '.join(sorted(missing))}")
    span = trace.execute(_RANGE, (label,)).fetchone()
    if span is None:
        raise ValueError(f"the trace has no range {label!r}")
    calls = dict(trace.execute(_CALLS, span))
    kernels = [(name, time) for call, name, time in trace.execute(_KERNELS) if call in calls]
    nanoseconds: collections.Counter[str] = collections.Counter()
    for name, time in kernels:
        nanoseconds[_short(name)] += time
    copies = trace.execute(_COPIES) if "CUPTI_ACTIVITY_KIND_MEMCPY" in tables else ()
    waits = sum(map(_is_wait, calls.values()))
    return Activity(len(kernels), sum(call in calls for (call,) in copies), waits, nanoseconds)


def _compare(trace: sqlite3.Connection, short: Any, long: Any) -> tuple[str, bool]:
    """The difference of two solves leaves out what each does at its start and end."""
    title = f"{long['problem']} {long['solver']}"
    extra = long["iterations"] - short["iterations"]
    if extra <= 0:
        return f"{title}: it ends after {long['iterations']} iterations, so ask for fewer", False
    few, many = (activity(trace, f"{title} {run['label']}") for run in (short, long))
    lines = [
        f"{title}, an iteration: {(many.launches - few.launches) / extra:.3g} launches, "
        f"{(many.copies - few.copies) / extra:.3g} copies to the host, "
        f"{(many.waits - few.waits) / extra:.3g} host waits"
    ]
    agree = True
    for key, traced in (("kernel_launches", many.launches), ("host_waits", many.waits)):
        if key in long:
            agree &= long[key] == traced
            verdict = "agrees with" if long[key] == traced else "DIFFERS from"
            lines.append(f"{key} = {long[key]} {verdict} the trace's {traced}")
    times = (many.nanoseconds - few.nanoseconds).most_common()
    rest = [("others", sum(time for _, time in times[_KERNELS_SHOWN:]))]
    rows = [
        [name[:80], number(time / extra, 1e-3)]
        for name, time in times[:_KERNELS_SHOWN] + rest
        if time
    ]
    if rows:
        lines.append(table(["kernel", "µs an iteration"], rows))
    return "\n".join(lines), agree


def _run(*command: object) -> str:
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    said = (done.stdout + done.stderr).strip()[-1500:]
    if done.returncode:
        raise OSError(f"{command[0]} {command[1]} ended with status {done.returncode}:\n{said}")
    return said


def _trace(nsys: Path, arguments: argparse.Namespace, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name in ("runs.json", "timeline.qdstrm", "timeline.nsys-rep", "timeline.sqlite"):
        (folder / name).unlink(missing_ok=True)
    flags = ["--trace=cuda,nvtx", "--sample=none", "--cpuctxsw=none", "--force-overwrite=true"]
    child = [sys.executable, "-m", "bench.traced", folder / "runs.json", arguments.device]
    child += [arguments.iterations, *(arguments.problems or _PROBLEMS)]
    said = _run(nsys, "profile", *flags, "-o", folder / "timeline", *child)
    if not (folder / "runs.json").exists():
        raise OSError(f"nothing was traced:\n{said}")
    if not (folder / "timeline.nsys-rep").exists():
        print(said, file=sys.stderr)
        for raw in map(Path, re.findall(r"/[^\s']+\.qdstrm", said)):
            if raw.exists() and raw.parent != folder:
                shutil.copyfile(raw, folder / "timeline.qdstrm")


def _import(nsys: Path, raw: Path) -> None:
    """An nsys that lacks its host-side libraries leaves only a raw stream."""
    if not raw.exists():
        raise OSError(f"there is no timeline in {raw.parent}")
    advice = f"{raw} is still raw: use --reuse on a machine with all of the same Nsight Systems"
    importer = next(nsys.parents[1].glob("*/QdstrmImporter"), None)
    if importer is None:
        raise OSError(advice)
    try:
        _run(importer, "--input-file", raw)
    except OSError as error:
        raise OSError(f"{error}\n{advice}") from None


def profile(arguments: argparse.Namespace) -> int:
    found = shutil.which(arguments.nsys)
    if found is None:
        raise OSError(f"cannot run {arguments.nsys}: install Nsight Systems, or give --nsys PATH")
    nsys, folder = Path(found).resolve(), arguments.output.absolute()
    runs, timeline, database = (
        folder / name for name in ("runs.json", "timeline.nsys-rep", "timeline.sqlite")
    )
    if not arguments.reuse:
        _trace(nsys, arguments, folder)
    if not database.exists():
        if not timeline.exists():
            _import(nsys, timeline.with_suffix(".qdstrm"))
        _run(nsys, "export", "--type=sqlite", "-o", database, timeline)
    measured = [run for run in json.loads(runs.read_text()) if run["label"] != "warm-up"]
    with contextlib.closing(sqlite3.connect(database)) as trace:
        reports = [
            _compare(trace, *pair) for pair in zip(measured[::2], measured[1::2], strict=True)
        ]
    print("\n\n".join(text for text, _ in reports), f"\nThe timeline is {timeline}", sep="\n")
    return 0 if all(agree for _, agree in reports) else 1
