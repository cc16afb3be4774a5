"""The structs and constants of krylith.h."""

import ctypes
from ctypes import POINTER, c_char, c_char_p, c_double, c_int, c_int32, c_int64, c_size_t, c_void_p

import numpy as np

ERROR_MEMORY, ERROR_DEVICE, ERROR_CALLBACK = 2, 5, 6
HOST, DEVICE = 0, 1
COLUMN_MAJOR, ROW_MAJOR = 0, 1
FORWARD, ADJOINT = 0, 1
SUM_OF_DOUBLES, MAX_OF_INT64 = 0, 1
LAYOUT_WHOLE, LAYOUT_SPLIT = 1, 2
UNSET = -1

METHODS = {"lsmr": 1, "lsqr": 2, "minres": 3, "auto": 4}
PRECONDITIONERS = {
    "none": 0,
    "jacobi": 1,
    "diagonal": 2,
    "callback": 3,
    "matrix": 4,
    "auto": 5,
    "factor": 6,
    "nystrom": 7,
    "multigrid": 8,
    "saddle": 9,
    "ruiz": 10,
}
TYPES = {np.dtype("f4"): 1, np.dtype("f8"): 2, np.dtype("c8"): 3, np.dtype("c16"): 4}
BACKENDS = {"auto": 0, "cpu": 1, "cuda": 2}
KERNELS = {"fused": 0, "vendor": 1}
FORMATS = {"csr": 1, "csc": 2, "coo": 3, "dense": 4, "operator": 5}
TRIANGLES = {None: 0, "lower": 1, "upper": 2}

RECORD = np.dtype([("residual_norm", "f8"), ("normal_residual_norm", "f8")])


class Error(ctypes.Structure):
    _fields_ = (("text", c_char * 512),)


class Message(ctypes.Structure):
    _fields_ = (("data", c_void_p), ("bytes", c_int64), ("rank", c_int64))


AllReduceFn = ctypes.CFUNCTYPE(c_int, c_void_p, c_void_p, c_int, c_void_p, c_int64, c_int)
_MESSAGES = POINTER(Message), c_int64
ExchangeFn = ctypes.CFUNCTYPE(c_int, c_void_p, c_void_p, c_int, *_MESSAGES, *_MESSAGES)


class Communicator(ctypes.Structure):
    _fields_ = (
        ("size", c_size_t),
        ("rank", c_int32),
        ("ranks", c_int32),
        ("node_rank", c_int32),
        ("node_ranks", c_int32),
        ("all_reduce", AllReduceFn),
        ("exchange", ExchangeFn),
        ("user", c_void_p),
        ("transport", c_int),
    )


class ContextOptions(ctypes.Structure):
    _fields_ = (
        ("size", c_size_t),
        ("backend", c_int),
        ("device", c_int32),
        ("kernels", c_int),
        ("threads", c_int32),
        ("stream", c_void_p),
        ("allocate", c_void_p),
        ("release", c_void_p),
        ("allocator_user", c_void_p),
        ("tuning", c_char_p),
        ("communicator", POINTER(Communicator)),
    )


class ContextInfo(ctypes.Structure):
    _fields_ = (
        ("size", c_size_t),
        ("backend", c_int),
        ("device", c_int32),
        ("bytes", c_int64),
        ("peak_bytes", c_int64),
        ("allocations", c_int64),
        ("name", c_char * 128),
        ("transport", c_char_p),
    )


class Vectors(ctypes.Structure):
    _fields_ = (
        ("size", c_size_t),
        ("data", c_void_p),
        ("rows", c_int64),
        ("columns", c_int64),
        ("ld", c_int64),
        ("order", c_int),
        ("memory", c_int),
    )


ApplyFn = ctypes.CFUNCTYPE(c_int, c_void_p, c_void_p, c_int64, c_void_p, c_int64, c_void_p, c_int64)


