"""krylith.torch, against finite differences of direct solutions."""

import dataclasses
import functools
import gc
import runpy
import warnings
import weakref
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse
from derivatives import CASES, REFUSED, SQUARE, TALL, WIDE, Case, random_case
from places import TorchPlace
from systems import assert_close, draw, system

torch = pytest.importorskip("torch")

import krylith.torch  # noqa: E402
from krylith import _set_up  # noqa: E402

pytestmark = pytest.mark.filterwarnings("error:a tensor requires grad", "ignore:Sparse")


@pytest.fixture
def tensors(device):
    return TorchPlace(device)


def leaves(tensors, *arrays):
    return [tensors.dense(array).requires_grad_() for array in arrays]


def solver_of(case, tensors, values):
    """The function of b and options that solves this case with these values."""
    stored = case.stored.astype(case.dtype)
    setup = {"device": tensors.device, "triangle": case.triangle}
    if case.form == "dense":
        A = values
    elif case.form == "operator":
        dense = tensors.dense(stored)
        A = krylith.Operator(case.shape, lambda x: dense @ x, lambda y: dense.mH @ y)
    elif case.form != "coo" and values.is_complex():  # PyTorch has no gradient for such a tensor
        method = case.method.replace("solve", "auto")
        solver = krylith.torch.Solver(method, tensors.sparse(stored), updatable=True, **setup)
        solver.update(values)
        return solver.solve
    else:
        places = (
            [np.array(stored.coords)] if case.form == "coo" else [stored.indptr, stored.indices]
        )
        make = getattr(torch, f"sparse_{case.form}_tensor")
        A = make(*map(tensors.dense, places), values, size=case.shape, check_invariants=True)
    return functools.partial(getattr(krylith.torch, case.method), A, **setup)


def differentiate(case, tensors, **options):
    arrays = case.rounded()
    inputs = dict(zip(arrays, leaves(tensors, *arrays.values()), strict=True))
    solve = solver_of(case, tensors, inputs.get("values"))
    x = solve(inputs["b"], **case.options(inputs), **options).x
    x.backward(tensors.dense(case.weights.astype(case.dtype)))
    return tensors.host(x.detach()), {name: tensors.host(t.grad) for name, t in inputs.items()}


@pytest.mark.parametrize("case", CASES, ids=str)
def test_gradients(case, tensors):
    case.check(*differentiate(case, tensors))


def test_gradients_of_random_problems(tensors):
    for case in map(random_case, range(150)):
        case.check(*differentiate(case, tensors))


@pytest.mark.parametrize("method", ["lsmr", "solve"])
@pytest.mark.parametrize("term", ["damp", "damp_diagonal"])
@pytest.mark.parametrize("shape", [TALL, WIDE, (2, 17)], ids=str)
def test_a_small_damp_costs_no_accuracy(method, term, shape, tensors):
    """The plain formulas divide by damp² here."""
    for dtype, size in (float, 1e-6), (np.float32, 1e-3):
        case = Case(method, shape, dtype=dtype, term=term)
        case.inputs[term][...] = size
        _, gradients = differentiate(case, tensors)
        for name in "b", "values":
            assert_close(gradients[name], case.differences(name))


@pytest.mark.parametrize("shape", [WIDE, (2, 17)], ids=str)
def test_a_small_diagonal_damp_does_not_magnify_the_tolerance(shape, tensors):
    for seed in range(8):
        case = Case("lsmr", shape, dtype=np.float32, term="damp_diagonal", seed=seed)
        case.inputs["damp_diagonal"][...] = 1e-3
        _, gradients = differentiate(case, tensors)
        for name in "b", "values":
            expected = case.differences(name)
            assert np.linalg.norm(gradients[name] - expected) <= 1e-5 * np.linalg.norm(expected)


@pytest.mark.parametrize("shape", [(1200, 400), (400, 1200)], ids=str)
def test_solve_gives_the_shortest_x_and_its_gradient_on_a_large_problem(shape, tensors):
    """At this size krylith.solve begins with Jacobi, which would lead to other solutions."""
    A = draw(shape) * np.geomspace(1, 100, shape[1])
    b, g, inverse = draw(shape[0], seed=1), draw(shape[1], seed=2), np.linalg.pinv(A)
    (vector,) = leaves(tensors, b)
    x = krylith.torch.solve(tensors.dense(A), vector, rtol=1e-11).x
    x.backward(tensors.dense(g))
    assert_close(tensors.host(x.detach()), inverse @ b)
    assert_close(tensors.host(vector.grad), inverse.T @ g)


