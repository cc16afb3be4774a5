"""Paths, a radius and bounds in the command."""

from pathlib import Path

import numpy as np
import pytest
import scipy.optimize
from programs import distance, load, refusal, solve

FILES = ("A.mtx", "b.mtx", "-o", "x.mtx")


@pytest.mark.parametrize("text", ["0\n1\n2.5\n", "0, 1, 2.5\n"])
def test_a_path_has_a_column_for_each_value(symmetric, device, text):
    a, b = symmetric
    Path("path.txt").write_text(text)
    assert solve("solve", *FILES, "--damps", "path.txt", device=device)["solved"]
    expected = [np.linalg.solve(a @ a + d**2 * np.eye(30), a @ b) for d in (0, 1, 2.5)]
    assert distance(load("x.mtx"), np.transpose(expected)) < 1e-6
    assert solve("minres", "A.mtx", "-o", "x.mtx", "--shifts", "path.txt", device=device)["solved"]
    expected = [np.linalg.solve(a - s * np.eye(30), a.sum(axis=1)) for s in (0, 1, 2.5)]
    assert distance(load("x.mtx"), np.transpose(expected)) < 1e-6


@pytest.mark.usefixtures("tall")
def test_a_radius(device):
    assert solve("lsqr", *FILES, "--radius", "0.25", device=device)["stop"] == "on_boundary"
    assert np.linalg.norm(load("x.mtx")) == pytest.approx(0.25, 1e-14)


@pytest.mark.parametrize("precision", ["single", "double"])
def test_a_bound_is_a_number_or_a_file(tall, device, precision):
    upper = np.r_[np.inf, np.linspace(0, 0.3, 19)]
    np.savetxt("upper.txt", upper)
    flags = "--lower", "-0.1", "--upper", "upper.txt", "--precision", precision
    assert solve("solve", *FILES, *flags, device=device)["solved"]
    expected = scipy.optimize.lsq_linear(*tall, (-0.1, upper), "bvls").x
    assert distance(load("x.mtx"), expected) < (1e-3 if precision == "single" else 1e-6)


@pytest.mark.usefixtures("tall")
@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("lsmr --damps A.mtx", "one row or one column"),
        ("lsmr --damps b.mtx --damp 1", "not both"),
        ("solve --radius 1", "for lsmr and lsqr"),
        ("solve --lower nan", "a number or a file"),
        ("solve --lower 0,5", "0,5"),
        ("solve --lower b.mtx", "a lower bound for each column of A"),
        ("solve --lower 1 --upper 0", "between lower and upper"),
        ("solve --upper x.mtx", "would overwrite an input"),
    ],
)
def test_refusals(arguments, words):
    Path("x.mtx").write_text("1\n" * 20)
    assert words in refusal(*arguments.split(), *FILES)


@pytest.mark.parametrize("method", ["solve", "lsqr"])
def test_a_centred_fit_has_the_slopes_of_one_with_an_intercept(tall, device, method):
    A, b = tall
    assert solve(method, *FILES, "--centre", device=device)["solved"]
    slopes = np.linalg.lstsq(np.c_[A, np.ones(len(b))], b)[0][:-1]
    assert distance(load("x.mtx"), slopes) < 1e-6
