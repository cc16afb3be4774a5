"""Sparse problems from applications, which need a preconditioner. SciPy makes them on the host."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from .randomness import Array

Matrix: TypeAlias = Any
System: TypeAlias = tuple[Matrix, Array]


def _noise(n: int) -> Array:
    return np.random.default_rng(1).standard_normal(n)


def _system(a: Matrix, b: Array | None = None) -> System:
    a = sp.csr_array(a)
    a.sum_duplicates()
    a.eliminate_zeros()
    return a, _noise(a.shape[0]) if b is None else b


def _band(n: int, below: float, on: float, above: float) -> Matrix:
    return sp.diags_array(
        [below, on, above], offsets=[-1, 0, 1], shape=(n, n), format="csr", dtype=float
    )


def _kron(*factors: Matrix) -> Matrix:
    return functools.reduce(lambda a, b: sp.kron(a, b, format="csr"), factors)


def _along(op: Matrix, axis: int, k: int, dims: int) -> Matrix:
    return _kron(*(op if d == axis else sp.eye_array(k) for d in range(dims)))


def _difference(k: int) -> Matrix:
    """From k cells to the k - 1 faces between them."""
    return sp.diags_array([-1.0, 1.0], offsets=[0, 1], shape=(k - 1, k), format="csr")


def _gradient(difference: Matrix, dims: int) -> Matrix:
    return sp.vstack(
        [_along(difference, d, difference.shape[1], dims) for d in range(dims)], format="csr"
    )


def _laplacian(k: int, *weights: float) -> Matrix:
    """By its diagonals, which is several times as quick as by Kronecker products."""
    n = k ** len(weights)
    diagonals, offsets = [np.full(n, 2.0 * sum(weights))], [0]
    for axis, weight in enumerate(reversed(weights)):
        stride = k**axis
        links = np.full(n, -weight, float)
        links.reshape(-1, k, stride)[:, -1] = 0
        diagonals += [links, np.roll(links, stride)]
        offsets += [-stride, stride]
    return sp.dia_array((diagonals, offsets), shape=(n, n)).tocsr()


def _blocks(k: int, dims: int, decades: float) -> Array:
    """For each cell: constant on each of 8^dims blocks, and log-uniform from 1 to 10^decades."""
    values = (
        np.random.default_rng(0).permutation(np.logspace(0, decades, 8**dims)).reshape((8,) * dims)
    )
    return values[np.ix_(*[np.arange(k) * 8 // k] * dims)].ravel()


def _design(*factors: Array) -> Matrix:
    """One indicator column for each level that occurs, factor after factor."""
    columns, n = [], 0
    for levels in factors:
        number = np.cumsum(np.bincount(levels) > 0)
        columns.append(n + number[levels] - 1)
        n += number[-1]
    indices = np.stack(columns, axis=1).ravel().astype(np.int32)
    starts = np.arange(0, indices.size + 1, len(factors), dtype=np.int32)
    return sp.csr_array((np.ones(indices.size), indices, starts), shape=(starts.size - 1, n))


def poisson3d(k: int) -> System:
    """The 7-point Laplacian on k^3 points, zero on the boundary."""
    return _system(_laplacian(k, 1, 1, 1))


def poisson2d(k: int) -> System:
    """The 5-point Laplacian on k^2 points, zero on the boundary."""
    return _system(_laplacian(k, 1, 1))


def anisotropic2d(k: int) -> System:
    """Diffusion on k^2 points, 1000 times as strong along one axis."""
    return _system(_laplacian(k, 1, 1e-3))


def jumps3d(k: int) -> System:
    """Finite volumes on k^3 cells, whose coefficient jumps between blocks, from 1 to 1e6."""
    g = _gradient(_difference(k + 1).T, 3)
    harmonic_mean = 2 / (abs(g) @ (1 / _blocks(k, 3, 6)))
    return _system(g.T.tocsr() @ (sp.diags_array(harmonic_mean) @ g))


def mesh_laplacian(n: int) -> System:
    """n random points in a square, each joined to its 6 nearest. Singular; b is in the range."""
    points = np.random.default_rng(0).random((n, 2))
    tree = KDTree(points, balanced_tree=False)
    nearest = np.empty((n, 6), np.int32)
    order = tree.indices  # queries are faster in the tree's order
    nearest[order] = tree.query(points[order], 7, workers=-1)[1][:, 1:]
    w = sp.csr_array(
        (np.ones(6 * n), nearest.ravel(), np.arange(0, 6 * n + 1, 6, dtype=np.int32)), shape=(n, n)
    )
    w = w + w.T
    part, b = connected_components(w)[1], _noise(n)
    return _system(
        sp.diags_array(w.sum(axis=1)) - w, b - (np.bincount(part, b) / np.bincount(part))[part]
    )


def elasticity(k: int) -> System:
    """Plane strain on k^2 bilinear elements, Poisson's ratio 0.3, one side clamped.

    A node has two unknowns, which come together.
    """
    lam, mu = 1.5, 1.0
    d = _difference(k + 1)
    mean = abs(d) / 2
    stiff, mass, mixed = free = [
        m.tocsr() for m in (d.T @ d, mean.T @ mean + d.T @ d / 12, d.T @ mean)
    ]
    stiff_x, mass_x, mixed_x = (m[1:, 1:] for m in free)
    xx, yy, xy = _kron(stiff_x, mass), _kron(mass_x, stiff), _kron(mixed_x, mixed.T)
    terms = [(xx, [[lam + 2 * mu, 0], [0, mu]]), (yy, [[mu, 0], [0, lam + 2 * mu]])]
    terms += [(xy, [[0, lam], [mu, 0]]), (xy.T, [[0, mu], [lam, 0]])]
    return _system(sum(_kron(nodes, sp.csr_array(moduli)) for nodes, moduli in terms))


def weighted_gradient(k: int) -> System:
    """k^2 heights from noisy slopes, with weights from 0.1 to 1. Constants are the null space."""
    g = _gradient(_difference(k), 2)
    return _system(sp.diags_array(10 ** np.random.default_rng(0).uniform(-1, 0, g.shape[0])) @ g)


def worker_firm(workers: int) -> System:
    """Worker and firm effects over 5 years. Each year 4% of workers move to a nearby firm."""
    rng = np.random.default_rng(0)
    firms = workers // 10
    steps = (rng.random((workers, 5)) < 0.04) * rng.normal(0, 20, (workers, 5))
    place = (rng.uniform(0, firms, (workers, 1)) + steps.cumsum(axis=1)) % firms
    edges = rng.lognormal(0, 0.7, firms).cumsum()
    firm = np.searchsorted(edges * firms / edges[-1], place.ravel())
    return _system(_design(np.repeat(np.arange(workers), 5), firm))


def effects_chain(rows: int) -> System:
    """Three factors, of 5, 25 and 100 rows a level. Levels on a line meet only their neighbours."""
    rng = np.random.default_rng(0)
    place = rng.uniform(0, rows, rows)
    factors = (
        np.clip(place + rng.normal(0, 30, rows), 0, rows - 1).astype(int) // size
        for size in (5, 25, 100)
    )
    return _system(_design(*factors))


def stokes(k: int) -> System:
    """Flow in a closed box, on a staggered grid of k^2 cells. Singular in the constant pressure."""
    across = _band(k, -1, 2, -1) + sp.diags_array(np.isin(np.arange(k), (0, k - 1)) * 1.0)
    along = _band(k - 1, -1, 2, -1)
    viscous = (
        sp.block_diag([sp.kronsum(across, along), sp.kronsum(along, across)], format="csr") * k**2
    )
    g = _gradient(_difference(k), 2) * k
    b = np.concatenate([_noise(g.shape[0]), np.zeros(k * k)])
    return _system(sp.block_array([[viscous, g], [g.T, None]]), b)


def darcy(k: int) -> System:
    """Lowest-order Raviart-Thomas elements on k^2 cells, with permeabilities from 1 to 100."""
    resistance = sp.diags_array(1 / _blocks(k, 2, 2))
    sides = [_along(_difference(k + 1), d, k, 2) for d in range(2)]
    mass = sp.block_diag(
        [abs(d).T @ resistance @ abs(d) / 4 + d.T @ resistance @ d / 12 for d in sides]
    )
    divergence = sp.hstack(sides)
    return _system(sp.block_array([[mass, divergence.T], [divergence, None]]))


class Application(NamedTuple):
    """The targets in iterations are for the `small` size, and those in time for the `large`."""

    build: Callable[[int], System]
    method: str
    definite: bool  # or semidefinite, so that conjugate gradients apply
    small: str
    large: str


APPLICATIONS = {
    "poisson3d": Application(poisson3d, "minres", True, "60", "200"),
    "poisson2d": Application(poisson2d, "minres", True, "400", "3000"),
    "jumps3d": Application(jumps3d, "minres", True, "48", "200"),
    "anisotropic2d": Application(anisotropic2d, "minres", True, "300", "3000"),
    "mesh-laplacian": Application(mesh_laplacian, "minres", True, "100k", "4m"),
    "elasticity": Application(elasticity, "minres", True, "150", "1200"),
    "weighted-gradient": Application(weighted_gradient, "lsmr", False, "300", "2200"),
    "worker-firm": Application(worker_firm, "lsmr", False, "100k", "2m"),
    "effects-chain": Application(effects_chain, "lsmr", False, "200k", "10m"),
    "stokes": Application(stokes, "minres", False, "128", "1600"),
    "darcy": Application(darcy, "minres", False, "128", "1600"),
}
