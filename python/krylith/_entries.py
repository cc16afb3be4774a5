"""What the derivative does with the entries of a stored matrix. `xp` is torch or jax.numpy."""

from typing import Any

from ._inputs import Parts
from ._kinds import Array

# A sparse gradient gathers about this many numbers at a time, which bounds its scratch memory.
_GATHERED = 1 << 24
# Beyond this many columns a row, a dense [A; diag(d)] is larger than the same in sparse form.
_WIDEST_DENSE = 8


def _count(xp: Any, length: int, like: Array) -> Array:
    return xp.arange(length, dtype=xp.int32, device=getattr(like, "device", None))


def _coordinates(xp: Any, matrix: Parts) -> tuple[Array, Array]:
    """The row and the column of each value, in row-major order if the matrix is dense."""
    if matrix.format == "dense":
        down, across = (_count(xp, length, matrix.values) for length in matrix.shape)
        grids = xp.meshgrid(down, across, indexing="ij")
        return grids[0].ravel(), grids[1].ravel()
    found, lines = matrix.indices, None
    if "offsets" in found:
        offsets = found["offsets"]
        places = xp.arange(matrix.values.shape[-1], dtype=offsets.dtype, device=offsets.device)
        lines = xp.searchsorted(offsets, places, side="right") - 1
    return found.get("row_indices", lines), found.get("column_indices", lines)


def _half(xp: Any, matrix: Parts, triangle: str, values: Array) -> Array:
    """The values of H, where H + Hᴴ is the matrix that this triangle of `values` stands for."""
    if matrix.format == "dense":
        kept = xp.tril(values) if triangle == "lower" else xp.triu(values)
        return kept - xp.tril(xp.triu(values)) / 2
    rows, columns = _coordinates(xp, matrix)
    return xp.where(rows == columns, values / 2, values)


def gradient(xp: Any, matrix: Parts, triangle: str | None, left: Array, right: Array) -> Array:
    """The gradient in the stored values, where that in the whole matrix is left·rightᴴ.

    The matrices of a batch take the columns of these factors in turn.
    """
    if triangle:  # a value stands for its mirror image too
        left, right = xp.hstack([left, right]), xp.hstack([right, left])
    right = xp.conj(right)
    if matrix.batch:  # which becomes the last axis, and then the first
        left, right = (
            v.reshape(len(v), v.shape[1] // matrix.batch, matrix.batch) for v in (left, right)
        )
    if matrix.format == "dense":
        values = xp.einsum("ik...,jk...->...ij", left, right)
    else:
        rows, columns = _coordinates(xp, matrix)
        width = max(1, _GATHERED // max(1, len(rows) * max(1, matrix.batch)))
        values = sum(
            (left[:, first : first + width][rows] * right[:, first : first + width][columns]).sum(1)
            for first in range(0, max(1, left.shape[1]), width)
        )
        values = xp.moveaxis(values, 0, -1)
    return _half(xp, matrix, triangle, values) if triangle else values


def stacked(xp: Any, matrix: Parts, triangle: str | None, diagonal: Array) -> Parts:
    """[A; diag(diagonal)], with both triangles of A."""
    (m, n), values = matrix.shape, matrix.values
    tall = matrix._replace(shape=(m + n, n))
    if triangle:
        values = _half(xp, matrix, triangle, values)
    if matrix.format == "dense" and n <= _WIDEST_DENSE * m:
        whole = values + xp.conj(values).T if triangle else values
        return tall._replace(values=xp.vstack([whole, xp.diag(diagonal)]))

    rows, columns = _coordinates(xp, matrix)
    unknowns = _count(xp, n, values)
    pieces = [(values.ravel(), rows, columns), (diagonal, m + unknowns, unknowns)]
    if triangle:
        pieces.append((xp.conj(values), columns, rows))
    values, rows, columns = (xp.concatenate(arrays) for arrays in zip(*pieces, strict=True))
    indices = {"row_indices": rows, "column_indices": columns}
    return tall._replace(format="coo", values=values, indices=indices)
