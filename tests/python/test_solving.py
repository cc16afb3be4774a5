"""The options of a solve, its result, and a solver's other methods."""

import numpy as np
import pytest
import scipy.sparse
from systems import METHODS, assert_close, direct, draw, system

import krylith

A, b = system("lsmr")
H, c = system("minres")


def test_result_describes_x(device):
    result = krylith.lsmr(A, b, damp=0.5, max_iterations=3, device=device)
    x, norm = result.x, np.linalg.norm
    r = b - A @ x
    assert (result.stop, result.solved, result.iterations) == ("iteration_limit", False, 3)
    assert result.residual_norm == pytest.approx(norm(r))
    assert result.damped_residual_norm == pytest.approx(np.hypot(norm(r), 0.5 * norm(x)))
    assert result.normal_residual_norm == pytest.approx(norm(A.T @ r - 0.25 * x))
    assert result.solution_norm == pytest.approx(norm(x))
    assert (result.method, result.precision) == ("lsmr", "double")
    assert (result.device_name == "CPU") == (result.kernel_launches == 0) == (device == "cpu")
    assert min(result.setup_seconds, result.solve_seconds) > 0
    assert result.columns == [result]


def test_columns_stop_on_their_own(device):
    B = np.column_stack([b, np.zeros(40), np.full(40, np.nan)])
    result = krylith.lsmr(A, B, history=True, device=device)
    assert result.stop.tolist() == ["least_squares", "converged", "non_finite"]
    assert result.solved.tolist() == [True, True, False]
    first = result.columns[0]
    assert_close(first.x, direct(A, b))
    assert first.solved is True
    assert len(first.history) == first.iterations + 1 == result.iterations[0] + 1


@pytest.mark.parametrize(
    ("method", "option"),
    [("lsmr", "atol"), ("lsqr", "atol"), ("minres", "rtol"), ("minres", "atol")],
)
def test_a_looser_tolerance_stops_sooner(method, option):
    solver = krylith.Solver(method, system(method)[0])
    vector = system(method)[1]
    loose, usual = (solver.solve(vector, **{option: value}) for value in (1e-2, None))
    assert loose.solved
    assert loose.iterations < usual.iterations == solver.solve(vector).iterations


def test_btol_conlim_and_fixed_iterations():
    assert krylith.lsmr(A, b, btol=0.9).stop == "converged"
    assert krylith.lsmr(A, b, conlim=1.01).stop == "ill_conditioned"
    assert krylith.lsmr(A, b, atol=0.1, fixed_iterations=np.int8(12)).iterations == 12
    assert krylith.lsmr(A, b, max_iterations=1e30).solved


def test_x0_moves_the_penalty_only_when_asked(device):
    x0 = draw(24)
    solver = krylith.Solver("lsmr", A, device=device)
    assert_close(solver.solve(b, damp=2, x0=x0).x, direct(A, b, 2))
    moved = solver.solve(b, damp=2, x0=x0, damp_toward_x0=True)
    assert_close(moved.x, x0 + direct(A, b - A @ x0, 2))
    assert np.array_equal(x0, draw(24))


def test_shifts(device):
    solver = krylith.Solver("minres", H, device=device)
    both = solver.solve(np.column_stack([c, c]), shift_per_column=[0.5, -1]).x
    for x, shift in zip(both.T, (0.5, -1), strict=True):
        assert_close(x, direct(H - shift * np.eye(24), c))
        assert_close(solver.solve(c, shift=np.float32(shift)).x, x)


def test_min_length(device):
    result = krylith.minres(np.diag([1.0, 2, 4, 0]), np.ones(4), min_length=True, device=device)
    assert (result.stop, result.solved) == ("least_squares", True)
    assert_close(result.x, np.array([1, 0.5, 0.25, 0]))


@pytest.mark.parametrize("method", METHODS)
def test_jacobi_undoes_scaling(device, method):
    d = np.geomspace(1, 100, 24)
    result = getattr(krylith, method)(np.diag(d), c, preconditioner="jacobi", device=device)
    assert result.iterations == 1
    assert_close(result.x, c / d)