class MatrixDesc(ctypes.Structure):
    _fields_ = (
        ("size", c_size_t),
        ("format", c_int),
        ("type", c_int),
        ("rows", c_int64),
        ("columns", c_int64),
        ("entries", c_int64),
        ("offsets", c_void_p),
        ("row_indices", c_void_p),
        ("column_indices", c_void_p),
        ("values", c_void_p),
        ("index_type", c_int),
        ("memory", c_int),
        ("ld", c_int64),
        ("order", c_int),
        ("ownership", c_int),
        ("triangle", c_int),
        ("updatable", c_int32),
        ("apply", ApplyFn),
        ("apply_adjoint", ApplyFn),
        ("user", c_void_p),
        ("index_base", c_int64),
        ("layout", c_int),
        ("own_columns", c_int64),
        ("batch", c_int64),
    )


class Record(ctypes.Structure):
    _fields_ = (("residual_norm", c_double), ("normal_residual_norm", c_double))


class Progress(ctypes.Structure):
    _fields_ = (
        ("size", c_size_t),
        ("iteration", c_int64),
        ("columns", c_int64),
        ("running", c_int64),
        ("records", POINTER(Record)),
        ("x", c_void_p),
    )


ProgressFn = ctypes.CFUNCTYPE(c_int, c_void_p, POINTER(Progress))


class Options(ctypes.Structure):
    _fields_ = (
        ("size", c_size_t),
        ("atol", c_double),
        ("btol", c_double),
        ("rtol", c_double),
        ("conlim", c_double),
        ("max_iterations", c_int64),
        ("fixed_iterations", c_int64),
        ("x0", POINTER(Vectors)),
        ("damp", c_double),
        ("damp_per_column", c_void_p),
        ("damp_diagonal", c_void_p),
        ("shift", c_double),
        ("shift_per_column", c_void_p),
        ("shift_diagonal", c_void_p),
        ("diagonal_memory", c_int),
        ("damp_toward_x0", c_int32),
        ("min_length", c_int32),
        ("preconditioner", c_int),
        ("preconditioner_diagonal", c_void_p),
        ("preconditioner_memory", c_int),
        ("progress_x", c_int32),
        ("preconditioner_apply", ApplyFn),
        ("preconditioner_adjoint", ApplyFn),
        ("preconditioner_user", c_void_p),
        ("progress", ProgressFn),
        ("progress_user", c_void_p),
        ("progress_interval", c_int64),
        ("history", c_void_p),
        ("history_capacity", c_int64),
        ("preconditioner_matrix", c_void_p),
        ("preconditioner_is_inverse", c_int32),
        ("keep_preconditioner", c_int32),
        ("classic_tests", c_int32),
        ("block_size", c_int64),
        ("near_null", POINTER(Vectors)),
        ("damps", c_void_p),
        ("shifts", c_void_p),
        ("radius", c_double),
        ("direction", POINTER(Vectors)),
        ("stop_at_negative_curvature", c_int32),
        ("bounds_memory", c_int),
        ("lower", c_void_p),
        ("upper", c_void_p),
    )


class Result(ctypes.Structure):
    _fields_ = (
        ("size", c_size_t),
        ("stop", c_int),
        ("solved", c_int32),
        ("iterations", c_int64),
        ("restarts", c_int64),
        ("residual_norm", c_double),
        ("damped_residual_norm", c_double),
        ("normal_residual_norm", c_double),
        ("solution_norm", c_double),
        ("matrix_norm", c_double),
        ("condition_estimate", c_double),
        ("setup_seconds", c_double),
        ("solve_seconds", c_double),
        ("kernel_launches", c_int64),
        ("host_waits", c_int64),
        ("backend", c_int),
        ("device", c_int32),
        ("method", c_int),
        ("preconditioner", c_int),
        ("kernels", c_int),
        ("preconditioner_seconds", c_double),
        ("scaled_residual", c_double),
        ("advice", c_void_p),
    )


RESULT = np.dtype(Result)


class SolverOptions(ctypes.Structure):
    _fields_ = (
        ("size", c_size_t),
        ("columns", c_int64),
        ("history_capacity", c_int64),
        ("skip_symmetry_check", c_int32),
        ("lean", c_int32),
        ("keep_numbering", c_int64),
    )
