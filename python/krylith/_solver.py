"""The solver that is set up once and then solves many times."""

import ctypes
import os
import sys
import threading
import weakref
from types import TracebackType
from typing import Any, Literal, NamedTuple, Self, Unpack

import numpy as np
from numpy.typing import DTypeLike

from . import _abi, _arrays, _batches, _context, _inputs, _result
from ._call import Call, callback
from ._composed import matrix_of
from ._kinds import NUMPY, Array, DType, Kind
from ._library import choose, lib
from ._matrix import Matrix
from ._options import SolveOptions
from ._ranks import ranks_of, together
from ._solves import Solves


class Memory(NamedTuple):
    """A solver's memory on its device. The last two also count earlier solvers whose place it
    took: call `release_cache()` before making one that is to be measured."""

    bytes: int
    peak_bytes: int
    allocations: int


def place(device: object, parts: _inputs.Parts, vectors: Kind | None = None) -> str:
    """Settles "auto" and "cuda" from where the arrays are, as far as that does."""
    kinds = [kind for kind in (parts.kind, vectors) if kind is not None]
    if str(device) in ("auto", "cuda"):
        for kind in kinds:
            if kind.device >= 0:
                return _context.device_name(kind.device)
    # A host operator would take every vector off the GPU and back.
    return "cpu" if device == "auto" and parts.calls_back and kinds else str(device)


class _Handles:
    """Owns a solver's native memory, and lets one call at a time use it."""

    def __init__(self, matrix: Matrix) -> None:
        self.matrix = matrix
        self.solver = ctypes.c_void_p()
        self._lock = threading.RLock()
        self._busy = False
        self._open = True
        _all_handles.add(self)

    def use(
        self, function: Any, *arguments: Any, closing: bool = False, collective: bool = True
    ) -> Any:
        with self._lock:
            if self._busy:
                raise ValueError(
                    "a solver cannot be used from inside its own callback, "
                    "or in a process that was forked while it was at work"
                )
            if not (closing or self._open):
                raise ValueError("the solver is closed")
            try:
                self._busy = True
                if self.matrix.context.ranks and collective:
                    with together(self.matrix.context.ranks):
                        return function(*arguments)
                return function(*arguments)
            finally:
                self._busy = False

    def destroy(self) -> None:
        if self._open:
            self._open = False
            lib.krylith_solver_destroy(self.solver)
            self.matrix.destroy()
            _context.give_back(self.matrix.context)

    # Not weakref.finalize, which would keep alive for ever a solver that its operator refers to.
    def __del__(self, exiting: Any = sys.is_finalizing) -> None:
        if not (exiting() or self._busy):
            self.destroy()


def _renew_locks() -> None:
    """In a forked child, the threads that held them are gone."""
    for handles in _all_handles:
        handles._lock = threading.RLock()


_all_handles: weakref.WeakSet[_Handles] = weakref.WeakSet()
os.register_at_fork(after_in_child=_renew_locks)


