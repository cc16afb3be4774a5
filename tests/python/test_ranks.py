"""Solves under mpirun and torchrun. on_ranks.py has what each rank does."""

import functools
import json
import os
import sys
from pathlib import Path

import pytest
from places import need_gpu

from tests.launch import ROOT, mpi_python, run

WORKER = Path(__file__).with_name("on_ranks.py")
# Merely permuting these moves the count by more than the margin.
TOO_SENSITIVE = {"parallax_200"}
# The most iterations of a public matrix that is tried, and how many there are of those. Ranks that
# share a GPU take turns on it, so that each message takes milliseconds, unless they run under MPS.
ALL, SHORTEST = (10_000, 25), (50, 4)
AFFORDABLE = {"cpu": ALL, "cuda:0": ALL if "CUDA_MPS_PIPE_DIRECTORY" in os.environ else SHORTEST}


@pytest.mark.parametrize(
    ("count", "transport"), [(1, "direct"), (3, "direct"), (2, "staged"), (2, "nccl"), (3, "nccl")]
)
def test_under_mpirun(count, transport):
    device = "cpu" if transport == "direct" else "cuda:0"
    if device != "cpu":
        need_gpu()
    printed = mpi_python(count, WORKER, "mpi", device, transport, nccl=transport == "nccl")
    assert printed == "all is well\n"


def test_under_torchrun():
    pytest.importorskip("torch")
    launcher = "-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1"
    done = run(sys.executable, *launcher, "--nproc-per-node=2", WORKER, "torch", "cpu", "direct")
    assert (done.returncode, done.stdout) == (0, "all is well\n"), done.stderr


@functools.cache
def ends_on_one(device):
    return json.loads(
        run(sys.executable, WORKER, "alone", device, "public", AFFORDABLE[device][0]).stdout
    )


@pytest.mark.skipif(not os.environ.get("KRYLITH_DATA"), reason="KRYLITH_DATA is not set")
@pytest.mark.parametrize(
    ("count", "device"), [*((count, "cpu") for count in range(1, 5)), (2, "cuda:0"), (3, "cuda:0")]
)
def test_public_matrices_end_as_on_one_device(count, device):
    if device != "cpu":
        need_gpu()
    most, matrices = AFFORDABLE[device]
    printed = mpi_python(count, WORKER, "mpi", device, "public", most, nccl=device != "cpu")
    ends = json.loads(printed)
    assert len(ends) == matrices
    for name, (stop, iterations) in ends.items():
        alone, iterations_alone = ends_on_one(device)[name]
        assert stop == alone, name
        if name not in TOO_SENSITIVE:
            assert iterations == pytest.approx(iterations_alone, rel=0.1, abs=3), name


def test_the_example():
    printed = mpi_python(2, ROOT / "examples" / "regression_on_ranks.py", 2000)
    assert printed.startswith("least_squares with factor")