def test_a_batch_of_matrices_with_mixed_types(tensors):
    A, b, damp = leaves(tensors, draw((2, 4, 3)), draw((2, 4), complex, 1), np.array([[1.0], [2]]))

    def solve(A, b, damp):
        return krylith.torch.lsmr(A, b, damp_per_column=damp, atol=1e-14, btol=1e-14)

    result = solve(A, b, damp)
    assert result.solved.tolist() == [True, True]
    for index, own in enumerate(result.columns):
        normal = A[index].T @ A[index] + damp[index] ** 2 * torch.eye(3, device=A.device)
        assert torch.allclose(own.x, torch.linalg.solve(normal + 0j, (A[index].T + 0j) @ b[index]))
    assert torch.autograd.gradcheck(lambda *inputs: solve(*inputs).x, (A, b, damp))


def batch_like(case, count):
    """Problems of one pattern, with their own values, vectors and `_per_column` term."""
    cases = [dataclasses.replace(case, columns=None) for _ in range(count)]
    for index, own in enumerate(cases):
        own.weights = own.weights + index
        for name in own.inputs.keys() - {"damp", "shift", "damp_diagonal", "shift_diagonal"}:
            own.inputs[name] = own.inputs[name] * (1 + index / 4)
    return cases


def check_batch(cases, tensors, solve):
    """`solve` takes the values, b and the options."""
    first, arrays = cases[0], {}
    for name, array in first.rounded().items():
        join = np.concatenate if name.endswith("per_column") else np.stack
        shared = name == first.term and join is np.stack
        arrays[name] = array if shared else join([case.rounded()[name] for case in cases])
    inputs = dict(zip(arrays, leaves(tensors, *arrays.values()), strict=True))
    result = solve(inputs["values"], inputs["b"], **first.options(inputs))
    result.x.backward(tensors.dense(np.stack([c.weights for c in cases]).astype(first.dtype)))

    for case, own in zip(cases, result.columns, strict=True):
        x, exact = tensors.host(own.x.detach()), case.direct(case.inputs)
        assert np.linalg.norm(x - exact) <= first.tolerance * np.linalg.norm(exact)
    for name, tensor in inputs.items():
        each = np.array([case.differences(name) for case in cases])
        expected = each.reshape(tensor.shape) if each.size == tensor.numel() else each.sum(0)
        scale = max(np.linalg.norm(each), 1e-2 * np.linalg.norm(cases[-1].weights))
        error = np.linalg.norm(tensors.host(tensor.grad) - expected)
        assert error <= first.tolerance * scale, f"{first}: in {name}"


def test_gradients_of_random_batches(tensors):
    for case in map(random_case, range(200, 320)):
        if case.form == "operator":
            continue
        setup = {"device": tensors.device, "triangle": case.triangle}
        if case.form == "dense":
            solve = functools.partial(getattr(krylith.torch, case.method), **setup)
            check_batch(batch_like(case, 3), tensors, solve)
        if case.term == "damp_diagonal" or case.preconditioner == "factor":
            continue
        A = [case.stored.astype(case.dtype)] * 3
        method = case.method.replace("solve", "auto")
        with krylith.torch.Solver(method, A, updatable=True, **setup) as solver:

            def solve(values, b, solver=solver, **options):
                solver.update(values)
                return solver.solve(b, **options)

            check_batch(batch_like(case, 3), tensors, solve)


@pytest.mark.parametrize("shuffled", [False, True])
def test_a_batch_in_a_sparse_tensor(shuffled, tensors):
    cases = batch_like(Case("lsqr", TALL, "coo", term="damp_per_column"), 2)
    rows, columns = cases[0].stored.coords
    places = np.array([np.repeat([0, 1], len(rows)), np.tile(rows, 2), np.tile(columns, 2)])
    order = np.argsort(shuffled * draw(2 * len(rows)), kind="stable")

    def solve(values, b, **options):
        entries = tensors.dense(places[:, order]), values.ravel()[order]
        A = torch.sparse_coo_tensor(*entries, (2, *TALL), check_invariants=True)
        return krylith.torch.lsqr(A, b, **options)

    check_batch(cases, tensors, solve)


@pytest.mark.parametrize(("method", "shape", "solves"), [("minres", SQUARE, 2), ("lsmr", TALL, 3)])
def test_a_batch_takes_as_many_calls_as_one_problem(method, shape, solves, tensors, monkeypatch):
    calls, solve = [], krylith.Solver.solve
    monkeypatch.setattr(krylith.Solver, "solve", lambda *a, **k: calls.append(1) or solve(*a, **k))
    check_batch(batch_like(Case(method, shape), 5), tensors, getattr(krylith.torch, method))
    assert len(calls) == solves


def test_one_problem_without_a_gradient_fails_its_batch(tensors):
    A = draw((3, *TALL))
    A[1, :, 0] = A[1, :, 1]
    x = krylith.torch.lsmr(*leaves(tensors, A, draw((3, 9), seed=1))).x
    with pytest.raises(RuntimeError, match="rank-deficient"):
        x[:, 0].sum().backward()


