"""The benchmark, on the CPU: its problems, its clock, its commands and its Nsight summary."""

import contextlib
import json
import math
import os
import shutil
import sqlite3
import sys
import time
from types import SimpleNamespace

import numpy as np
import pytest
import scipy.io
import scipy.sparse

from bench import generators, problems, scale, sections, tables, targets, timing
from bench.__main__ import main
from bench.harness import Settings, new_record
from bench.randomness import Random
from bench.supervisor import Step, Supervisor
from tests.launch import run


@pytest.fixture(autouse=True)
def _one_thread(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")


@pytest.mark.parametrize(
    ("name", "shape", "entries"),
    [
        ("grad2d-32", (1984, 1024), 3968),
        ("helm2d-48", (2304, 2304), 11328),
        ("grad3d-5", (300, 125), 600),
        ("helm3d-5", (125, 125), 725),
        ("effects-20k", (20_000, 2202), 60_000),
        ("dummies-20k", (20_000, 2202), 60_000),
        ("elastic-4", (192, 192), 9 * 10**3),
        ("mesh-13", (13, 13), 169),
        ("tomo-32", (11 * 48, 1024), 2 * 11 * 1024),
        ("dense-30x4-col", (30, 4), 120),
        ("sym-7", (7, 7), 49),
        ("fit-30x4-1e3", (30, 4), 120),
        ("kernel-7", (7, 7), 49),
        ("poisson3d-5", (125, 125), 725),
        ("weighted-gradient-4", (24, 16), 48),
        ("darcy-2", (16, 16), 60),
    ],
)
def test_sizes(name, shape, entries):
    problem = problems.load(name, np)
    assert (problem.A.shape, problem.entries, problem.b.shape) == (shape, entries, shape[:1])
    if problem.method == "minres":
        assert abs(problem.A - problem.A.T).max() < 1e-14


def test_structure():
    G, H = (problems.load(name, np).A for name in ("grad2d-6", "helm2d-6"))
    assert np.allclose(H.toarray(), (G.T @ G).toarray() - 0.5 * np.eye(36))
    assert np.allclose(problems.load("graph-100", np).A.sum(axis=1), -generators.SHIFT)
    assert np.allclose(problems.load("tomo-32", np).A.sum(axis=0), 11)
    assert set(problems.load("dummies-100", np).A.data) == {1}
    words = problems.load("text-20k", np).A.sum(axis=1)  # whose weights average 1
    assert words.mean() == pytest.approx(math.exp(3.3 + 0.9**2 / 2), rel=0.03)
    normal = Random(np, 1).normal(100_000)
    assert (normal.mean(), normal.std()) == pytest.approx((0, 1), abs=0.01)


def test_the_dense_problems_of_the_time_to_an_answer():
    A, b = problems.load("fit-4kx10-1e4", np).host
    assert np.linalg.cond(A) == pytest.approx(1e4, rel=0.1)
    assert np.linalg.lstsq(A, b)[1][0] ** 0.5 == pytest.approx(0.01 * np.linalg.norm(b), rel=0.1)
    K = problems.load("kernel-200", np).A
    assert np.allclose(K.diagonal(), 1.001)
    assert np.linalg.eigvalsh(K)[0] >= 1e-3
    assert 1 < -0.1 * np.log(K.min()) < 3  # the square of the largest distance in the cube


def test_the_laplacian_is_the_sum_over_its_axes():
    line = scipy.sparse.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(4, 4))
    expected = scipy.sparse.kronsum(1e-3 * line, line).toarray()
    assert np.allclose(problems.load("anisotropic2d-4", np).A.toarray(), expected, atol=0)


