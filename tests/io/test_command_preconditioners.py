"""`krylith solve`, and preconditioners by name and from files."""

import re
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse
from programs import distance, load, refusal, run, save, solve

FILES = ("A.mtx", "b.mtx", "-o", "x.mtx")


def assert_x(expected, tolerance=1e-6):
    assert distance(load("x.mtx"), expected) < tolerance


@pytest.mark.parametrize(("problem", "method"), [("tall", "lsmr"), ("symmetric", "minres")])
def test_solve_says_what_it_chose(request, device, problem, method):
    a, b = request.getfixturevalue(problem)
    result = solve("solve", *FILES, "--rtol", "1e-11", device=device)
    assert (result["solved"], result["method"], result["preconditioner"]) == (
        True,
        method,
        "factor",
    )
    assert 0 < result["preconditioner_seconds"] < result["solve_seconds"]
    assert_x(np.linalg.lstsq(a, b)[0], 1e-9)
    summary = run("solve", *FILES, "--device", device).stdout
    assert re.search(rf"method +{method}\n +preconditioner +factor\n", summary)


def test_solve_takes_damp_or_shift(symmetric, device):
    a, b = symmetric
    d = np.linspace(0, 2, 30)
    np.savetxt("d.txt", d)
    assert solve("solve", *FILES, "--shift-diagonal", "d.txt", device=device)["method"] == "minres"
    assert_x(np.linalg.solve(a - np.diag(d), b))
    assert solve("solve", *FILES, "--damp-diagonal", "d.txt", device=device)["method"] == "lsmr"
    assert_x(np.linalg.solve(a @ a + np.diag(d**2), a @ b))


@pytest.mark.parametrize("name", ["none", "jacobi", "factor", "ruiz"])
def test_a_name_is_not_hidden_by_a_folder(symmetric, device, name):
    Path(name).mkdir()
    assert (
        solve("minres", *FILES, "--preconditioner", name, device=device)["preconditioner"] == name
    )
    assert_x(np.linalg.solve(*symmetric))


@pytest.mark.parametrize("name", ["auto", "factor", "multigrid", "matrix", "jacobi", "none"])
def test_a_file_wins_over_a_name_but_for_jacobi_and_none(symmetric, name):
    np.savetxt(name, np.ones(30))
    used = solve("minres", *FILES, "--preconditioner", name)["preconditioner"]
    assert used == (name if name in ("jacobi", "none") else "diagonal")


@pytest.mark.parametrize("precision", ["single", "double"])
@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.coo_array])
@pytest.mark.parametrize("flag", ["--preconditioner", "--inverse-preconditioner"])
def test_an_exact_matrix_takes_one_iteration(tall, device, flag, form, precision):
    a, b = tall
    exact = a.T @ a if "inverse" in flag else np.linalg.qr(a)[1]
    save("M.mtx", form(np.linalg.inv(exact)))
    result = solve("lsmr", *FILES, flag, "M.mtx", "--precision", precision, device=device)
    assert (result["solved"], result["iterations"], result["preconditioner"]) == (True, 1, "matrix")
    assert_x(np.linalg.lstsq(a, b)[0], 1e-4 if precision == "single" else 1e-6)


def test_a_complex_matrix_makes_the_solve_complex(tall):
    a, b = tall
    save("M.mtx", 1j * np.linalg.inv(np.linalg.qr(a)[1]))
    assert solve("lsqr", *FILES, "--preconditioner", "M.mtx")["iterations"] == 1
    assert np.iscomplexobj(load("x.mtx"))
    assert_x(np.linalg.lstsq(a, b)[0])


def test_a_near_null_vector_helps_multigrid(device):
    line = scipy.sparse.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(80, 80))
    units = 2.0 ** np.random.default_rng(0).integers(-3, 4, 6400)
    scale = scipy.sparse.diags_array(units)
    save("A.mtx", scale @ scipy.sparse.kronsum(line, line) @ scale)
    np.savetxt("v.txt", 1 / units)
    hints = "--preconditioner", "multigrid", "--near-null", "v.txt", "--block-size", "1"
    result = solve("minres", "A.mtx", *hints, device=device)
    assert (result["solved"], result["preconditioner"]) == (True, "multigrid")
    assert result["iterations"] <= 24  # the target of the Poisson problem in its own units


MISUSES = {
    "solve --atol 1": "--atol is not for solve, whose one tolerance is --rtol",
    "solve --conlim 1": "--conlim is not for solve",
    "solve --min-length": "--min-length is for minres, not solve",
    "solve --damp 1 --shift-diagonal b.mtx": "give --damp or --shift-diagonal, not both",
    "solve --shift 1": "60 x 20",
    "lsmr --preconditioner ilu": "needs a file that exists, or auto, factor,",
    "lsmr --preconditioner callback": "not 'callback'",
    "lsmr --preconditioner A.mtx": "A.mtx: this is 60 x 20, but the preconditioner must be 20 x 20",
    "lsmr --preconditioner table.txt": "table.txt: a matrix needs a Matrix Market header",
    "lsmr --inverse-preconditioner b.mtx": "must be 20 x 20",
    "lsmr --inverse-preconditioner auto": "auto: No such file",
    "lsmr --inverse-preconditioner A.mtx --preconditioner auto": "not both",
    "minres --inverse-preconditioner A.mtx": "is for lsmr and lsqr, not minres",
    "solve --block-size 3": "block_size is 3",
    "solve --near-null b.mtx": "b.mtx: this is 60 x 1, but each near-null vector must be a column",
}


@pytest.mark.parametrize("line", MISUSES)
def test_misuse_is_refused(tall, line):
    np.savetxt("table.txt", np.eye(20))
    assert MISUSES[line] in refusal(*line.split(), *FILES)
    assert not Path("x.mtx").exists()
