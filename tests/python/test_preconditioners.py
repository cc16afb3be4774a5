"""The call that chooses, and preconditioners that are built, stored or in the inverse form."""

import numpy as np
import pytest
import scipy.sparse
from scipy.sparse.linalg import LinearOperator, aslinearoperator
from systems import assert_close, direct, draw, system

import krylith
from bench import applications

A, b = system("lsmr")
H, c = system("minres")


def absolute_inverse(matrix):
    """With this M, MINRES sees only the eigenvalues 1 and -1."""
    values, vectors = np.linalg.eigh(matrix)
    return vectors / abs(values) @ vectors.conj().T


@pytest.mark.parametrize("dtype", ["f4", "f8", "c8", "c16"])
@pytest.mark.parametrize("method", ["lsmr", "minres"])
def test_solve_chooses_the_method(place, method, dtype):
    C, d = system(method, dtype)
    for given in (place.dense(C), place.sparse(scipy.sparse.csr_matrix(C))):
        result = krylith.solve(given, place.dense(d), device=place.device)
        assert (result.solved, result.method) == (True, method)
        assert result.preconditioner != "auto"
        assert_close(place.host(result.x), direct(C, d))


def test_one_automatic_solver_takes_damp_and_shift(device):
    with krylith.Solver("auto", H, device=device) as solver:
        damped, shifted = solver.solve(c, damp=2), solver.solve(c, shift=0.5)
        assert (solver.method, damped.method, shifted.method) == ("auto", "lsmr", "minres")
    assert_close(damped.x, direct(H, c, damp=2))
    assert_close(shifted.x, direct(H - 0.5 * np.eye(24), c))


@pytest.mark.parametrize(
    ("operator", "method"),
    [
        (krylith.Operator(H.shape, H.dot), "minres"),
        (LinearOperator(H.shape, H.dot), "minres"),
        (LinearOperator(H.shape, H.dot) * 0.5 + LinearOperator(H.shape, H.dot) * 0.5, "minres"),
        (krylith.Operator(H.shape, H.dot, H.dot), "lsmr"),
        (aslinearoperator(H), "lsmr"),
    ],
)
def test_an_operators_adjoint_decides_the_method(operator, method):
    result = krylith.solve(operator, c)
    assert (result.method, result.preconditioner) == (method, "none")
    assert_close(result.x, direct(H, c))


def test_solve_takes_a_linear_operator_without_an_adjoint_as_m():
    result = krylith.solve(H, c, preconditioner=LinearOperator(H.shape, absolute_inverse(H).dot))
    assert (result.method, result.preconditioner, result.iterations) == ("minres", "callback", 2)
    assert_close(result.x, direct(H, c))


@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_array, scipy.sparse.lil_array])
def test_a_stored_m_needs_no_callback_and_is_never_stale(device, form):
    M = form(np.eye(24))
    with krylith.Solver("minres", H, device=device) as solver:
        assert solver.solve(c, preconditioner=M).iterations > 2
        if form is scipy.sparse.csr_array:
            M.data *= -1
            assert solver.solve(c, preconditioner=M).stop == "indefinite_preconditioner"
            M = form(absolute_inverse(H))
        else:
            M[:, :] = absolute_inverse(H)
        result = solver.solve(c, preconditioner=M)
        assert (result.preconditioner, result.iterations) == ("matrix", 2)
        assert_close(result.x, direct(H, c))

        held = solver.memory.bytes
        for _ in range(3):
            solver.solve(c, preconditioner=M)
            with pytest.raises(TypeError, match="rtol"):
                solver.solve(c, preconditioner=M, rtol="tight")
        assert solver.memory.bytes == held


@pytest.mark.parametrize("dtype", ["f4", "c16"])
def test_a_stored_m_is_converted_to_the_type_of_the_solve(device, dtype):
    d = np.arange(1, 25)
    M = scipy.sparse.diags_array(d, dtype=int)
    result = krylith.lsmr(
        np.diag(1 / d).astype(dtype), c.astype(dtype), preconditioner=M, device=device
    )
    assert (result.iterations, result.x.dtype) == (1, dtype)
    assert_close(result.x, c * d)


@pytest.mark.parametrize("method", ["lsmr", "lsqr", "solve"])
@pytest.mark.parametrize(
    ("form", "name"),
    [
        (np.asarray, "matrix"),
        (scipy.sparse.coo_array, "matrix"),
        (aslinearoperator, "callback"),
        (lambda M: LinearOperator(M.shape, M.dot), "callback"),
        (lambda M: M.dot, "callback"),
    ],
)
def test_an_exact_inverse_takes_one_iteration(device, method, form, name):
    C, d = system("lsmr", complex)
    M = form(np.linalg.inv(C.conj().T @ C + 4 * np.eye(24)))
    result = getattr(krylith, method)(C, d, damp=2, inverse_preconditioner=M, device=device)
    assert (result.solved, result.iterations, result.preconditioner) == (True, 1, name)
    assert_close(result.x, direct(C, d, damp=2))


