"""Host input in all its forms, and what is refused."""

import numpy as np
import pytest
import scipy.sparse
from scipy.sparse.linalg import LinearOperator, aslinearoperator
from systems import assert_close, direct, draw, system

import krylith

A, b = system("lsmr")


@pytest.mark.parametrize("form", ["csr", "csc", "coo", "bsr", "dia", "dok", "lil"])
@pytest.mark.parametrize("container", ["array", "matrix"])
def test_every_scipy_format(form, container):
    matrix = getattr(scipy.sparse, f"{form}_{container}")(A)
    assert_close(krylith.lsmr(matrix, b).x, direct(A, b))


@pytest.mark.parametrize("types", [("i8", "i8"), ("i4", "i8"), ("i8", "i4")])
def test_index_types(types):
    matrix = scipy.sparse.csr_array(A)
    matrix.indptr, matrix.indices = matrix.indptr.astype(types[0]), matrix.indices.astype(types[1])
    assert_close(krylith.lsmr(matrix, b).x, direct(A, b))


def test_duplicates_add_up_and_the_input_is_untouched():
    matrix = scipy.sparse.csr_array(([1.0, 2.0, 3.0, 4.0], [1, 0, 1, 1], [0, 3, 4]), shape=(2, 2))
    assert_close(krylith.lsmr(matrix, [10, 8]).x, np.array([1.0, 2.0]))
    assert matrix.indices.tolist() == [1, 0, 1, 1]


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


