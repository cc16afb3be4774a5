"""krylith.jax, against finite differences of direct solutions."""

import ctypes
import subprocess
import weakref

import numpy as np
import pytest
from derivatives import CASES, REFUSED, SQUARE, TALL, WIDE, Case, random_case
from systems import assert_close, direct, draw

jax = pytest.importorskip("jax")

import jax.numpy as jnp  # noqa: E402
from jax.experimental import sparse  # noqa: E402

import krylith.jax  # noqa: E402
from krylith import _set_up, _xla  # noqa: E402

jax.config.update("jax_enable_x64", True)
# JAX has raised either for a failure in a running program.
FAILURE = (jax.errors.JaxRuntimeError, ValueError)
STORED = [case for case in (*CASES, *map(random_case, range(6))) if case.form != "operator"]


@pytest.fixture
def on_device(device):
    try:
        chosen = jax.devices(device)[0]
    except RuntimeError:
        pytest.skip("this JAX has no CUDA")
    with jax.default_device(chosen):
        yield chosen


@pytest.fixture
def made(monkeypatch):
    """Weak references to the library's solvers."""
    references = []

    def make(*arguments, **keywords):
        references.append(weakref.ref(solver := krylith.Solver(*arguments, **keywords)))
        return solver

    monkeypatch.setattr(_set_up, "Solver", make)
    return references


def matrix_of(case, values):
    A = case.stored
    if case.form == "csr":
        return sparse.BCSR((values, A.indices, A.indptr), shape=case.shape)
    if case.form == "dense":
        return values
    return sparse.BCOO((values, np.transpose(A.tocoo().coords)), shape=case.shape)


def loss_of(case, solve=None):
    def loss(inputs):
        if solve:
            x = solve(inputs).x
        else:
            A, method = matrix_of(case, inputs["values"]), getattr(krylith.jax, case.method)
            x = method(A, inputs["b"], triangle=case.triangle, **case.options(inputs)).x
        return jnp.vdot(case.weights, x).real, x

    return jax.grad(loss, has_aux=True)


def check(case, gradients, x):
    case.check(np.asarray(x), {name: np.conj(np.asarray(g)) for name, g in gradients.items()})


@pytest.mark.parametrize("case", STORED, ids=str)
def test_gradients(case, on_device):
    gradients, x = jax.jit(loss_of(case))(case.rounded())
    assert x.dtype == case.dtype and x.devices() == {on_device}
    check(case, gradients, x)


@pytest.mark.parametrize(("name", "solvers"), [("b", 2), ("damp", 2), ("values", None)])
def test_vmap_of_grad(name, solvers, on_device, made):
    """A batch of b or of damp is one solve, with its one set-up and that of the transpose."""
    cases = [Case("lsmr", TALL, "coo", term="damp", columns=2) for _ in range(3)]
    for index, case in enumerate(cases):
        case.inputs[name] = case.inputs[name] * (1 + index) + index / 8
    batch = np.stack([case.inputs[name] for case in cases])
    step = jax.jit(jax.vmap(lambda own: loss_of(case)(case.inputs | {name: own})))
    gradients, x = jax.device_get(step(batch))
    for index, case in enumerate(cases):
        check(case, {key: g[index] for key, g in gradients.items()}, x[index])
    assert solvers in (None, len(made))


def test_grad_of_vmap_over_matrices(on_device):
    cases = [Case("solve", TALL, dtype=complex, term="damp", seed=seed) for seed in range(2)]

    def loss(inputs, weights):
        x = krylith.jax.solve(inputs["values"], inputs["b"], damp=inputs["damp"]).x
        return jnp.vdot(weights, x).real, x

    def total(*batch):
        losses, x = jax.vmap(loss)(*batch)
        return losses.sum(), x

    batch = jax.tree.map(lambda *own: np.stack(own), *((c.inputs, c.weights) for c in cases))
    gradients, x = jax.device_get(jax.jit(jax.grad(total, has_aux=True))(*batch))
    for index, case in enumerate(cases):
        check(case, {name: g[index] for name, g in gradients.items()}, x[index])


def test_jacobian_of_nested_vmap_is_the_pseudo_inverse(on_device):
    A, b = draw((2, 5, 2)) @ draw((2, 2, 3), seed=1), draw((4, 5), seed=2)  # of rank 2

    def solve(A, b):
        return krylith.jax.lsqr(A, b).x

    nested = jax.vmap(jax.vmap(solve, (0, None)), (None, 0))
    jacobian = jax.jit(jax.jacrev(lambda A, b: nested(A, b).sum(0), 1))(A, b)
    assert_close(np.asarray(jacobian), np.stack([np.linalg.pinv(A, 1e-10)] * 4, 2))


