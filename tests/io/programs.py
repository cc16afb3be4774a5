"""Runs the built command and the reader's probe, and finds the public test files."""

import csv
import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
import scipy.io
import scipy.sparse

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("KRYLITH_BUILD", ROOT / "build")).resolve()
COMMAND = BUILD / "krylith"
PROBE = BUILD / "tests" / "io" / "probe"
DATA = Path(os.environ["KRYLITH_DATA"]).resolve() if os.environ.get("KRYLITH_DATA") else None


def run(*arguments, program=COMMAND, **options):
    defaults = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, "timeout": 300}
    return subprocess.run([program, *map(str, arguments)], check=False, **defaults | options)


def parse(output):
    """Python's parser takes NaN and Infinity, which are not JSON."""
    return json.loads(output, parse_constant=lambda word: pytest.fail(f"{word} is not JSON"))


def solve(*arguments, device="cpu", **options):
    """The JSON result of a command that must run, whether or not it solves."""
    done = run(*arguments, "--json", "--device", device, **options)
    assert done.returncode in (0, 1), done.stderr
    result = parse(done.stdout)
    assert done.returncode == (0 if result["solved"] else 1)
    assert result["device"].startswith(device)
    return result


def refusal(*arguments, **options):
    """The message of a command that must be refused."""
    done = run("--device", "cpu", *arguments, **options)
    assert done.returncode == 2, done.stderr
    assert not done.stdout
    assert done.stderr.startswith("krylith: ")
    return done.stderr


def save(path, array):
    if not scipy.sparse.issparse(array):
        array = np.reshape(array, (len(array), -1))
    scipy.io.mmwrite(path, array, precision=17, symmetry="general")


def load(path):
    """The file as SciPy reads it: a CSR array or a dense one."""
    array = scipy.io.mmread(path, spmatrix=False)
    return array.tocsr() if scipy.sparse.issparse(array) else array


def read_dense(path, **options):
    """The file as Krylith reads it."""
    done = run("dump", path, program=PROBE, text=False, **options)
    assert done.returncode == 0, done.stderr
    rows, columns, entries, sparse, is_complex = np.frombuffer(done.stdout, np.int64, 5)
    values = np.frombuffer(done.stdout, complex if is_complex else float, entries, offset=40)
    if not sparse:
        return values.reshape((rows, columns), order="F")
    indices = np.frombuffer(done.stdout[40 + values.nbytes :], np.int32).reshape(2, entries)
    return scipy.sparse.coo_array((values, indices), shape=(rows, columns)).toarray()


def public(folder, **wanted):
    """Test parameters: the rows of a public folder's index.csv that have the wanted values."""
    if DATA is None:
        return [pytest.param(None, marks=pytest.mark.skip(reason="KRYLITH_DATA is not set"))]
    with (DATA / folder / "index.csv").open(encoding="utf-8") as index:
        rows = [row for row in csv.DictReader(index) if wanted.items() <= row.items()]
    assert rows
    return [pytest.param(row, id=row["name"]) for row in rows]


def distance(x, expected):
    return np.linalg.norm(np.reshape(x, np.shape(expected)) - expected) / np.linalg.norm(expected)
