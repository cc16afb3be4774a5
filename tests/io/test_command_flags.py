"""Each flag has its effect on x, and each misuse is refused with its cause."""

import re
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse
from numpy.linalg import norm
from programs import ROOT, distance, load, refusal, run, save, solve

FILES = ("A.mtx", "b.mtx", "-o", "x.mtx")


def ridge(a, b, damp, centre=0):
    """Minimises |a x - b|^2 + |damp (x - centre)|^2."""
    damp = np.broadcast_to(damp, a.shape[1])
    return np.linalg.lstsq(np.vstack([a, np.diag(damp)]), np.concatenate([b, damp * centre]))[0]


def assert_x(expected, tolerance=1e-6):
    assert distance(load("x.mtx"), expected) < tolerance


@pytest.mark.parametrize("method", ["lsmr", "lsqr"])
def test_damp(tall, method):
    assert solve(method, *FILES, "--damp=1.5")["stop"] == "least_squares"
    assert_x(ridge(*tall, 1.5))


def test_damp_diagonal(tall):
    damp = np.linspace(0, 3, 20)
    np.savetxt("damp.txt", damp)
    solve("lsmr", *FILES, "--damp-diagonal", "damp.txt")
    assert_x(ridge(*tall, damp))


def test_x0_moves_the_penalty_only_on_request(tall):
    x0 = np.cos(np.arange(20))
    save("x0.mtx", x0)
    solve("lsmr", *FILES, "--damp", 2, "--x0", "x0.mtx")
    assert_x(ridge(*tall, 2))
    solve("lsmr", *FILES, "--damp", 2, "--x0", "x0.mtx", "--damp-toward-x0")
    assert_x(ridge(*tall, 2, x0))


def test_a_solve_goes_on_from_its_own_output(symmetric):
    assert solve("minres", *FILES)["iterations"] > 0
    first = Path("x.mtx").read_text()
    assert solve("minres", *FILES, "--x0", "x.mtx")["iterations"] == 0
    assert Path("x.mtx").read_text() == first


def test_shift_and_shift_diagonal(symmetric):
    a, b = symmetric
    solve("minres", *FILES, "--shift", "-1.5")
    assert_x(np.linalg.solve(a + 1.5 * np.eye(30), b))
    shift = np.linspace(-1, 1, 30)
    np.savetxt("shift.txt", shift)
    solve("minres", *FILES, "--shift-diagonal", "shift.txt")
    assert_x(np.linalg.solve(a - np.diag(shift), b))


@pytest.mark.parametrize(
    ("method", "flags"),
    [("minres", ["--rtol"]), ("minres", ["--atol"]), ("lsmr", ["--atol", 0, "--btol"])],
)
def test_tolerances(symmetric, method, flags):
    a, b = symmetric
    bound = 1e-3 * (1 if flags == ["--atol"] else norm(b))
    solve(method, *FILES, *flags, "1e-3")
    assert bound / 100 < norm(b - a @ load("x.mtx")[:, 0]) <= bound


def test_conlim(tall):
    assert solve("lsqr", *FILES, "--conlim", 2)["stop"] == "ill_conditioned"


def test_iteration_counts(tall):
    limited = solve("lsmr", *FILES, "--max-iterations", 3)
    assert (limited["stop"], limited["iterations"]) == ("iteration_limit", 3)
    assert solve("lsmr", *FILES)["iterations"] < 40
    assert solve("lsmr", *FILES, "--fixed-iterations", "4e1")["iterations"] == 40


def test_min_length():
    save("A.mtx", np.diag([*range(1, 11), 0.0]))
    save("b.mtx", np.ones(11))
    plain = solve("minres", *FILES)
    assert (plain["stop"], plain["solved"]) == ("least_squares", False)
    assert solve("minres", *FILES, "--min-length")["solved"]
    assert_x([*(1 / np.arange(1, 11)), 0])


@pytest.mark.parametrize("method", ["lsmr", "minres"])
@pytest.mark.parametrize("preconditioner", ["jacobi", "d.txt"])
def test_a_perfect_preconditioner_takes_one_iteration(method, preconditioner):
    diagonal = np.geomspace(1, 100, 12)
    save("A.mtx", scipy.sparse.diags_array(diagonal))
    save("b.mtx", np.ones(12))
    np.savetxt("d.txt", 1 / diagonal)
    assert solve(method, *FILES, "--preconditioner", preconditioner)["iterations"] == 1
    assert_x(1 / diagonal)


def test_an_indefinite_preconditioner_is_not_solved(symmetric):
    np.savetxt("d.txt", -np.ones(30))
    result = solve("minres", *FILES, "--preconditioner", "d.txt")
    assert (result["stop"], result["solved"]) == ("indefinite_preconditioner", False)


def test_single_precision(tall, device):
    assert solve("lsmr", *FILES, "--precision", "single", device=device)["precision"] == "single"
    assert 1e-9 < distance(load("x.mtx"), ridge(*tall, 0)) < 1e-4


@pytest.mark.parametrize(("scale", "word"), [(1e60, "large"), (1e-60, "small")])
def test_values_beyond_single_precision_are_refused(tall, scale, word):
    save("b.mtx", scale * tall[1])
    assert re.search(f"b.mtx: .* too {word}", refusal("lsmr", *FILES, "--precision", "single"))