def unaligned(array):
    return np.frombuffer(b"\0" + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


def field_of_records(array):
    records = np.zeros(array.shape, [("value", "f8"), ("tag", "i4")])
    records["value"] = array
    return records["value"]


FORMS = {
    "read-only": read_only,
    "unaligned": unaligned,
    "field": field_of_records,
    "list": np.ndarray.tolist,
    "big-endian": lambda array: array.astype(">f8"),
    "reversed": lambda array: array[::-1].copy()[::-1],
    "real part": lambda array: (array + 1j).real,
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_dense_forms(form):
    damp = np.linspace(1, 2, 24)
    result = krylith.lsmr(form(A), form(b), x0=form(draw(24)), damp=form(damp))
    assert_close(result.x, direct(A, b, damp))


def test_broadcast_arrays():
    matrix, block = np.broadcast_to(A[0], (5, 24)), np.broadcast_to(2.0, (5, 2))
    assert_close(krylith.lsmr(matrix, block).x, direct(matrix, block))


def test_booleans_count_as_double():
    x = krylith.lsmr(scipy.sparse.csr_array(A != 0), b > 0).x
    assert x.dtype == np.float64
    assert_close(x, direct(1.0 * (A != 0), 1.0 * (b > 0)))


def test_precision_overrides_the_arrays():
    result = krylith.lsmr(A, b, precision="single")
    assert (result.x.dtype, result.precision) == (np.float32, "single")
    assert_close(krylith.lsmr(A.astype(np.longdouble), b, precision="double").x, direct(A, b))


def test_a_solver_keeps_its_type():
    assert krylith.Solver("lsmr", A.astype("f4")).solve(b).x.dtype == np.float32
    assert_close(krylith.Solver("lsmr", A, dtype=complex).solve(1j * b).x, direct(A, 1j * b))
    with pytest.raises(TypeError, match="b is complex"):
        krylith.Solver("lsmr", A).solve(1j * b)


@pytest.mark.parametrize("wrap", [np.asarray, scipy.sparse.csr_array, aslinearoperator])
@pytest.mark.parametrize("shape", [(0, 3), (3, 0), (0, 0)])
def test_empty_matrices(device, wrap, shape):
    result = krylith.lsmr(wrap(np.zeros(shape)), np.ones(shape[0]), device=device)
    assert result.solved
    assert result.x.tolist() == [0] * shape[1]


@pytest.mark.parametrize("columns", [0, 1])
def test_x_has_the_dimensions_of_b(device, columns):
    result = krylith.lsmr(A, np.ones((40, columns)), device=device, history=True)
    assert result.x.shape == (24, columns)
    assert len(result.stop) == len(result.history) == len(result.columns) == columns


@pytest.mark.parametrize("triangle", ["lower", "upper"])
@pytest.mark.parametrize("wrap", [np.asarray, np.asfortranarray, scipy.sparse.csr_array])
def test_one_triangle(device, triangle, wrap):
    H, c = system("minres", complex)
    half = wrap(np.tril(H) if triangle == "lower" else np.triu(H))
    assert_close(krylith.minres(half, c, triangle=triangle, device=device).x, direct(H, c))
    with pytest.raises(ValueError, match="triangle"):
        krylith.minres(half, c, device=device)


def test_linear_operator(device):
    assert_close(krylith.lsmr(aslinearoperator(A), b, device=device).x, direct(A, b))


def test_linear_operator_stays_on_the_cpu_unless_told():
    assert krylith.lsmr(aslinearoperator(A), b).device == "cpu"


def test_linear_operator_for_vectors_takes_several_columns():
    d, B = np.linspace(1, 2, 5), draw((5, 3))
    operator = LinearOperator((5, 5), lambda x: d * x, lambda x: d * x, dtype=float)
    assert_close(krylith.lsmr(operator, B).x, B / d[:, None])


def out_of_range():
    matrix = scipy.sparse.csr_array(A)
    matrix.indices[5] = 99
    return matrix


def short_offsets():
    matrix = scipy.sparse.csr_array(A)
    matrix.indptr = matrix.indptr[:-1]
    return matrix


@pytest.mark.parametrize(
    ("change", "error", "words"),
    [
        ({"A": "text"}, TypeError, "A must be an array"),
        ({"A": None}, TypeError, "A must be an array"),
        ({"A": A[0]}, ValueError, "expected 2-D A"),
        ({"A": A.astype(np.longdouble)}, TypeError, "precision='double'"),
        ({"A": out_of_range()}, ValueError, "99"),
        ({"A": short_offsets()}, ValueError, "needs lengths"),
        ({"A": krylith.Operator(A.shape, A.dot)}, ValueError, "no rmatvec"),
        ({"A": aslinearoperator(A), "preconditioner": "jacobi"}, ValueError, "stored matrix"),
        ({"b": b[1:]}, ValueError, "39"),
        ({"b": 1.0}, ValueError, "1 or 2 dimensions"),
        ({"b": np.ones((40, 1, 1))}, ValueError, "1 or 2 dimensions"),
        ({"b": scipy.sparse.csr_array(b[:, None])}, TypeError, "b must be a dense array"),
        ({"x0": b}, ValueError, "x0"),
        ({"atol": -1}, ValueError, "atol is -1"),
        ({"atol": np.nan}, ValueError, "atol"),
        ({"atol": "small"}, TypeError, "atol must be a real number"),
        ({"rtol": 1e-3}, ValueError, "rtol belongs to MINRES"),
        ({"damp": 1j}, TypeError, "damp must be a real number"),
        ({"damp": [1, 2]}, ValueError, "each unknown: 24"),
        ({"damp_per_column": [1, 2]}, ValueError, "each column of b: 1"),
        ({"max_iterations": -1}, ValueError, "must not be negative"),
        ({"max_iterations": 2.5}, TypeError, "whole number"),
        ({"maxiter": 3}, TypeError, "unknown option 'maxiter'.*max_iterations"),
        ({"preconditioner": "ilu"}, ValueError, "'jacobi'"),
        ({"preconditioner": np.eye(3)}, ValueError, r"not \(24, 24\)"),
        ({"progress": True}, TypeError, "callable"),
        ({"device": "gpu"}, ValueError, "'cuda:N'"),
        ({"device": "cuda:999"}, ValueError, "not available"),
        ({"device": "cpu", "kernels": "vendor"}, ValueError, "cuSPARSE"),
        ({"precision": "half"}, ValueError, "'single', 'double'"),
        ({"threads": -1}, ValueError, "threads"),
        ({"tuning": "speed=11"}, ValueError, "speed=11"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals_name_the_cause(change, error, words):
    with pytest.raises(error, match=words):
        krylith.lsmr(**{"A": A, "b": b} | change)


def test_too_large_is_refused():
    with pytest.raises(ValueError, match="2147483648"):
        krylith.Solver("minres", krylith.Operator((2**31, 2**31), np.copy), device="cpu")
