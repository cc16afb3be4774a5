"""Each test of the command works in an empty folder."""

import numpy as np
import pytest
import scipy.sparse
from programs import run, save


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture(scope="session")
def gpu_absence():
    """Why there is no GPU, or None. A GPU that is there but fails must fail the tests."""
    matrix = "%%MatrixMarket matrix array real general\n1 1\n2\n"
    done = run("lsmr", "-", "--device", "cuda", input=matrix)
    return done.stderr.strip() if done.returncode == 2 and "not available" in done.stderr else None


@pytest.fixture(params=["cpu", "cuda"])
def device(request, gpu_absence):
    if request.param == "cuda" and gpu_absence:
        pytest.skip(gpu_absence)
    return request.param


@pytest.fixture
def tall():
    """A sparse least-squares problem, also saved as A.mtx and b.mtx."""
    random = np.random.default_rng(1)
    a = random.standard_normal((60, 20)) * (random.random((60, 20)) < 0.3) + 2 * np.eye(60, 20)
    b = random.standard_normal(60)
    save("A.mtx", scipy.sparse.coo_array(a))
    save("b.mtx", b)
    return a, b


@pytest.fixture
def symmetric():
    """A dense indefinite system, also saved as A.mtx and b.mtx."""
    random = np.random.default_rng(2)
    noise = 0.1 * random.standard_normal((30, 30))
    a = noise + noise.T + np.diag(np.linspace(4, 9, 30) * (-1) ** np.arange(30))
    b = random.standard_normal(30)
    save("A.mtx", a)
    save("b.mtx", b)
    return a, b