@pytest.mark.parametrize(("a_factor", "b_factor"), [(1 + 2j, 1), (1, 1j)])
@pytest.mark.parametrize(("precision", "tolerance"), [("double", 1e-6), ("single", 1e-4)])
def test_either_complex_file_makes_the_solve_complex(
    tall, a_factor, b_factor, precision, tolerance
):
    a, b = tall[0] * a_factor, tall[1] * b_factor
    save("A.mtx", scipy.sparse.coo_array(a))
    save("b.mtx", b)
    solve("lsmr", *FILES, "--precision", precision)
    assert_x(ridge(a, b, 0), tolerance)


def test_without_b_the_solution_is_ones(tall, device):
    done = run("lsmr", "A.mtx", "-o", "x.mtx", "--device", device)
    assert done.returncode == 0, done.stderr
    assert "b = A*1" in done.stderr
    assert_x(np.ones(20))


def test_threads_change_no_bit():
    n = 60000
    save("A.mtx", scipy.sparse.diags_array([1.0, 3.0, 1.0], offsets=[-1, 0, 1], shape=(n, n)))
    save("b.mtx", np.sin(np.arange(n)))
    solutions = set()
    for threads in (1, 2, 5):
        assert solve("minres", *FILES, "--threads", threads)["solved"]
        solutions.add(Path("x.mtx").read_text())
    assert len(solutions) == 1


def test_the_numbering_can_be_kept(symmetric):
    solve("minres", *FILES, "--keep-numbering")
    assert_x(np.linalg.solve(*symmetric))


def test_the_symmetry_check_can_be_skipped(symmetric):
    a, b = symmetric
    save("A.mtx", np.tril(a))
    assert re.search("A.mtx: .*triangle", refusal("minres", *FILES))
    save("A.mtx", a + 1e-9 * np.tril(a))
    assert "symmetric" in refusal("minres", *FILES)
    solve("minres", *FILES, "--skip-symmetry-check")
    assert_x(np.linalg.solve(a, b))


def test_auto_takes_the_gpu_if_there_is_one(tall, gpu_absence):
    done = run("lsmr", *FILES)
    assert done.returncode == 0, done.stderr
    assert re.search(r"device +(\w+)", done.stdout)[1] == ("cpu" if gpu_absence else "cuda")


def test_a_missing_gpu_is_an_error(tall):
    assert "device 999 is not available" in refusal("lsmr", *FILES, "--device", "cuda:999")


def test_vendor_kernels_need_a_gpu(tall, device):
    if device == "cpu":
        assert "vendor" in refusal("lsmr", *FILES, "--kernels", "vendor")
    else:
        assert solve("lsmr", *FILES, "--kernels", "vendor", device=device)["solved"]
        assert_x(ridge(*tall, 0))


MISUSES = {
    "": "the method is missing",
    "lsmr": "the matrix file is missing",
    "cg A.mtx": "must be solve, lsmr, lsqr or minres, not 'cg'",
    "lsmr A.mtx b.mtx x.mtx": "name x with -o",
    "lsmr missing.mtx": "missing.mtx: No such file",
    "lsmr .": ".: Is a directory",
    "lsmr A.mtx --tol 1": "there is no flag --tol",
    "lsmr A.mtx --atol": "--atol needs a value",
    "lsmr A.mtx --atol --json": "--atol needs a value",
    "lsmr A.mtx --json=1": "--json takes no value",
    "lsmr A.mtx --atol -1": "not negative",
    "lsmr A.mtx --atol nan": "a finite number",
    "lsmr A.mtx --damp 1e-3x": "a finite number",
    "lsmr A.mtx --damp 0,1": "no comma",
    "lsmr A.mtx --max-iterations 2.5": "a whole number",
    "lsmr A.mtx --device gpu": "auto, cpu, cuda or cuda:N",
    "lsmr A.mtx --device cuda:-1": "auto, cpu, cuda or cuda:N",
    "lsmr A.mtx --precision half": "double or single",
    "lsmr A.mtx --shift 1": "--shift is for minres, not lsmr",
    "minres A.mtx --damp 1": "--damp is for lsmr and lsqr, not minres",
    "lsmr A.mtx --damp 1 --damp-diagonal b.mtx": "not both",
    "lsmr - -": "only one file can be '-'",
    "lsmr A.mtx --json -o -": "only one of",
    "lsmr A.mtx -o h --history h": "the same file",
    "lsmr A.mtx -o missing/x.mtx": "cannot write missing/x.mtx",
    "minres A.mtx": "60 x 20",
    "lsmr b.mtx A.mtx --x0 b.mtx": "b.mtx: this is 60 x 1, but must be 1 x 20",
    "lsmr A.mtx b.mtx --preconditioner b.mtx": "b.mtx: this is 60 x 1, but must be 20 x 1",
}


@pytest.mark.parametrize("line", MISUSES)
def test_misuse_is_refused(tall, folder, line):
    assert MISUSES[line] in refusal(*line.split())
    assert sorted(path.name for path in folder.iterdir()) == ["A.mtx", "b.mtx"]


def test_the_librarys_refusal_leaves_an_older_x(symmetric):
    Path("x.mtx").write_text("older")
    assert "min_length" in refusal("minres", *FILES, "--min-length", "--preconditioner", "jacobi")
    assert Path("x.mtx").read_text() == "older"


def test_version():
    assert re.fullmatch(r"krylith \d+\.\d+\.\d+ \(with(out)? CUDA\)\n", run("--version").stdout)


def test_the_manual_and_the_help_list_the_same_flags():
    in_help = re.findall(r"^  (?:-\w, )?(--[\w-]+)", run("--help").stdout, re.MULTILINE)
    manual = (ROOT / "docs" / "command.md").read_text()
    assert in_help
    assert in_help == re.findall(r"^\| `(?:-\w, )?(--[\w-]+)", manual, re.MULTILINE)
