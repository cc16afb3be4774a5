"""Makes tensors of what a differentiable solve is given, without losing a gradient."""

from typing import Any

import torch

from . import _arrays, _batches
from ._inputs import Parts
from ._kinds import Array, kind_of


def refuse_list(name: str, value: Any) -> None:
    if isinstance(value, list | tuple) and any(map(torch.is_tensor, value)):
        raise TypeError(f"{name} is a list of tensors, whose gradients would be lost: stack them")


def as_tensor(name: str, value: Any) -> Array:
    refuse_list(name, value)
    if value is None or torch.is_tensor(value):
        return value
    kind = kind_of(value)
    _arrays.dtype_of(name, value)
    return torch.as_tensor(kind.copy(kind.adopt(value)))


def changes(tensor: Array | None) -> int:
    """How often it has been changed in place."""
    return 0 if tensor is None or tensor.is_inference() else int(tensor._version)


def needs_coalescing(A: Any) -> bool:
    """PyTorch gives only a coalesced tensor's values a gradient."""
    return torch.is_tensor(A) and A.is_sparse and A.requires_grad and not A.is_coalesced()


def take_apart(A: Any) -> tuple[Parts, Array | None]:
    """The matrix in tensors, and the tensor that its values are read from in each solve."""
    refuse_list("A", A)
    uncoalesced = needs_coalescing(A)
    with torch.no_grad():
        parts = _batches.take_apart(A.coalesce() if uncoalesced else A)
    if parts.format == "operator":
        return parts, None
    if parts.format not in ("dense", "csr", "csc", "coo"):
        raise TypeError(
            "x cannot be differentiated with a composed matrix, whose parts would get no gradient: "
            "form A from its parts in PyTorch"
        )
    if torch.is_tensor(A):
        return parts._replace(converted=uncoalesced), A
    values = as_tensor("A", parts.values)
    indices = {name: as_tensor("A", array) for name, array in parts.indices.items()}
    return parts._replace(kind=kind_of(values), values=values, indices=indices), values
