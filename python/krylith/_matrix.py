"""A krylith_matrix, with the Python objects that it borrows."""

import ctypes
import operator
from typing import Any

import numpy as np

from . import _abi, _arrays, _inputs, _operators
from ._call import Call
from ._context import Context
from ._kinds import NUMPY, Array, DType, kind_of
from ._library import choose, lib


class Current:
    """The call in progress, for callbacks. They hold this, not the matrix, which would then
    be in a cycle and wait for the garbage collector."""

    call: Call | None = None

    def __call__(self) -> Call:
        assert self.call is not None
        return self.call


class Matrix:
    def __init__(
        self, context: Context, parts: _inputs.Parts, dtype: DType, name: str = "A"
    ) -> None:
        self.context = context
        self.name = name
        self.handle = ctypes.c_void_p()
        self.shape = self.full_shape = parts.shape  # of this rank's b and x, and of all ranks'
        self.batch = parts.batch
        # A call on it needs no other rank, no callback and no refreshing.
        self.stands_alone = not (context.ranks or parts.composed or parts.format == "operator")
        self._layout = 0
        self.dtype = dtype
        self.current = Current()
        self.adjoint = _abi.ADJOINT  # the operation that gives Aᴴx
        self._updatable = False
        self._order: int | None = None
        self._values_shape: tuple[int, ...] | None = None
        self.operator_kind = NUMPY
        self._callbacks: Any = None
        self._borrowed: list[Array] = []

    def share_out(self, own_columns: Any) -> None:
        """Settles what this rank holds of x. Collective, if the context has ranks."""
        rows, columns = self.shape
        ranks = self.context.ranks
        if not ranks:
            if own_columns is not None:
                raise ValueError("own_columns needs comm")
            return
        ranks.agree()
        self.full_shape = sum(ranks.gather(rows)), columns
        if own_columns is None:
            own_columns = rows if self.full_shape[0] == columns else "all"
        if isinstance(own_columns, str):
            self._layout = choose("own_columns", own_columns, {"all": _abi.LAYOUT_WHOLE})
        else:
            self._layout, self.shape = _abi.LAYOUT_SPLIT, (rows, operator.index(own_columns))

    def create(
        self,
        parts: _inputs.Parts,
        triangle: str | None = None,
        updatable: bool = False,
        copy: bool = False,
        method: str = "auto",
    ) -> None:
        """`method` decides whether an operator's adjoint is needed, taken if there, or left."""
        if updatable and parts.converted:
            raise ValueError("an updatable sparse matrix must be CSR, CSC or COO: use A.tocsr()")
        desc = _abi.MatrixDesc(
            size=ctypes.sizeof(_abi.MatrixDesc),
            format=_abi.FORMATS[parts.format],
            type=_abi.TYPES[self.dtype],
            rows=self.shape[0],
            columns=self.full_shape[1],
            layout=self._layout,
            own_columns=self.shape[1] if self._layout == _abi.LAYOUT_SPLIT else 0,
            triangle=choose("triangle", triangle, _abi.TRIANGLES),
            updatable=bool(updatable),
            batch=self.batch,
        )
        self._updatable = updatable
        call = Call(self.context, parts.kind or NUMPY)
        if parts.format == "operator":
            self._describe_operator(desc, parts, method)
        elif parts.format == "dense":
            self._describe_dense(desc, call, parts.values, copy)
        else:
            self._describe_sparse(desc, call, parts)
        self.run(call, lib.krylith_matrix_create, self.context.handle, desc, self.handle)

    def _describe_operator(self, desc: _abi.MatrixDesc, parts: _inputs.Parts, method: str) -> None:
        forward, adjoint = _operators.products(self.name, parts.values, self.dtype, parts.kind)
        desc.apply = forward.callback(self.current)
        if method == "minres" or (method == "auto" and _operators.lacks_adjoint(adjoint)):
            self.adjoint = _abi.FORWARD
        elif adjoint is None:
            raise ValueError("LSMR and LSQR need the operator's adjoint, but it has no rmatvec")
        else:
            desc.apply_adjoint = adjoint.callback(self.current)
        self._callbacks, self.operator_kind = desc, parts.kind or NUMPY

    def _describe_dense(self, desc: _abi.MatrixDesc, call: Call, values: Array, copy: bool) -> None:
        kind, array = call.array(self.name, values, self.dtype)
        array, desc.order, desc.ld = _arrays.layout(kind, array)
        if desc.updatable:  # new values must have the same leading dimension
            array, desc.ld = _arrays.in_order(kind, array, desc.order), 0
        desc.values, desc.memory, desc.ownership = (
            call.pointer(kind, array),
            kind.memory,
            bool(copy),
        )
        self._order, self._values_shape = desc.order, tuple(array.shape)
        if kind.device == self.context.device and not copy:
            self._borrowed.append(array)

    def _describe_sparse(self, desc: _abi.MatrixDesc, call: Call, parts: _inputs.Parts) -> None:
        kind, values = call.array(self.name, parts.values, self.dtype)
        narrow = all(kind.dtype(array) == np.int32 for array in parts.indices.values())
        for field, array in parts.indices.items():
            indices = kind.packed(kind.cast(array, np.dtype("i4" if narrow else "i8")))
            setattr(desc, field, call.pointer(kind, indices))
        desc.index_type = 0 if narrow else 1
        desc.entries, desc.memory = values.shape[-1], kind.memory
        desc.values = call.pointer(kind, kind.packed(values))
        self._values_shape = tuple(values.shape)

    def run(self, call: Call, function: Any, *arguments: Any) -> None:
        call.follow(self.operator_kind)
        self.current.call = call
        try:
            call.run(function, *arguments)
        finally:
            self.current.call = None

    def update(self, values: Any) -> None:
        call = Call(self.context)
        self.run(call, lib.krylith_matrix_update, self.handle, *self.offer(call, values))
        self.settle()

    def settle(self) -> None:
        """Once the library has taken what was offered."""
        del self._borrowed[:-1]

    def offer(self, call: Call, values: Any) -> tuple[int, int]:
        """The address and the memory of new values."""
        if self._values_shape is None:
            raise ValueError("an operator has no values to update")
        if not self._updatable:
            raise ValueError("update needs a Solver that was made with updatable=True")
        if _inputs.is_sparse(values):
            raise TypeError("update takes the values alone, in their first order: pass A.data")
        kind, array = call.array("values", values, self.dtype)
        if tuple(array.shape) != self._values_shape:
            raise ValueError(f"values has shape {tuple(array.shape)}, not {self._values_shape}")
        order = self._order
        array = kind.packed(array) if order is None else _arrays.in_order(kind, array, order)
        if self._borrowed:  # both arrays stay alive until it is certain which is in use
            self._borrowed.append(array)
        return call.pointer(kind, array), kind.memory

    def refresh(self) -> None:
        """Takes in what the caller may have changed in place."""

    def vectors(self, call: Call, name: str, value: Any) -> tuple[Array, _abi.Vectors]:
        """The caller gives a batch its vectors as rows, and the library takes them as columns."""
        if self.batch:
            _, value = call.array(name, value, self.dtype)
            if value.ndim != 2 or len(value) != self.batch:
                raise ValueError(
                    f"{name} has shape {tuple(value.shape)}, "
                    f"but needs a row for each of the batch's {self.batch} matrices"
                )
        return call.vectors(name, self.turned(value), self.dtype)

    def turned(self, vectors: Array) -> Array:
        """From either of those forms to the other."""
        return vectors.T if self.batch and vectors is not None else vectors

    def apply(self, operation: int, x: Any) -> Array:
        call = Call(self.context, kind_of(x))
        self.refresh()
        x, source = self.vectors(call, "x", x)
        rows = self.shape[0 if operation == _abi.FORWARD else 1]
        y, target = call.output((rows, *x.shape[1:]), source.order, self.dtype)
        self.run(call, lib.krylith_matrix_apply, self.handle, operation, source, target)
        return self.turned(y)

    def check_adjoint(self, like: Any) -> float:
        call = Call(self.context, kind_of(like))
        call.keep(call.kind, like)
        mismatch = ctypes.c_double()
        self.run(call, lib.krylith_matrix_check_adjoint, self.handle, mismatch)
        return mismatch.value

    def destroy(self) -> None:
        lib.krylith_matrix_destroy(self.handle)
        self._callbacks = None
        self._borrowed.clear()
