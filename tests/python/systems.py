"""Small well-conditioned problems, and their direct solutions."""

import numpy as np
import scipy.sparse

METHODS = ["lsmr", "lsqr", "minres"]


def draw(shape, dtype=float, seed=0):
    random = np.random.default_rng(seed)
    values = random.standard_normal(shape)
    if np.dtype(dtype).kind == "c":
        values = values + 1j * random.standard_normal(shape)
    return values.astype(dtype)


def system(method, dtype=float):
    """A dense A with many zeros, and b: tall for least squares, and indefinite for MINRES."""
    rows, columns = (24, 24) if method == "minres" else (40, 24)
    A = 0.2 * draw((rows, columns), dtype, 1) * (draw((rows, columns), seed=2) > 0.5)
    diagonal = np.linspace(3, 6, columns)
    if method == "minres":
        A = A + A.conj().T + np.diag(diagonal * (-1) ** np.arange(columns))
    else:
        A = A + np.eye(rows, columns) * diagonal
    return A.astype(dtype), draw(rows, dtype, 3)


def direct(A, b, damp=0.0):
    """The shortest x that minimises ‖Ax - b‖² + ‖damp x‖²."""
    n = A.shape[1]
    stacked = np.vstack([A, np.eye(n) * damp])
    return np.linalg.lstsq(stacked, np.concatenate([b, np.zeros((n, *b.shape[1:]))]), rcond=None)[0]


def assert_close(x, expected):
    """A hundred times the default tolerances: the condition numbers are below ten."""
    single = x.dtype in (np.float32, np.complex64)
    assert x.shape == expected.shape
    assert np.linalg.norm(x - expected) <= (1e-3 if single else 1e-6) * np.linalg.norm(expected)


def endless(n=20_000):
    """A Laplacian, on which MINRES neither converges soon nor breaks down."""
    A = scipy.sparse.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(n, n))
    return A.tocsr(), draw(n)