@pytest.mark.parametrize(
    ("b", "options", "message"),
    [
        ((2, 9, 1), {}, r"b has shape \(2, 9, 1\), but this batch needs \(2, 9\)"),
        ((2, 9), {"x0": np.ones(6)}, r"x0 has shape \(6,\), but this batch needs \(2, 6\)"),
        ((2, 9), {"damp": np.ones(6)}, "takes one damp, or damp_per_column"),
        ((2, 9), {"preconditioner": "factor"}, "not offered for a batch"),
    ],
)
def test_refusals_of_a_solver_for_a_batch(b, options, message):
    with pytest.raises(ValueError, match=message):
        krylith.torch.Solver("lsmr", torch.ones(2, *TALL)).solve(torch.ones(b), **options)


def test_a_list_of_matrices_is_refused():
    with pytest.raises(TypeError, match="list of tensors"):
        krylith.torch.lsmr([torch.eye(3).to_sparse().requires_grad_()] * 2, torch.ones(2, 3))


@pytest.mark.parametrize("method", ["lsmr", "solve"])
@pytest.mark.parametrize("term", ["damp", "damp_diagonal"])
@pytest.mark.parametrize("shape", [TALL, WIDE], ids=str)
def test_damping_makes_up_for_rank(method, term, shape, tensors):
    case = Case(method, shape, term=term, columns=2)
    case.inputs["values"][:, -2:] = case.inputs["values"][2:] = 0
    case.inputs["b"][:, 0] = 0
    case.check(*differentiate(case, tensors))


def test_autocast_does_not_reach_the_backward_pass(tensors):
    case = Case("lsmr", TALL, dtype=np.float32)
    with torch.autocast(tensors.device, torch.bfloat16):
        case.check(*differentiate(case, tensors))


def test_a_sparse_leaf_gets_a_sparse_gradient(tensors):
    case = Case("lsmr", TALL, "coo")
    A = tensors.sparse(case.stored).requires_grad_()
    x = krylith.torch.lsmr(A, tensors.dense(case.inputs["b"])).x
    x.backward(tensors.dense(case.weights))
    assert_close(tensors.host(A.grad.coalesce().values()), case.differences("values"))


@pytest.mark.parametrize("form", ["dense", "csr"])
def test_each_x_is_differentiated_at_its_own_values(form, tensors):
    cases = [Case("lsmr", TALL, form, term="damp") for _ in range(2)]
    cases[1].inputs["values"] = 1 + 2 * cases[1].inputs["values"]
    solved = []
    with krylith.torch.Solver("auto", cases[0].stored, updatable=True) as solver:
        for case in cases:
            inputs = dict(zip(case.inputs, leaves(tensors, *case.inputs.values()), strict=True))
            solver.update(inputs["values"])
            solved.append((case, inputs, solver.solve(inputs["b"], damp=inputs["damp"]).x))
        solved[0][2].backward(tensors.dense(cases[0].weights))
        again = solver.solve(inputs["b"], damp=inputs["damp"]).x
        assert_close(tensors.host(again.detach()), case.direct(case.inputs))
    solved[1][2].backward(tensors.dense(cases[1].weights))  # after close
    for case, inputs, x in solved:
        case.check(tensors.host(x.detach()), {k: tensors.host(t.grad) for k, t in inputs.items()})


def test_values_that_change_in_place_are_followed_or_refused(tensors):
    case = Case("lsmr", TALL, "csr")
    values, b = leaves(tensors, case.inputs["values"], case.inputs["b"])
    solver = krylith.torch.Solver("lsmr", case.stored, updatable=True)
    solver.update(values)
    fixed = krylith.torch.Solver("lsmr", A := tensors.dense(case.stored.toarray()))
    x = solver.solve(b).x
    with torch.no_grad():
        values *= 2
        A *= 2
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        x.sum().backward()
    assert_close(tensors.host(solver.solve(b).x.detach()), case.direct(case.inputs) / 2)
    with pytest.raises(ValueError, match="changed in place"):
        fixed.solve(b)


@pytest.mark.parametrize(("method", "solvers"), [("minres", 1), ("lsmr", 2)])
def test_training_sets_up_once_and_frees_it(method, solvers, tensors, monkeypatch):
    made = []

    def make(*arguments, **keywords):
        made.append(weakref.ref(solver := krylith.Solver(*arguments, **keywords)))
        return solver

    monkeypatch.setattr(_set_up, "Solver", make)
    A, b = system(method)
    A = scipy.sparse.csr_array(A)
    solver = krylith.torch.Solver(method, A, updatable=True)
    gc.disable()
    try:
        for step in range(3):
            solver.update(*leaves(tensors, A.data * (1 + step)))
            solver.solve(tensors.dense(b)).x.sum().backward()
        assert len(made) == solvers
        del solver
        assert [reference() for reference in made] == [None] * solvers
    finally:
        gc.enable()


