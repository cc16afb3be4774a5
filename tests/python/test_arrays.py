"""Each library's arrays, on each device. `place.host` checks the kind of array that comes back."""

import numpy as np
import pytest
import scipy.sparse
from systems import METHODS, assert_close, direct, draw, system

import krylith


def solve(method, place, A, b, **options):
    result = getattr(krylith, method)(A, b, device=place.device, **options)
    assert np.all(result.solved), result
    assert result.device.startswith(place.device)
    return place.host(result.x)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("dtype", ["f4", "f8", "c8", "c16"])
def test_dense_keeps_its_type(place, method, dtype):
    A, b = system(method, dtype)
    x = solve(method, place, place.dense(A), place.dense(b))
    assert x.dtype == dtype
    assert_close(x, direct(A, b))


@pytest.mark.parametrize("method", ["lsmr", "minres"])
@pytest.mark.parametrize("form", ["csr", "csc", "coo"])
@pytest.mark.parametrize("dtype", ["f4", "c16"])
def test_sparse(place, method, form, dtype):
    A, b = system(method, dtype)
    sparse = place.sparse(scipy.sparse.coo_matrix(A).asformat(form))
    assert_close(solve(method, place, sparse, place.dense(b)), direct(A, b))


def test_views(place):
    A, b = system("lsmr")
    wide, long = np.full((40, 50), np.nan), np.full(80, np.nan)
    long[::2] = b
    for part in (np.s_[:, 1:25], np.s_[:, :48:2]):
        wide[part] = A
        for order in "CF":
            view = place.dense(np.array(wide, order=order))[part]
            assert_close(solve("lsmr", place, view, place.dense(long)[::2]), direct(A, b))


@pytest.mark.parametrize(
    ("matrix", "vector", "expected"),
    [("i8", "i8", "f8"), ("f4", "f8", "f8"), ("f8", "c8", "c16"), ("f2", "f2", "f4")],
)
def test_mixed_types_promote(place, matrix, vector, expected):
    A, b = system("lsmr")
    A, b = np.round(4 * A).astype(matrix), np.round(4 * b).astype(vector)
    x = solve("lsmr", place, place.dense(A), place.dense(b))
    assert x.dtype == expected
    assert_close(x, direct(A.astype(expected), b.astype(expected)))


@pytest.mark.parametrize("order", "CF")
def test_several_right_hand_sides(place, order):
    A, _ = system("lsmr")
    B, damps = np.array(draw((40, 3)), order=order), np.array([0.0, 1.0, 2.0])
    options = {"damp_per_column": place.dense(damps), "x0": place.dense(draw((24, 3)))}
    X = solve("lsmr", place, place.dense(A), place.dense(B), **options)
    assert X.shape == (24, 3)
    for j, damp in enumerate(damps):
        assert_close(X[:, j], direct(A, B[:, j], damp))


def test_host_arrays_go_with_any_b(place):
    A, b = system("lsmr")
    damp = np.linspace(1, 2, 24)
    x = solve("lsmr", place, scipy.sparse.csr_array(A), place.dense(b), damp=damp, x0=draw(24))
    assert_close(x, direct(A, b, damp))


def test_host_b_goes_with_any_matrix(place):
    A, b = system("lsmr")
    x = krylith.lsmr(place.dense(A), b).x
    assert type(x) is np.ndarray
    assert_close(x, direct(A, b))


def test_diagonals(place):
    A, b = system("minres")
    shift = np.linspace(-1, 1, 24)
    options = {"shift": place.dense(shift), "preconditioner": place.dense(1 / abs(A.diagonal()))}
    x = solve("minres", place, place.dense(A), place.dense(b), **options)
    assert_close(x, direct(A - np.diag(shift), b))
    x = solve("minres", place, place.dense(A), place.dense(b), shift_diagonal=place.dense(shift))
    assert_close(x, direct(A - np.diag(shift), b))


@pytest.mark.parametrize("method", ["lsmr", "minres"])
@pytest.mark.parametrize(("columns", "blocks"), [((), False), ((3,), False), ((3,), True)])
def test_operator_gets_the_kind_of_b(place, method, columns, blocks):
    A, _ = system(method, complex)
    b = draw((len(A), *columns), complex)
    dimensions = set()

    def product(matrix):
        stored = place.dense(matrix)

        def apply(x):
            dimensions.add(place.host(x).ndim)
            return stored @ x

        return apply

    forward, adjoint = product(A), product(A.conj().T)
    extra = {"matmat": forward, "rmatmat": adjoint} if blocks else {}
    operator = krylith.Operator(A.shape, forward, adjoint, **extra)
    assert_close(solve(method, place, operator, place.dense(b)), direct(A, b))
    assert max(dimensions) == 1 + blocks


@pytest.mark.parametrize("method", ["lsmr", "minres"])
@pytest.mark.parametrize("form", ["function", "dense", "sparse"])
def test_exact_preconditioner_takes_one_iteration(place, method, form):
    d, b = np.linspace(1, 50, 24), draw(24)
    inverse = place.dense(1 / d)
    M = {
        "function": lambda: lambda r: inverse * r,
        "dense": lambda: place.dense(np.diag(1 / d)),
        "sparse": lambda: place.sparse(scipy.sparse.csr_matrix(np.diag(1 / d))),
    }[form]()
    A = place.dense(np.diag(d))
    x = solve(method, place, A, place.dense(b), preconditioner=M, max_iterations=1)
    assert_close(x, b / d)


@pytest.mark.parametrize("sparse", [False, True])
def test_update(place, sparse):
    A, b = system("lsmr")
    new = A * np.linspace(1, 2, 24)
    first = place.sparse(scipy.sparse.csc_matrix(A)) if sparse else place.dense(A)
    values = scipy.sparse.csc_matrix(new).data if sparse else np.asfortranarray(new)
    with krylith.Solver("lsmr", first, device=place.device, updatable=True) as solver:
        assert_close(place.host(solver.solve(place.dense(b)).x), direct(A, b))
        solver.update(place.dense(values))
        assert_close(place.host(solver.solve(place.dense(b)).x), direct(new, b))


def test_products(place):
    A, b = system("lsmr", complex)
    X = draw((24, 2), complex)
    with krylith.Solver("lsmr", place.dense(A), device=place.device) as solver:
        assert_close(place.host(solver.matvec(place.dense(X))), A @ X)
        assert_close(place.host(solver.rmatvec(place.dense(b))), A.conj().T @ b)


def test_progress_sees_x(place):
    A, b = system("lsmr")
    seen = []

    def watch(progress):
        seen.append((progress.residual_norm, np.linalg.norm(b - A @ place.host(progress.x))))

    options = {"progress": watch, "progress_interval": 2, "progress_x": True}
    solve("lsmr", place, place.dense(A), place.dense(b), **options)
    assert len(seen) >= 3
    np.testing.assert_allclose(*zip(*seen, strict=True), rtol=1e-8)


@pytest.mark.parametrize("method", METHODS)
def test_scipy_signatures_take_every_kind(place, method):
    A, b = system(method)
    tolerances = {"rtol": 1e-9} if method == "minres" else {"atol": 1e-9, "btol": 1e-9}
    sparse = place.sparse(scipy.sparse.csr_matrix(A))
    x, *_ = getattr(krylith.scipy, method)(sparse, place.dense(b[:, None]), **tolerances)
    assert_close(place.host(x), direct(A, b))