def test_the_cache_gives_the_same_problem(tmp_path):
    problems.fill_cache(["stokes-5", "sym-3"], tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["stokes-5.npy"]
    made, read = (problems.load("stokes-5", np, cache) for cache in (None, tmp_path))
    assert (made.A != read.A).nnz == 0
    assert np.array_equal(made.b, read.b)


def test_an_answer_is_judged_and_a_faster_peer_is_named():
    ours = {"solve": 0.2, "solved": True, "method": "minres", "preconditioner": "factor"}
    ours |= dict.fromkeys(["setup", "building", "iterations", "bytes", "peak_bytes", "residual"], 1)
    record = new_record(Settings())
    row = {"krylith": ours | {"error": 1e-3}, "direct": {"name": "LU", "solve": 0.1}}
    unsolved = ours | {"solve": 0.01, "solved": False, "stop": "stagnated"}
    record["results"]["answer"] = {"dense-sym": row, "darcy": {"krylith": unsolved}}
    text = tables.render(record, markdown=True)
    assert "| dense-sym | 200 MISSES 115 |" in text
    assert "| 1e-03 MISSES 1e-06 | LU 100 | LU |" in text
    assert "| darcy | 10.0 NOT SOLVED (stagnated) |" in text


def test_floors():
    lsmr, minres = (problems.load(name, np).describe() for name in ("grad2d-32", "helm2d-48"))
    assert lsmr["floor_bytes"] == 24 * 3968 + 28 * 1984 + 76 * 1024
    assert minres["floor_bytes"] == 12 * 11328 + 100 * 2304
    assert problems.load("helm2d-48", np).floor_bytes(8) == 12 * 11328 + (4 + 8 * 96) * 2304


def test_every_problem_of_a_whole_run_exists():
    catalogue = sections.catalogue()
    assert catalogue["iteration"].full == list(targets.ITERATION)
    assert all(problems.find(name) for section in catalogue.values() for name in section.full)


@pytest.mark.parametrize("ends_after", [math.inf, 40])
def test_pace_leaves_out_fixed_costs_and_iterations_not_run(monkeypatch, ends_after):
    clock = [0.0]

    def iterate(count):
        done = min(count, ends_after)
        clock[0] += 2e-3 + 1e-4 * done
        return None, done

    monkeypatch.setattr(timing.time, "perf_counter", lambda: clock[0])
    assert timing.pace(iterate, 0.25).seconds == pytest.approx(1e-4)


@pytest.mark.parametrize(("spins", "waits"), [(0, 0.02), (0.11, 0.14), (math.inf, 0.5)])
def test_a_turn_waits_for_spinning_threads_but_not_for_ever(monkeypatch, spins, waits):
    slept = []
    clock = SimpleNamespace(sleep=slept.append, process_time=lambda: min(sum(slept), spins))
    monkeypatch.setattr(timing, "time", clock)
    timing.wait_until_idle()
    assert sum(slept) == pytest.approx(waits)


def test_targets_are_judged():
    record = new_record(Settings())
    record["machine"] |= {"device": "a GPU", "bandwidth": 1e12}
    record["problems"]["grad3d-200"] = {"floor_bytes": 1e9}
    record["results"]["iteration"] = {"grad3d-200": {"krylith": 1.2e-3, "products": 1.1e-3}}
    assert "| 1,300 met | 1,000 MISSED |" in tables.render(record, markdown=True)


def note(_harness, _problem, row):
    row["done"] = True


def fail(*_):
    raise ArithmeticError("wrong")


def crash(*_):
    os._exit(9)


def hang(*_):
    time.sleep(60)


def test_a_run_survives_errors_crashes_and_hangs(tmp_path):
    path = tmp_path / "record.json"
    supervisor = Supervisor(Settings(device="cpu"), path, timeout=1.5, deadline=math.inf)
    steps = [Step(measure.__name__, "sym-2", measure) for measure in (fail, crash, note, hang)]
    steps += [Step("late", "sym-2", note), Step("note", "sym-3", note)]
    failures = [len(json.loads(path.read_text())["failures"]) for _ in supervisor.run(steps)]
    assert failures == [1, 2, 2, 3, 3, 3]
    record = supervisor.record
    assert record["results"]["note"] == {"sym-2": {"done": True}, "sym-3": {"done": True}}
    assert "late on sym-2: that problem has crashed twice" in record["left_out"]


def test_a_quick_run_and_its_report(tmp_path, capsys):
    path = str(tmp_path / "record.json")
    assert main(["--quick", "--device", "cpu", "--seconds", "0.02", "--json", path]) == 0
    assert "Left out: CuPy" in capsys.readouterr().out
    results = json.loads((tmp_path / "record.json").read_text())["results"]
    assert set(results) | {"shared", "upload"} == set(sections.catalogue())
    for row in results["solution"].values():
        assert row["krylith"]["capped"] or row["krylith"]["stop"] in ("converged", "least_squares")
    assert not all(row["krylith"]["capped"] for row in results["solution"].values())

    assert results["answer"]["fit-2kx50-1e4"]["krylith"]["error"] < 1e-6
    assert results["answer"]["poisson2d-60"]["scipy"]["residual"] < 2e-8
    assert results["iterations"]["poisson2d-60"]["krylith"]["solved"]

    pytest.importorskip("matplotlib")
    assert main(["report", path, "--markdown", "--plots", str(tmp_path)]) == 0
    assert "| grad2d-32 |" in capsys.readouterr().out
    assert {plot.stem for plot in tmp_path.glob("*.png")} == {"size", "bandwidth", "residual"}


def test_dense_cpu_times_need_a_limit_on_scipys_threads(monkeypatch):
    monkeypatch.setitem(sys.modules, "threadpoolctl", None)
    with pytest.raises(problems.Unavailable, match="threadpoolctl"):
        sections.iteration.cpu_back_end(
            SimpleNamespace(settings=Settings(device="cpu")), problems.load("sym-20", np), {}
        )


def test_tuning_a_users_file(tmp_path, capsys):
    path = tmp_path / "A.mtx"
    scipy.io.mmwrite(path, problems.load("helm2d-30", np).A)
    assert problems.load(str(path), np).method == "minres"
    words = ["tune", "--device", "cpu", "--seconds", "0.02", "--problems", f"lsmr:{path}"]
    assert main([*words, "--tuning", "default", "speed=11", "depth=2"]) == 1
    output = capsys.readouterr().out
    first, refused, last = output.splitlines()[1].split()[-3:]
    assert refused == "-"
    assert min(float(first), float(last)) > 0
    assert "FAILED" in output


@pytest.mark.parametrize("words", [["--problems", "nothing"], ["--sections", "nothing"]])
def test_a_wrong_name_is_refused_at_once(words, capsys):
    assert main(words) == 2
    assert "is called 'nothing'" in capsys.readouterr().err


def write_trace(path, counts):
    """In Nsight Systems' tables: each solve has two kernels an iteration, a copy and a wait."""
    names = ["cudaLaunchKernel", "cudaMemcpyAsync", "cudaStreamSynchronize"]
    names += [
        f"void <unnamed>::product<(int)4, {step}>(Frame)" for step in ("update_u", "update_v")
    ]
    with contextlib.closing(sqlite3.connect(path)) as trace, trace:
        trace.executescript(
            """CREATE TABLE StringIds (id, value);
            CREATE TABLE NVTX_EVENTS (start, end, text, textId);
            CREATE TABLE CUPTI_ACTIVITY_KIND_RUNTIME (start, correlationId, nameId);
            CREATE TABLE CUPTI_ACTIVITY_KIND_KERNEL (start, end, correlationId, demangledName);
            CREATE TABLE CUPTI_ACTIVITY_KIND_MEMCPY (correlationId, copyKind);"""
        )

        def insert(table, *values):
            trace.execute(f"INSERT INTO {table} VALUES ({','.join('?' * len(values))})", values)

        for pair in enumerate(names):
            insert("StringIds", *pair)
        for start, (label, count) in zip((0, 1000), counts.items(), strict=True):
            insert("NVTX_EVENTS", start, start + 999, f"p krylith {label}", None)
            for call, name in enumerate([0] * 2 * count + [1, 2], start):
                insert("CUPTI_ACTIVITY_KIND_RUNTIME", call, call, name)
                if name == 0:
                    insert(
                        "CUPTI_ACTIVITY_KIND_KERNEL", 0, 3000 + call % 2 * 2000, call, 3 + call % 2
                    )
                elif name == 1:
                    insert("CUPTI_ACTIVITY_KIND_MEMCPY", call, 2)


@pytest.mark.parametrize(("claimed", "status"), [(60, 0), (59, 1)])
def test_nsight_summary(tmp_path, capsys, claimed, status):
    counts = {"short": 10, "long": 30}
    write_trace(tmp_path / "timeline.sqlite", counts)
    common = {"problem": "p", "solver": "krylith", "kernel_launches": claimed, "host_waits": 1}
    runs = [common | {"label": label, "iterations": count} for label, count in counts.items()]
    (tmp_path / "runs.json").write_text(json.dumps(runs))
    assert (
        main(["profile", "--reuse", "--output", str(tmp_path), "--nsys", sys.executable]) == status
    )
    output = capsys.readouterr().out
    assert "an iteration: 2 launches, 0 copies to the host, 0 host waits" in output
    assert ["product<4,", "update_v>", "5.00"] in map(str.split, output.splitlines())


def test_the_model_of_links():
    links = scale.Links(node=8, latency=1, inside=100, outside=10)
    assert links.all_reduce(2, 1000) == pytest.approx(2 + 1000 / 100)
    assert links.all_reduce(16, 800) == pytest.approx(8 + 2 * 700 / 100 + 100 / 10)
    assert links.halo(8, 100) == pytest.approx(1 + 24)
    assert links.halo(64, 100) == pytest.approx(1 + 24 + 240)

    links, sums = links._replace(handling=2), 2 * (2 + 32 / 100)
    assert scale.iteration(links, 2, "lsmr", 10, 1000, 6) == pytest.approx(6 + sums + 2 * 209)
    assert scale.iteration(links, 2, "minres", 10, 1000, 6) == pytest.approx(6 + sums + 206)
    assert scale.iteration(links, 2, "minres", 10, 1000, 60) == pytest.approx(60 + sums + 200)


def test_the_commands_for_ranks():
    pytest.importorskip("mpi4py")
    if shutil.which("mpirun") is None:
        pytest.skip("there is no mpirun")
    done = run(sys.executable, "-m", "bench", "ranks", "--problems", "helm2d-40", "--ranks", 2)
    assert done.stdout.splitlines()[1].split()[:4] == ["helm2d-40", "minres", "2", "split"]
    done = run(sys.executable, "-m", "bench", "scale", "--problems", "grad3d-12", "--device", "cpu")
    shares = [int(word[:-1]) for word in done.stdout.split() if word.endswith("%")]
    assert len(shares) == 9
    assert shares == sorted(shares, reverse=True)