def test_least_squares_preconditioner_need_not_be_symmetric(device):
    C, d = system("lsmr", complex)
    result = krylith.lsmr(C, d, preconditioner=np.linalg.inv(np.linalg.qr(C)[1]), device=device)
    assert result.iterations == 1
    assert_close(result.x, direct(C, d))


def test_symmetry_check_can_be_switched_off():
    nearly = H + 1e-11 * draw(H.shape)
    with pytest.raises(ValueError, match="symmetric"):
        krylith.minres(nearly, c)
    assert_close(krylith.minres(nearly, c, skip_symmetry_check=True).x, direct(H, c))


def test_history(device):
    solver = krylith.Solver("minres", H, device=device)
    result = solver.solve(c, history=True)
    norms = result.history["residual_norm"]
    assert len(norms) == result.iterations + 1
    assert norms[0] == pytest.approx(np.linalg.norm(c))
    assert norms[5] == pytest.approx(solver.solve(c, max_iterations=5).residual_norm)
    assert solver.solve(c, history=4).history.tolist() == result.history[:5].tolist()
    assert solver.solve(c).history is None


def test_progress_can_stop_the_solve(device):
    seen = []

    def watch(progress):
        seen.append(
            (progress.iteration, progress.running, progress.residual_norm.shape, progress.x)
        )
        return progress.iteration == 4

    result = krylith.minres(H, draw((24, 2)), progress=watch, progress_interval=2, device=device)
    assert seen == [(2, 2, (2,), None), (4, 2, (2,), None)]
    assert result.stop.tolist() == ["interrupted"] * 2
    assert result.iterations.tolist() == [4, 4]


def test_update_and_solve_allocate_nothing(device):
    sparse = scipy.sparse.coo_array(A)
    solver = krylith.Solver("lsmr", sparse, updatable=True, device=device)
    counts = []
    for scale in (1, 2, 4):
        solver.update(scale * sparse.data)
        assert_close(solver.solve(b, preconditioner="jacobi").x, direct(scale * A, b))
        counts.append(solver.memory.allocations)
    assert len(set(counts)) == 1


def test_refused_updates_leave_the_solver_usable():
    sparse = scipy.sparse.csr_array(A)
    solver = krylith.Solver("lsmr", sparse, updatable=True)
    with pytest.raises(ValueError, match="values has shape"):
        solver.update(sparse.data[1:])
    with pytest.raises(TypeError, match=r"A\.data"):
        solver.update(sparse)
    assert_close(solver.solve(b).x, direct(A, b))
    with pytest.raises(ValueError, match="updatable=True"):
        krylith.Solver("lsmr", sparse).update(sparse.data)
    with pytest.raises(ValueError, match="CSR, CSC or COO"):
        krylith.Solver("lsmr", sparse.tolil(), updatable=True)


def test_copy_frees_the_caller_to_change_a_dense_matrix():
    mine = A.copy()
    solver = krylith.Solver("lsmr", mine, device="cpu", copy=True)
    mine[:] = 0
    assert_close(solver.solve(b).x, direct(A, b))


def test_check_adjoint(device):
    def check(method, *products):
        operator = krylith.Operator((24, 24), *products)
        return krylith.Solver(method, operator, device=device).check_adjoint()

    square = A[:24]
    assert check("lsmr", square.dot, square.T.dot) < 1e-14
    assert check("minres", H.dot) < 1e-14
    with pytest.raises(ValueError, match="not the adjoint"):
        check("lsmr", square.dot, square.dot)
    with pytest.raises(ValueError, match="not its own adjoint"):
        check("minres", square.dot, square.T.dot)


def test_a_minres_operator_is_its_own_adjoint():
    solver = krylith.Solver("minres", krylith.Operator(H.shape, H.dot))
    assert_close(solver.rmatvec(c), H @ c)


def test_the_thread_count_changes_no_bit():
    big = scipy.sparse.random_array((4000, 2000), density=0.01, format="csr")
    one, two = (
        krylith.lsmr(big, draw(4000), max_iterations=5, device="cpu", threads=count).x
        for count in (1, 2)
    )
    assert np.array_equal(one, two)