def test_without_full_rank_only_b_has_a_gradient(tensors):
    low = draw((6, 3))
    for method, A, options in [
        ("minres", low @ low.T, {"min_length": True}),
        ("lsmr", low @ draw((3, 6), seed=1), {}),
        ("lsmr", low @ draw((3, 4), seed=1), {}),
        ("lsqr", low @ draw((3, 9), seed=1), {}),
    ]:
        matrix, b = leaves(tensors, A, draw(6, seed=2))
        getattr(krylith.torch, method)(matrix.detach(), b, **options).x.sum().backward()
        assert_close(tensors.host(b.grad), np.linalg.pinv(A, 1e-10).sum(0))
        for x in (
            getattr(krylith.torch, method)(matrix, b, **options).x,
            krylith.torch.solve(matrix.detach(), b).x,
            krylith.torch.solve(matrix.detach(), b, preconditioner="none").x,
        ):
            with pytest.raises(RuntimeError, match="rank-deficient"):
                x.sum().backward()


def test_a_lack_of_rank_that_does_not_show_leaves_the_gradient_at_that_rank(tensors):
    """The gradient of ‖x‖² lies in the range of Aᴴ."""
    left, right = leaves(tensors, draw((6, 2)), draw((2, 4), seed=1))
    b = tensors.dense(draw(6, seed=2))

    def size(left, right):
        return krylith.torch.lsmr(left @ right, b, atol=1e-13, btol=1e-13).x.square().sum()

    assert torch.autograd.gradcheck(size, (left, right))


def test_failures_are_raised(tensors):
    A, b, easy = leaves(tensors, np.diag(np.arange(1.0, 9)), np.ones(8), np.eye(8)[0])
    result = krylith.torch.minres(A, easy, max_iterations=2)
    assert result.solved
    with pytest.raises(RuntimeError, match="backward solve ended as iteration_limit"):
        result.x.sum().backward()
    with pytest.raises(RuntimeError, match="its solve has failed"):
        krylith.torch.minres(A, b, max_iterations=2).x[0].backward()
    with pytest.raises(RuntimeError, match="first derivatives only"):
        torch.autograd.grad(krylith.torch.minres(A, b).x.sum(), b, create_graph=True)


def test_an_absolute_tolerance_does_not_reach_the_backward_solve(tensors):
    case = Case("minres", SQUARE)
    case.weights *= 1e-12
    case.check(*differentiate(case, tensors, atol=1e-9, rtol=0))


@pytest.mark.parametrize(
    ("shape", "options", "message"),
    [
        *((TALL, *refusal) for refusal in REFUSED),
        (TALL, {"shift": 1.0}, "shift has no meaning for lsmr"),
        (TALL, {"damp": 1, "damp_per_column": [1]}, "only one of"),
        (TALL, {"damp": np.ones(5)}, "for each unknown: 6"),
        (TALL, {"damp": 1j}, "must be real"),
        (TALL, {"damp_per_column": [torch.ones(())]}, "list of tensors"),
        (TALL, {"x0": np.ones(5)}, "x0 has shape"),
        (WIDE, {"x0": np.ones(9)}, "set damp_toward_x0"),
        (WIDE, {"preconditioner": "jacobi", "damp": 0}, "only the shortest"),
        ((2, *TALL), {}, "a batch needs"),
        ((0, *TALL), {}, "batch of no matrices"),
    ],
)
def test_refusals(shape, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        krylith.torch.lsmr(torch.ones(shape), torch.ones(shape[-2]), **options)


def test_a_composed_matrix_is_refused():
    with pytest.raises(TypeError, match="composed matrix"):
        krylith.torch.lsmr(krylith.centred(torch.eye(3)), torch.ones(3))


def test_an_operator_with_parameters_is_refused():
    scale = torch.ones(3, requires_grad=True)
    operator = krylith.Operator((3, 3), lambda x: scale * x)
    with pytest.raises(ValueError, match="operator depends on a tensor that requires grad"):
        krylith.torch.minres(operator, torch.ones(3))
    with torch.inference_mode(), warnings.catch_warnings(action="error"):
        assert krylith.torch.minres(operator, torch.ones(3)).x.tolist() == pytest.approx([1] * 3)


def test_the_example_learns_as_plain_pytorch_does():
    example = runpy.run_path(Path(__file__).parents[2] / "examples" / "trained_layer.py")
    ways = "with_krylith", "unrolled", "dense"
    ours, *plain = (example["train"](example[way], 16, 15) for way in ways)
    assert ours[-1] < ours[0] / 5
    for errors in plain:
        assert ours == pytest.approx(errors, rel=1e-2)