class Solver:
    """Sets up `method` ("auto", "lsmr", "lsqr" or "minres") for the matrix A.

    "auto" chooses the method and the preconditioner, as `krylith.solve` does.

    Its memory is freed by `close`, at the end of a `with` block, or when it is collected.
    Threads may share a solver, and then take turns; separate solvers run at once.

    Args:
        A: A NumPy, CuPy or PyTorch array, dense or sparse; a SciPy sparse matrix; an operator;
            a composed matrix; or a batch of shape (batch, m, n), whose vectors are rows.
        device: "cpu", "cuda" or "cuda:N". "auto" follows arrays that are on a GPU, keeps a host
            operator on the CPU, and otherwise takes the GPU where one works.
        precision: "single" or "double". By default A's, and double for integers.
        dtype: The scalar type, where it is not A's: `complex` for a real A with complex vectors.
        kernels: "vendor" has cuSPARSE and cuBLAS do the products.
        threads: CPU threads; 0 for OpenMP's default.
        tuning: Forces kernel choices, for profiling. Its keys are no stable interface.
        triangle: A is the "lower" or "upper" triangle of a symmetric or Hermitian matrix.
        skip_symmetry_check: Lets MINRES take a stored matrix without checking its symmetry.
        updatable: Allows `update`.
        copy: Copy a dense A that is already on the solver's device. Otherwise it is used in
            place, and must not change except through `update`.
        lean: Save memory: the vectors that only some options need are allocated by the first
            solve that uses them.
        keep_numbering: On a GPU, a named method renumbers a large scattered mesh, or the rows of
            a large table of factors, for its own use. This saves that set-up.
        comm: An mpi4py communicator or a torch.distributed group. A and b are then this rank's
            consecutive rows, and every call is collective.
        own_columns: With `comm`, how many of the unknowns this rank holds, or "all". By default
            x is split like the rows if the whole of A is square, and otherwise each has all.
    """

    def __init__(
        self,
        method: Literal["auto", "lsmr", "lsqr", "minres"] | str,
        A: Any,
        *,
        device: str = "auto",
        precision: Literal["single", "double"] | None = None,
        dtype: DTypeLike | None = None,
        kernels: Literal["fused", "vendor"] = "fused",
        threads: int = 0,
        tuning: str | None = None,
        triangle: Literal["lower", "upper"] | None = None,
        skip_symmetry_check: bool = False,
        updatable: bool = False,
        copy: bool = False,
        lean: bool = False,
        keep_numbering: bool = False,
        comm: Any = None,
        own_columns: int | Literal["all"] | None = None,
    ) -> None:
        ranks = ranks_of(comm)
        with together(ranks):
            code = choose("method", method, _abi.METHODS)
            parts = _batches.take_apart(A)
            stated = np.dtype(parts.dtype if dtype is None else dtype)
            scalar = _arrays.scalar_type([_arrays.check_numeric("dtype", stated)], precision)
            placed = place(device, parts)
            settings = _context.Settings.parse(placed, kernels, threads, tuning)
            if ranks and parts.composed:
                raise ValueError("composed matrices are not offered across ranks")
            context = (
                _context.Context(settings, ranks, ":" in placed)
                if ranks
                else _context.take(settings)
            )

            self._method = method
            self._matrix = matrix = matrix_of(context, parts, scalar)
            self._handles = handles = _Handles(matrix)
            try:
                matrix.share_out(own_columns)
                matrix.create(parts, triangle, updatable, copy, method)
                options = _abi.SolverOptions(
                    ctypes.sizeof(_abi.SolverOptions),
                    skip_symmetry_check=bool(skip_symmetry_check),
                    lean=bool(lean),
                    keep_numbering=bool(keep_numbering),
                )
                call = Call(context)
                call.follow(parts.kind or NUMPY)
                call.run(lib.krylith_solver_create, matrix.handle, code, options, handles.solver)
            except BaseException:
                handles.destroy()
                raise
        defaults = _abi.Options()
        lib.krylith_options_init(defaults, ctypes.sizeof(_abi.Options), code, _abi.TYPES[scalar])
        # Entering Python ten times a second is what lets it see Ctrl-C.
        defaults.progress = callback(_abi.ProgressFn, matrix.current, lambda *_: False)
        width = "single" if _arrays.real_type(scalar) == np.float32 else "double"
        origin = _result.Origin(method, width, self.device, context.name)
        self._solves = Solves(handles.solver, matrix, defaults, origin)

    @property
    def method(self) -> str:
        """The method's name."""
        return self._method

    @property
    def shape(self) -> tuple[int, int]:
        """A's rows and columns; with `comm`, the lengths of this rank's b and x."""
        return self._matrix.shape

    @property
    def dtype(self) -> DType:
        """The scalar type of the solve. Other vectors are converted to it."""
        return self._matrix.dtype

    @property
    def device(self) -> str:
        """Where it solves: "cpu" or "cuda:N"."""
        return _context.device_name(self._matrix.context.device)

    @property
    def device_name(self) -> str:
        """The GPU's name, or "CPU"."""
        return self._matrix.context.name

    @property
    def transport(self) -> str:
        """How data gets to other ranks: "nccl", "staged", "direct" on the CPU, or "none"."""
        return str(
            self._handles.use(self._matrix.context.info, collective=False).transport.decode()
        )

    @property
    def memory(self) -> Memory:
        """The memory held beyond the caller's arrays."""
        info = self._handles.use(self._matrix.context.info, collective=False)
        return Memory(info.bytes, info.peak_bytes, info.allocations)

    def solve(self, b: Any, **options: Unpack[SolveOptions]) -> _result.Result:
        """Solves for b, or for each column of a 2-D b. None stands for an option's default.

        Args:
            atol, btol: Least squares stops at ‖r‖ ≤ btol ‖b‖ + atol ‖A‖ ‖x‖, or at
                ‖Aᴴr‖ ≤ atol ‖A‖ ‖r‖. Both are 1e-8, or 1e-6 in single precision.
            rtol, atol: MINRES stops at ‖r‖ ≤ max(rtol ‖b‖, atol). 1e-8 (1e-5 in single) and 0.
                "auto" has only rtol, which serves least squares as atol and btol.
            conlim: Least squares stops at this condition estimate; 1e8, and 0 for never.
            max_iterations: By default max(100, 20 min(m, n)).
            fixed_iterations: Run exactly this many, whatever the tests say.
            classic_tests: Obey those textbook tests alone, without the scale-free check.
            x0: A starting point, shaped like x. It does not change the problem.
            damp: Adds ‖damp x‖² to a least-squares problem: a number, or one for each unknown.
            shift: MINRES solves with A - shift I: a number, or one for each unknown.
            damp_diagonal, shift_diagonal: Other names for those that take only the array.
            damp_per_column, shift_per_column: Instead, one number for each column of b.
            damps, shifts: Instead, a path for one b: x gets a column for each of these numbers.
            radius: LSMR and LSQR stop as "on_boundary" where ‖x‖ reaches this.
            lower, upper: Least squares keeps x within these: numbers, or one for each unknown.
            stop_at_negative_curvature: MINRES stops as "negative_curvature" on finding a
                `direction` d with dᴴ(A - shift I)d ≤ 0.
            damp_toward_x0: Penalise x - x0, as SciPy does, rather than x.
            min_length: MINRES gives the pseudo-inverse solution where A is singular.
            preconditioner: "auto", "factor", "nystrom", "multigrid", "saddle", "ruiz", "jacobi"
                or "none". Or M itself, as a diagonal, a matrix, an operator or a function, applied
                as z = M r by MINRES and as x = M y by least squares. A function is its own adjoint.
            inverse_preconditioner: Instead, for least squares, a positive definite M near the
                inverse of AᴴA + damp²: a matrix, an operator or a function.
            keep_preconditioner: Use the one that an earlier solve built, although A, damp or
                shift has changed.
            block_size: For multigrid, the unknowns of a node, which come together.
            near_null: For multigrid, vectors that A nearly annihilates, one a column.
            history: True, or how many iterations to record (True records up to 100,000).
            progress: Called with a `Progress`; a true return value stops the solve.
            progress_interval: Iterations between those calls; by default, ten calls a second.
            progress_x: Bring x up to date for each of them.
        """
        result: _result.Result = self._handles.use(self._solves.run, b, options)
        return result

    def queue(self, b: Any, *, values: Any = None, **options: Unpack[SolveOptions]) -> Array:
        """Queues a solve by a named method on the current stream, and returns its x at once. Later
        work on that stream sees x complete, and `result` tells how the solve ended.

        It can be captured in a CUDA graph if the problem is small or has `fixed_iterations`. A
        solve that needs the host, as the manual lists, is complete when this returns.

        Args:
            values: New values for an `updatable` A, as in `update`, on the solver's device.
            options: Those of `solve`.
        """
        return self._handles.use(self._solves.queue, b, values, options)

    def result(self) -> _result.Result:
        """Waits for the current stream, and gives the result of the solve that was queued last, or
        of its latest replay."""
        result: _result.Result = self._handles.use(self._solves.result)
        return result

    def update(self, values: Any) -> None:
        """Gives an `updatable` A new values: a dense array of its shape, or for a sparse A the
        stored entries, in the order that `A.data` had when the solver was made. In a composed
        matrix they go to the innermost A."""
        self._handles.use(self._matrix.update, values)

    def matvec(self, x: Any) -> Array:
        """A x, for a vector or for each column of a 2-D x."""
        return self._handles.use(self._matrix.apply, _abi.FORWARD, x)

    def rmatvec(self, x: Any) -> Array:
        """Aᴴ x, for a vector or for each column of a 2-D x."""
        return self._handles.use(self._matrix.apply, self._matrix.adjoint, x)

    def check_adjoint(self, like: Any = None) -> float:
        """Raises ValueError unless an operator's two products are adjoint (for MINRES: unless it
        is its own adjoint), and returns their relative mismatch.

        Args:
            like: An array of the kind that the operator takes, if that is not NumPy's.
        """
        return float(self._handles.use(self._matrix.check_adjoint, like))

    def close(self) -> None:
        """Frees the solver's memory. Closing twice is fine."""
        self._handles.use(self._handles.destroy, closing=True, collective=False)

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        self.close()

    def __reduce__(self) -> Any:
        raise TypeError("a Solver holds native memory, and cannot be copied or pickled")

    def __repr__(self) -> str:
        rows, columns = self.shape
        return f"<krylith.Solver {self.method}, {rows} x {columns} {self.dtype} on {self.device}>"
