"""Solvers free what they hold, and hold what they borrow."""

import copy
import gc
import os
import weakref
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse
from systems import assert_close, direct, endless, system

import krylith

A, b = system("lsmr")


@pytest.fixture(autouse=True)
def _no_collector():
    """So that only reference counts free anything."""
    gc.disable()
    yield
    gc.enable()


def resident_bytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE")


def leave_a_with_block(solvers):
    with solvers[0]:
        pass


@pytest.mark.parametrize("end", [list.clear, lambda held: held[0].close(), leave_a_with_block])
def test_memory_goes_back(end):
    matrix = np.ones((4096, 2048))
    held = [krylith.Solver("lsmr", matrix, device="cpu", copy=True)]
    assert held[0].memory.bytes >= matrix.nbytes
    before = resident_bytes()
    end(held)
    assert before - resident_bytes() > 0.9 * matrix.nbytes


def test_failures_leave_nothing_behind(device):
    def held():
        return krylith.Solver("lsmr", A, device=device).memory.bytes

    before, errors = held(), []
    for _ in range(20):
        for call in (lambda: krylith.minres(A, b, device=device), lambda: krylith.lsmr(A, b[1:])):
            with pytest.raises(ValueError, match=r"square|rows") as caught:
                call()
            errors.append(caught)  # their tracebacks still refer to the solvers
    assert held() == before


@pytest.mark.parametrize(
    ("method", "lean", "preconditioner", "vectors"),
    [
        ("lsmr", False, None, 13),
        ("lsmr", True, None, 8),
        ("lsmr", True, "jacobi", 10),
        ("lsqr", False, None, 12),
        ("lsqr", True, None, 7),
        ("minres", False, None, 12),
        ("minres", True, None, 9),
        ("minres", True, "jacobi", 11),
    ],
)
def test_vectors_held_for_each_right_hand_side(device, method, lean, preconditioner, vectors):
    n = 1 << 14
    A = scipy.sparse.diags_array(np.linspace(1, 2, n), format="csr")
    held = []
    with krylith.Solver(method, A, device=device, lean=lean) as solver:
        for columns in (1, 3):
            assert all(
                np.atleast_1d(
                    solver.solve(np.ones((n, columns)), preconditioner=preconditioner).solved
                )
            )
            held.append(solver.memory.bytes)
    assert (held[1] - held[0]) / (2 * 8 * n) == pytest.approx(vectors, abs=0.1)


def test_memory_stays_flat_over_many_calls():
    sparse, vector = endless(200)

    def cycles(count):
        for _ in range(count):
            krylith.minres(sparse, vector, max_iterations=1, history=True, device="cpu")
        return resident_bytes()

    warm = cycles(200)
    assert cycles(3000) - warm < 1 << 20


def test_a_borrowed_matrix_lives_as_long_as_it_is_used():
    first, second = A.copy(), 2 * A
    solver = krylith.Solver("lsmr", first, device="cpu", updatable=True)
    first = weakref.ref(first)
    assert first() is not None
    solver.update(second)
    second = weakref.ref(second)
    assert first() is None
    assert_close(solver.solve(b).x, direct(2 * A, b))
    solver.close()
    assert second() is None


def test_a_solver_keeps_no_argument_or_result():
    solver = krylith.Solver("lsmr", A, device="cpu")
    arguments = {"b": b.copy(), "x0": np.ones(24), "damp": np.ones(24)}
    arguments |= {"progress": lambda _: None, "preconditioner": lambda y: y}
    watched = list(map(weakref.ref, [solver.solve(**arguments).x, *arguments.values()]))
    arguments.clear()
    assert [reference() for reference in watched] == [None] * 6


def test_an_operator_that_owns_its_solver_is_collected():
    class Model:
        shape = (3, 3)

        def __init__(self):
            self.solver = krylith.Solver("minres", self)

        def matvec(self, x):
            return 2 * x

    model = Model()
    assert model.solver.solve(np.ones(3)).solved
    model = weakref.ref(model)
    gc.collect()
    assert model() is None


def test_a_closed_solver_is_refused():
    solver = krylith.Solver("lsmr", A, device="cpu")
    solver.close()
    solver.close()
    with pytest.raises(ValueError, match="closed"):
        solver.solve(b)
    assert repr(solver) == "<krylith.Solver lsmr, 40 x 24 float64 on cpu>"


def test_a_solver_cannot_be_copied():
    with pytest.raises(TypeError, match="cannot be copied"):
        copy.copy(krylith.Solver("lsmr", A))


def test_release_cache_spares_open_solvers(device):
    solver = krylith.Solver("lsmr", A, device=device)
    krylith.Solver("lsmr", np.ones((2000, 2000)), device=device, copy=True).close()
    krylith.release_cache()
    assert_close(solver.solve(b).x, direct(A, b))
    assert krylith.Solver("lsmr", np.eye(1), device=device).memory.peak_bytes < 8 * 2000 * 2000
