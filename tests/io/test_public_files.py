"""The Matrix Market files of KRYLITH_DATA: other readers' test cases."""

import re
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse
from programs import DATA, load, public, read_dense, refusal


def path_of(row):
    return DATA / "matrix-market" / row["kind"] / f"{row['name']}.mtx"


def read_with_scipy(path):
    """SciPy reads no vectors and fewer layouts, so it gets a tidied copy with the same numbers."""
    banner, *lines = [line.split() for line in path.read_text().splitlines() if line.strip()]
    lines = [words for words in lines if not words[0].startswith("%")]
    if banner[1] == "vector":
        for words in lines if banner[2] == "coordinate" else lines[:1]:
            words.insert(1, "1")
    lines.insert(0, ["%%MatrixMarket", "matrix", *banner[2:]])
    Path("tidy.mtx").write_text("".join(" ".join(words) + "\n" for words in lines))
    array = load("tidy.mtx")
    return array.toarray() if scipy.sparse.issparse(array) else array


@pytest.mark.parametrize("row", public("matrix-market", kind="valid"))
def test_a_valid_file_has_the_values_that_scipy_reads(row):
    values, expected = read_dense(path_of(row)), read_with_scipy(path_of(row))
    assert values.shape == expected.shape
    np.testing.assert_array_equal(values, expected)


@pytest.mark.parametrize("row", public("matrix-market", kind="invalid"))
def test_an_invalid_file_is_refused_with_its_name_line_and_cause(row):
    path = path_of(row)
    message = refusal("lsmr", path)
    found = re.fullmatch(rf"krylith: {re.escape(str(path))}: line (\d+): (.{{20,}})\n", message)
    assert found, message
    line = path.read_text().splitlines()[int(found[1]) - 1]
    if culprit := re.search(r"found '(.*)'|^(\S+) is ", found[2]):
        assert (culprit[1] or culprit[2]) in line.split()
