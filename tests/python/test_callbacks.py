"""What a user's functions may do: raise, return the wrong thing, and solve."""

import numpy as np
import pytest
from systems import assert_close, direct, system

import krylith

H, c = system("minres")


class Mine(BaseException):
    """Not even an Exception, as KeyboardInterrupt is not."""


class FailsOnce:
    def __init__(self, function, call):
        self.function, self.call, self.calls = function, call, 0

    def __call__(self, argument):
        self.calls += 1
        if self.calls == self.call:
            raise Mine("from the callback")
        return self.function(argument)


@pytest.mark.parametrize("call", [1, 4])
@pytest.mark.parametrize("role", ["matvec", "rmatvec", "preconditioner", "progress"])
def test_an_exception_reaches_the_caller(device, role, call):
    functions = {"matvec": H.dot, "rmatvec": H.dot, "preconditioner": np.copy}
    functions["progress"] = lambda _: None
    functions[role] = failing = FailsOnce(functions[role], call)
    operator = krylith.Operator(H.shape, functions.pop("matvec"), functions.pop("rmatvec"))
    solver = krylith.Solver("lsmr", operator, device=device)
    with pytest.raises(Mine, match="from the callback") as caught:
        solver.solve(c, progress_interval=1, **functions)
    assert failing.calls == call
    assert caught.traceback[-1].name == "__call__"
    assert_close(solver.solve(c, progress_interval=1, **functions).x, direct(H, c))


@pytest.mark.parametrize(
    ("matvec", "error", "words"),
    [
        (lambda x: x[1:], ValueError, r"returned shape \(23,\), not \(24,\)"),
        (lambda x: 1.0, ValueError, r"returned shape \(\)"),
        (lambda x: None, TypeError, "matvec must be a dense array"),
        (lambda x: 1j * x, TypeError, "matvec is complex"),
    ],
)
def test_a_wrong_product_is_refused(matvec, error, words):
    with pytest.raises(error, match=words):
        krylith.minres(krylith.Operator(H.shape, matvec), c)


def test_nan_is_a_stop_reason(device):
    operator = krylith.Operator(H.shape, lambda x: x * np.nan)
    assert krylith.minres(operator, c, device=device).stop == "non_finite"


def test_a_function_may_change_and_keep_its_argument(device):
    kept = []

    def matvec(x):
        x[:] = H @ x
        kept.append((x, x.copy()))
        return x

    assert_close(
        krylith.minres(krylith.Operator(H.shape, matvec), c, device=device).x, direct(H, c)
    )
    assert all(np.array_equal(*pair) for pair in kept)


def test_a_callback_may_use_another_solver(device):
    inner = krylith.Solver("minres", H, device=device)
    result = krylith.lsmr(
        H, c, preconditioner=lambda r: inner.solve(r, rtol=1e-13).x, device=device
    )
    assert result.iterations == 1
    assert_close(result.x, direct(H, c))


@pytest.mark.parametrize("misuse", [lambda solver: solver.solve(c), krylith.Solver.close])
def test_a_callback_may_not_use_its_own_solver(misuse):
    solver = krylith.Solver("minres", H)
    with pytest.raises(ValueError, match="inside its own callback"):
        solver.solve(c, progress=lambda _: misuse(solver), progress_interval=1)
    assert solver.solve(c).solved