def test_a_solver_keeps_its_set_up_and_each_x_its_own_values(on_device, made):
    case = Case("solve", WIDE, "csr", term="damp")
    solver = krylith.jax.Solver("auto", case.stored)

    def solve(inputs, solver=solver):
        result = solver.with_values(inputs["values"]).solve(inputs["b"], damp=inputs["damp"])
        # This comes between that solve and its backward pass, and adds nothing to x.
        between = solver.solve(jax.lax.stop_gradient(result.x[:6]))
        return result._replace(x=result.x + 0 * between.x)

    step = jax.jit(loss_of(case, solve))
    for scale in 2, 3:
        case.inputs["values"] = scale * case.inputs["values"] + 0.1
        check(case, *step(case.inputs))
    assert len(made) == 2
    krylith.release_cache()
    assert [reference() for reference in made] == [None, None]
    check(case, *step(case.inputs))


@pytest.mark.filterwarnings("error")
def test_a_result_without_jit_in_single_precision_from_a_padded_matrix(on_device):
    A, b = np.triu(draw((6, 4))) + np.eye(6, 4) * 3, draw((6, 2), seed=1)
    with jax.enable_x64(False):
        places = np.vstack([np.argwhere(A), [[6, 4]]])
        padded = sparse.BCOO((jnp.asarray(np.append(A[A != 0], 7)), places), shape=A.shape)
        result = krylith.jax.lsmr(padded, b)
        assert krylith.jax.lsmr(A, b).x.dtype == np.float32
    assert result.x.dtype == np.float32
    assert_close(np.asarray(result.x), direct(A, b))
    assert_close(np.asarray(result.residual_norm), np.linalg.norm(b - A @ direct(A, b), axis=0))
    assert result.stop.tolist() == ["least_squares"] * 2 and np.all(result.solved)


def test_failures_are_raised(on_device):
    def gradient(A, b, **options):
        def loss(A):
            return krylith.jax.lsmr(A, b, max_iterations=2, **options).x.sum()

        return jax.block_until_ready(jax.jit(jax.grad(loss))(A))

    A = np.diag(np.arange(1.0, 9))
    with pytest.raises(FAILURE, match="backward solve ended as iteration_limit"):
        gradient(A, np.eye(8)[0])
    with pytest.raises(FAILURE, match="its solve has failed"):
        gradient(A, np.ones(8))
    with pytest.raises(FAILURE, match="rank-deficient"):
        gradient(np.diag(np.eye(8)[0]), np.ones(8))
    with pytest.raises(FAILURE, match="atol"):
        gradient(A, np.ones(8), atol=-1)


@pytest.mark.parametrize(
    ("A", "options", "message"),
    [
        *((np.eye(6), *refusal) for refusal in REFUSED),
        (krylith.Operator(SQUARE, np.negative), {}, "no operator"),
        (np.eye(6), {"history": True}, "cannot be watched"),
        (np.eye(6), {"preconditioner": np.ones(6)}, "a plain number or a name"),
        (np.eye(6), {"device": "cpu"}, "follow the arrays"),
        (np.eye(6), {"damp": 1j}, "must be real"),
        (np.eye(5), {}, "b has shape"),
        (np.ones((2, *SQUARE)), {}, "use vmap"),
    ],
)
def test_refusals(A, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        krylith.jax.lsmr(A, np.ones(6), **options)


def test_a_gradient_of_a_norm_is_refused():
    with pytest.raises(ValueError, match="norms have no gradient"):
        jax.jit(jax.grad(lambda b: krylith.jax.lsmr(np.ones((2, 1)), b).residual_norm))(np.ones(2))


def test_structs_and_constants_match_the_header():
    structs = {"Api_Version": _xla.Version, "Base": _xla.Extension}
    structs |= {"Metadata_Extension": _xla.MetadataExtension, "Buffer": _xla.RawBuffer}
    structs |= {"Error_Create_Args": _xla.ErrorArgs, "Stream_Get_Args": _xla.StreamArgs}
    structs |= {"ByteSpan": _xla.Text}
    for name in "Metadata", "Api", "Args", "Rets", "Attrs", "CallFrame":
        structs[name] = getattr(_xla, name)
    claims = [
        f"offsetof(XLA_FFI_{name}, {field}) == {getattr(struct, field).offset} && "
        f"sizeof(((XLA_FFI_{name} *)0)->{field}) == {ctypes.sizeof(kind)}"
        for name, struct in structs.items()
        for field, kind in struct._fields_
        if field != "unused"
    ]
    names = {"bool": "PRED", "int": "S", "float": "F", "complex": "C"}
    for code, name in _xla.TYPES.items():
        stem = name.rstrip("0123456789")
        claims.append(f"XLA_FFI_DataType_{name.replace(stem, names[stem])} == {code}")
    claims.append(f"XLA_FFI_Extension_Metadata == {_xla.METADATA_EXTENSION}")
    claims.append(f"XLA_FFI_Error_Code_UNKNOWN == {_xla.UNKNOWN_ERROR}")
    # That struct's own name differs between versions of JAX.
    base = "typedef __typeof__(((XLA_FFI_Metadata_Extension *)0)->extension_base) XLA_FFI_Base;"
    lines = ["#include <xla/ffi/api/c_api.h>", base]
    lines += (f'_Static_assert({claim}, "{claim}");' for claim in claims)
    command = ["cc", "-std=c11", "-fsyntax-only", f"-I{jax.ffi.include_dir()}", "-xc", "-"]
    done = subprocess.run(command, input="\n".join(lines), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