def test_pyamg_serves_as_the_inverse(device):
    pyamg = pytest.importorskip("pyamg")
    G, d = applications.weighted_gradient(30)
    gram = scipy.sparse.csr_matrix(G.T @ G + 1e-4 * scipy.sparse.eye_array(900))
    M = pyamg.smoothed_aggregation_solver(gram).aspreconditioner()
    result = krylith.lsmr(G, d, damp=1e-2, inverse_preconditioner=M, device=device)
    assert result.solved
    assert result.iterations < scipy.sparse.linalg.lsmr(G, d, 1e-2, 1e-8, 1e-8)[2] / 4
    assert_close(result.x, direct(G.toarray(), d, damp=1e-2))


def kernel_system():
    points = np.linspace(0, 1, 300)
    return np.exp(-(np.subtract.outer(points, points) ** 2)) + 1e-2 * np.eye(300), draw(300)


@pytest.mark.parametrize(
    ("name", "make"),
    [
        ("factor", lambda: (H, c)),
        ("nystrom", kernel_system),
        ("multigrid", lambda: applications.poisson2d(40)),
        ("saddle", lambda: applications.darcy(8)),
        ("ruiz", lambda: applications.darcy(8)),
    ],
)
def test_a_preconditioner_by_name_is_built_once(device, name, make):
    C, d = make()
    with krylith.Solver("minres", C, device=device) as solver:
        first, second = (solver.solve(d, preconditioner=name) for _ in range(2))
    assert (first.solved, first.preconditioner, second.preconditioner) == (True, name, name)
    assert first.solve_seconds > first.preconditioner_seconds > second.preconditioner_seconds == 0
    assert np.linalg.norm(d - C @ first.x) <= 1.01e-8 * np.linalg.norm(d)


@pytest.mark.parametrize("keep", [False, True])
def test_an_update_rebuilds_it_unless_it_is_kept(device, keep):
    changed = A + 0.05 * draw(A.shape)
    with krylith.Solver("lsmr", A, updatable=True, device=device) as solver:
        solver.solve(b, preconditioner="factor")
        solver.update(changed)
        result = solver.solve(b, preconditioner="factor", keep_preconditioner=keep)
    assert (result.preconditioner_seconds == 0, result.iterations > 2) == (keep, keep)
    assert_close(result.x, direct(changed, b))


def test_a_near_null_vector_helps_multigrid(device):
    L, d = applications.poisson2d(100)
    units = 10 ** np.random.default_rng(0).uniform(-1, 1, len(d))
    C = scipy.sparse.csr_array(L.multiply(units).multiply(units[:, None]))
    options = {"preconditioner": "multigrid", "block_size": 1, "near_null": 1 / units}
    result = krylith.minres((C + C.T) / 2, d, device=device, **options)
    assert result.solved
    assert result.iterations <= 24  # the target of the Poisson problem in its own units


@pytest.mark.parametrize(
    ("method", "options", "error", "message"),
    [
        ("solve", {"atol": 1e-3}, ValueError, "atol.*rtol"),
        ("solve", {"damp": 1, "shift": 1}, ValueError, "shift"),
        ("solve", {"tol": 1}, TypeError, "solve takes"),
        ("lsmr", {"preconditioner": "matrix"}, ValueError, "'multigrid'"),
        ("lsmr", {"preconditioner": 1j * H}, TypeError, "preconditioner is complex"),
        ("lsmr", {"preconditioner": H, "inverse_preconditioner": H}, ValueError, "only one of"),
        ("lsmr", {"inverse_preconditioner": c}, TypeError, "a matrix, an operator or a function"),
        ("lsmr", {"inverse_preconditioner": A}, ValueError, r"not \(24, 24\)"),
        ("minres", {"inverse_preconditioner": H}, ValueError, "for least squares"),
        ("minres", {"preconditioner": "auto", "block_size": 5}, ValueError, "block_size is 5"),
        ("minres", {"preconditioner": "auto", "near_null": b}, ValueError, "near_null"),
    ],
)
def test_misuse_is_refused(method, options, error, message):
    with pytest.raises(error, match=message):
        getattr(krylith, method)(H, c, **options)
