"""The matrices of KRYLITH_DATA end as its index.csv says, and LSQR keeps pace with SciPy's."""

import functools

import numpy as np
import pytest
import scipy.sparse.linalg
from numpy.linalg import norm
from programs import DATA, load, public, save, solve

LIMIT = 10000
TOLERANCE = 1e-8
# Merely permuting these moves the count by more than the margin.
TOO_SENSITIVE = {("lsmr", "parallax_200"), ("lsqr", "parallax_200"), ("lsqr", "lp_pilot_ja_T")}
# The scale-free check must leave each solve as the index has it, but for these. The textbook tests
# pass the first two with x off by 100% and by 26% from a dense solve's. The last must go on, and
# end as solved.
WRONG = {"lp_pilot_ja_T", "mhd1280b"}
PROLONGED = {"bcsstk16"}
# Rounding decides how often a long recurrence finds a large singular value again, which moves the
# norm's estimate by up to 4% here.
NORM_MARGIN = 0.1


def path_of(name):
    return DATA / "matrices" / f"{name}.mtx.gz"


@functools.cache
def problem(name):
    a = load(path_of(name))
    if path_of(f"{name}_b").exists():
        return a, load(path_of(f"{name}_b"))[:, 0]
    return a, a @ np.sin(np.arange(1, a.shape[1] + 1))


def lsqr_by_scipy(a, b):
    _, stop, iterations, *_ = scipy.sparse.linalg.lsqr(
        a, b, atol=TOLERANCE, btol=TOLERANCE, iter_lim=LIMIT
    )
    return {1: "converged", 2: "least_squares", 3: "ill_conditioned"}[stop], iterations


@functools.cache
def scipy_lsqr(name):
    return lsqr_by_scipy(*problem(name))


def scipy_stops_in_any_order(a, b):
    orders = np.random.default_rng(0).permuted(np.tile(np.arange(len(b)), (100, 1)), axis=1)
    return {lsqr_by_scipy(scipy.sparse.csr_array(a)[rows], b[rows])[0] for rows in orders}


def golub_kahan_norm(a, b, steps):
    """The Frobenius norm of the bidiagonal matrix."""
    adjoint = a.conj().T
    u, v, beta, squares = b / norm(b), 0, 0, 0
    for _ in range(steps):
        v = adjoint @ u - beta * v
        alpha = norm(v)
        v /= alpha
        u = a @ v - alpha * u
        beta = norm(u)
        u /= beta
        squares += alpha**2 + beta**2
    return np.sqrt(squares)


def check(method, name, device, stop, iterations):
    a, b = problem(name)
    save("b.mtx", b)
    files = (path_of(name), "b.mtx", "-o", "x.mtx")
    flags = ["--classic-tests"] if name in WRONG | PROLONGED else []
    result = solve(method, *files, "--max-iterations", LIMIT, *flags, device=device)
    if name in PROLONGED:
        assert solve(method, *files[:2], "--max-iterations", LIMIT, device=device)["solved"]
    # On this one, the order of the rows decides how SciPy's LSQR ends, too.
    by_chance = (method, name) == ("lsqr", "parallax_200")
    assert result["stop"] in (scipy_stops_in_any_order(a, b) if by_chance else {stop})
    if (method, name) not in TOO_SENSITIVE:
        assert result["iterations"] == pytest.approx(iterations, rel=0.1, abs=3)

    x = load("x.mtx")[:, 0]
    r = b - a @ x
    assert result["residual_norm"] == pytest.approx(norm(r), rel=1e-3)
    size = 0
    if method != "minres":
        size = result["matrix_norm"]
        assert size == pytest.approx(golub_kahan_norm(a, b, result["iterations"]), rel=NORM_MARGIN)
    if result["stop"] == "converged":
        assert norm(r) <= TOLERANCE * (norm(b) + size * norm(x))
    elif result["stop"] == "least_squares":
        rounding = np.finfo(float).eps * (norm(b) + size * norm(x))
        assert norm(a.conj().T @ r) <= size * (TOLERANCE * norm(r) + rounding)


@pytest.mark.parametrize("row", public("matrices"))
def test_stop_and_iterations_match_the_index(row, device):
    check(row["method"], row["name"], device, row["stop"], int(row["iterations"]))


@pytest.mark.parametrize("row", public("matrices", method="lsmr"))
def test_lsqr_matches_scipy(row, device):
    check("lsqr", row["name"], device, *scipy_lsqr(row["name"]))
