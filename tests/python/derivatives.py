"""Problems to differentiate, and finite differences of their direct solutions."""

import dataclasses

import numpy as np
import scipy.sparse
from systems import draw

TALL, SQUARE, WIDE = (9, 6), (6, 6), (6, 9)


@dataclasses.dataclass
class Case:
    """`inputs` has all that x is differentiable in. The loss is Re(weightsᴴ x)."""

    method: str
    shape: tuple
    form: str = "dense"  # or "csr", "csc", "coo" or "operator"
    dtype: type = float
    term: str | None = None  # the keyword of a damp or shift
    columns: int | None = None
    anchored: bool = False
    triangle: str | None = None
    preconditioner: str | None = None
    seed: int = 0

    def __post_init__(self):
        (m, n), seed = self.shape, 10 * self.seed
        wide_type = np.result_type(self.dtype, float)
        A = 0.3 * draw(self.shape, wide_type, seed) + 3 * np.eye(m, n)
        A *= (draw(self.shape, seed=seed + 1) > -0.5) | np.eye(m, n, dtype=bool)
        self.hermitian = self.method == "minres" or self.triangle or "shift" in str(self.term)
        if self.hermitian:
            A = (A + A.conj().T) / 2 - 6 * np.diag(np.arange(n) % 2)
        kept = {"lower": np.tril, "upper": np.triu, None: np.asarray}[self.triangle](A)
        self.stored = A if self.form in ("dense", "operator") else scipy.sparse.coo_array(kept)
        if self.form in ("csr", "csc"):
            self.stored = self.stored.asformat(self.form)

        tail = () if self.columns is None else (self.columns,)
        self.weights = draw((n, *tail), wide_type, seed + 2)
        self.inputs = {"b": draw((m, *tail), wide_type, seed + 3)}
        if self.form != "operator":
            self.inputs["values"] = A if self.form == "dense" else self.stored.data
        if self.anchored:
            self.inputs["x0"] = draw((n, *tail), wide_type, seed + 4)
        if self.term:
            size = {"": (), "diagonal": n, "per_column": self.columns or 1}
            term = np.random.default_rng(seed).uniform(0.5, 1, size[self.term.partition("_")[2]])
            if self.term == "damp_diagonal":
                term[0] = 0  # an intercept
            self.inputs[self.term] = np.asarray(term)

    def __str__(self):
        fields = (getattr(self, field.name) for field in dataclasses.fields(self))
        return "-".join(str(getattr(item, "__name__", item)) for item in fields if item)

    def rounded(self):
        """The inputs in this case's precision."""
        real = np.finfo(self.dtype).dtype
        return {
            name: array.astype(self.dtype if np.iscomplexobj(array) else real)
            for name, array in self.inputs.items()
        }

    def options(self, inputs):
        """The keywords of the solve, with these arrays."""
        options = {name: inputs[name] for name in inputs.keys() - {"b", "values"}}
        return options | {"preconditioner": self.preconditioner, "damp_toward_x0": self.anchored}

    def direct(self, inputs):
        A = inputs.get("values", self.stored)
        if scipy.sparse.issparse(self.stored):
            A = self.stored.copy()
            A.data = inputs["values"]
            A = A.toarray()
        if self.triangle:
            strict = np.tril(A, -1) if self.triangle == "lower" else np.triu(A, 1)
            A = strict + strict.conj().T + np.diag(A.diagonal().real)
        (m, n), x = self.shape, []
        b = inputs["b"].reshape(m, -1)
        x0 = inputs["x0"].reshape(n, -1) if self.anchored else np.zeros((n, b.shape[1]))
        for index in range(b.shape[1]):
            term = inputs.get(self.term, 0)
            term = np.eye(n) * (term[index] if "per_column" in str(self.term) else term)
            r = b[:, index] - A @ x0[:, index]
            if "shift" in str(self.term):
                x.append(np.linalg.solve(A - term, r))
            else:
                x.append(x0[:, index] + np.linalg.pinv(np.vstack([A, term]))[:, :m] @ r)
        return np.transpose(x).reshape(self.weights.shape)

    @property
    def tolerance(self):
        """That of `assert_close`."""
        return 1e-3 if np.finfo(self.dtype).bits == 32 else 1e-6

    def check(self, x, gradients, tolerance=None):
        """Gradients have PyTorch's convention."""
        tolerance = tolerance or self.tolerance
        exact = self.direct(self.inputs)
        assert np.linalg.norm(x - exact) <= tolerance * np.linalg.norm(exact), self
        assert gradients.keys() == self.inputs.keys()
        for name, gradient in gradients.items():
            expected = self.differences(name)
            assert gradient.shape == expected.shape
            # A gradient that vanishes, as in x0 without damping, is measured against the loss's.
            scale = max(np.linalg.norm(expected), 1e-2 * np.linalg.norm(self.weights))
            assert np.linalg.norm(gradient - expected) <= tolerance * scale, f"{self}: in {name}"

    def differences(self, name, step=1e-5):
        """Central differences in each entry, real and imaginary."""
        array = self.inputs[name]
        gradient = np.zeros_like(array)
        for index in np.ndindex(array.shape):
            for unit in (1, 1j) if np.iscomplexobj(array) else (1,):
                change = np.zeros_like(array)
                change[index] = step * unit
                up, down = (self.direct(self.inputs | {name: array + c}) for c in (change, -change))
                gradient[index] += unit * np.vdot(self.weights, up - down).real / (2 * step)
        return gradient


