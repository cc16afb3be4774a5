"""What each rank of test_ranks.py runs:

on_ranks.py mpi|torch|alone DEVICE TRANSPORT
on_ranks.py mpi|torch|alone DEVICE public MOST_ITERATIONS
"""

import csv
import json
import os
import signal
import sys
from pathlib import Path

import numpy as np
import pytest
import scipy.io
import scipy.sparse
from systems import METHODS, assert_close, direct, draw, endless, system

import krylith

engine, device, task, *most = sys.argv[1:]
if engine == "mpi":
    from mpi4py.MPI import COMM_WORLD as comm

    rank, ranks = comm.rank, comm.size
elif engine == "alone":
    comm, rank, ranks = None, 0, 1
else:
    import torch.distributed

    torch.distributed.init_process_group("gloo")
    comm = torch.distributed.group.WORLD
    rank, ranks = comm.rank(), comm.size()
together = {"comm": comm, "device": device}
last = rank == ranks - 1


def own(length):
    """Uneven shares, of which the first is empty on three ranks or more."""
    cuts = np.r_[[0] * (ranks > 2), np.linspace(0, 1, ranks + (ranks <= 2)) ** 2] * length
    return slice(int(cuts[rank]), int(cuts[rank + 1]))


def check_share(x, expected):
    assert x.shape == expected.shape
    assert np.allclose(x, expected, rtol=0, atol=1e-3 if x.dtype.char in "fF" else 1e-6)


def operator(A):
    return krylith.Operator(A.shape, lambda x: A @ x, lambda y: A.conj().T @ y, A.dtype)


def methods_forms_and_layouts():
    for method, dtype in zip([*METHODS, "solve"], "fdDF", strict=True):
        A, b = system(method, dtype)
        rows, x = own(len(b)), direct(A, b)
        for form in np.asarray, scipy.sparse.csr_array, operator:
            solve, part = getattr(krylith, method), form(A[rows])
            result = solve(part, b[rows], history=True, **together)
            assert result.solved
            assert len(result.history) == result.iterations + 1
            check_share(result.x, x[rows] if method == "minres" else x)
            result = solve(part, b[rows], own_columns=len(x[own(24)]), **together)
            check_share(result.x, x[own(24)])


def a_solver_with_updates_products_and_diagonals():
    A, B = system("minres")[0], draw((24, 3))
    rows, shift = own(24), np.linspace(0, 1, 24)
    part = scipy.sparse.csr_array(A[rows])
    with krylith.Solver("auto", part, updatable=True, **together) as solver:
        assert solver.transport == task
        solver.update(2 * part.data)
        check_share(solver.matvec(B[rows]), (2 * A @ B)[rows])
        check_share(solver.rmatvec(B[rows]), (2 * A @ B)[rows])
        result = solver.solve(B[rows], shift=shift[rows], x0=B[rows])
    check_share(result.x, np.linalg.solve(2 * A - np.diag(shift), B)[rows])


def columns_beyond_32_bits_are_understood():
    """Their ranks cannot be had here, so the refusal must count them rightly."""
    A = scipy.sparse.coo_array(([1.0], ([0], [2**33])), (1, 2**33 + 1))
    with pytest.raises(ValueError, match=f"add up to {ranks}, but the matrix has {2**33 + 1} col"):
        krylith.lsmr(A, [1.0], own_columns=1, **together)


def what_goes_wrong_on_one_rank_is_raised_on_all():
    A, b = system("lsmr")
    A, b, where = A[own(40)], b[own(40)], f"rank {ranks - 1}: "

    def fail(*_):
        raise KeyError("mine")

    for change, kind, words in [
        ({"A": A[0] if last else A}, ValueError, "expected 2-D A"),
        ({"b": np.r_[b, [0] * last]}, ValueError, where + "b has"),
        ({"damp": "much" if last else 1}, TypeError, "damp must be a real"),
        ({"nonsense": 1} if last else {}, TypeError, "unknown option"),
        ({"device": "abacus" if last else device}, ValueError, "abacus"),
        ({"A": krylith.centred(A)}, ValueError, "composed matrices are not offered"),
        ({"preconditioner": np.eye(24)}, ValueError, "not offered across ranks"),
        ({"progress": fail if last else None, "progress_interval": 1}, Exception, "mine"),
        (
            {"A": krylith.Operator(A.shape, fail if last else A.dot, A.T.dot)},
            Exception,
            "mine|callback",
        ),
        *[({"damp": rank}, ValueError, "damp differs")] * (ranks > 1),
    ]:
        with pytest.raises(kind, match=words):
            krylith.lsmr(**{"A": A, "b": b} | together | change)
    assert_close(krylith.lsmr(A, b, **together).x, direct(*system("lsmr")))


def ctrl_c_on_one_rank_stops_all():
    A, b = endless()
    rows = own(len(b))
    if last:
        signal.signal(signal.SIGALRM, lambda *_: os.kill(os.getpid(), signal.SIGINT))
        signal.signal(signal.SIGINT, signal.default_int_handler)
    with krylith.Solver("minres", A[rows], **together) as solver:
        signal.setitimer(signal.ITIMER_REAL, 0.2 * last)
        with pytest.raises(KeyboardInterrupt):
            solver.solve(b[rows], fixed_iterations=10**9)
        assert solver.solve(b[rows], fixed_iterations=2).iterations == 2


def public_matrices():
    """Prints how each solve ends."""
    folder, ends = Path(os.environ["KRYLITH_DATA"]) / "matrices", {}
    with (folder / "index.csv").open(encoding="utf-8") as index:
        rows = [row for row in csv.DictReader(index) if int(row["iterations"]) <= int(most[0])]
    for turn, row in enumerate(rows):
        name, solve = row["name"], getattr(krylith, row["method"])
        A = scipy.sparse.csr_array(scipy.io.mmread(folder / f"{name}.mtx.gz"))
        b = A @ np.sin(np.arange(1, A.shape[1] + 1))
        if row["has_rhs"] == "yes":
            b = scipy.io.mmread(folder / f"{name}_b.mtx.gz")[:, 0]
        m, n = (slice(k * rank // ranks, k * (rank + 1) // ranks) for k in A.shape)
        split = row["method"] == "minres" or (turn + ranks) % 2
        options = {"own_columns": n.stop - n.start if split else "all"} if comm else {}
        result = solve(A[m], b[m], max_iterations=10_000, **options, **together)
        ends[name] = result.stop, result.iterations
    if rank == 0:
        print(json.dumps(ends))


if task == "public":
    public_matrices()
else:
    methods_forms_and_layouts()
    a_solver_with_updates_products_and_diagonals()
    columns_beyond_32_bits_are_understood()
    what_goes_wrong_on_one_rank_is_raised_on_all()
    ctrl_c_on_one_rank_stops_all()
    if rank == 0:
        print("all is well")
if engine == "torch":  # a group that is still alive at the exit can abort the process
    del comm, together
    torch.distributed.destroy_process_group()
