"""SciPy's own tests of lsmr, lsqr and minres, from the installed SciPy, run on krylith.scipy."""

from unittest import mock

import numpy as np
import pytest
from systems import METHODS

import krylith

np.random.seed(0)  # test_lsqr draws its problem on import
MODULES = {
    method: pytest.importorskip(f"scipy.sparse.linalg._isolve.tests.test_{method}")
    for method in METHODS
}

for method, module in MODULES.items():
    found = {name: item for name, item in vars(module).items() if name.lower().startswith("test")}
    assert found, f"{module.__name__} has no tests"
    globals().update({f"{name}_of_{method}": item for name, item in found.items()})


@pytest.fixture(autouse=True)
def _swap_the_functions(monkeypatch):
    ours = {method: mock.Mock(wraps=getattr(krylith.scipy, method)) for method in METHODS}
    for method, module in MODULES.items():
        monkeypatch.setattr(module, method, ours[method])
    yield
    assert any(function.called for function in ours.values()), "the test never reached Krylith"