CASES = [
    Case("lsmr", TALL, columns=2),
    Case("lsqr", WIDE, "csr", complex, anchored=True),
    Case("solve", SQUARE, dtype=complex),
    Case("solve", TALL, "csc", complex, "damp", anchored=True),
    Case("lsmr", WIDE, "dense", np.complex64, "damp_per_column", columns=3),
    Case("lsmr", WIDE, "coo", complex, "damp_diagonal", columns=3, anchored=True),
    Case("solve", SQUARE, "dense", complex, "damp_diagonal", columns=2, triangle="upper"),
    Case("minres", SQUARE, "csr", complex, "shift_diagonal", triangle="lower"),
    Case("solve", SQUARE, "dense", np.float32, "shift_per_column", columns=2),
    Case("lsmr", TALL, "operator", complex, "damp_diagonal", columns=2),
    Case("minres", SQUARE, "operator", float, "shift"),
]

REFUSED = [
    ({"fixed_iterations": 3}, "with fixed_iterations: it ends the solve early"),
    ({"radius": 1.0}, "with radius: it ends the solve early"),
    ({"stop_at_negative_curvature": True}, "with stop_at_negative_curvature: it ends the solve"),
    ({"damps": [1, 2]}, "with damps: .* give damp_per_column"),
    ({"shifts": [1, 2]}, "with shifts: .* give shift_per_column"),
    ({"lower": 0}, "with lower: .* without bounds"),
    ({"upper": np.ones(6)}, "with upper: .* without bounds"),
    ({"tolerance": 1e-3}, "unknown option 'tolerance'"),
]


def random_case(seed):
    random = np.random.default_rng(seed)

    def pick(*choices):
        return choices[random.integers(len(choices))]

    method = pick("lsmr", "lsqr", "minres", "solve")
    form = pick("dense", "dense", "csr", "csc", "coo", "operator")
    shifts = method == "minres" or (method == "solve" and pick(True, False, False))
    term = ("shift" if shifts else "damp") + pick("", "_diagonal", "_per_column")
    term = pick(term, term, None)
    m = pick(1, 2, 4)
    n = m if shifts else pick(1, 2, 4, 9)
    stored = form != "operator"
    return Case(
        method,
        (m, n),
        form,
        pick(float, complex, np.float32, np.complex64),
        term,
        columns=pick(None, 1, 3),
        anchored=not shifts and pick(True, False),
        triangle=pick(None, "lower", "upper") if m == n and stored else None,
        preconditioner=pick(None, "factor", "jacobi") if stored and (term or m >= n) else None,
        seed=seed,
    )
