/* Krylith: LSMR, LSQR and MINRES on NVIDIA GPUs and on the CPU.
 *
 * Conventions
 * - A struct that has a `size` field begins with it: set it to sizeof the struct. Such structs grow
 *   only at the end, so a program built against an older header keeps working.
 * - Except in krylith_options, zero is the default of every field that has one.
 * - Every call that does work returns a status, and returns with that work complete. The cause of a
 *   failure is in krylith_context_error(), or in the krylith_error of a call that takes one.
 * - No pointer is kept after a call returns, except a borrowed dense matrix, callbacks and their
 *   `user` pointers. A solver also holds on to its latest preconditioner_matrix, and a composed
 *   matrix to its parts.
 * - A context and the handles made from it serve one thread at a time. Separate contexts are
 *   independent. Handles may be destroyed in any order, and destroying NULL is fine.
 */
#ifndef KRYLITH_H
#define KRYLITH_H

#include <stddef.h>
#include <stdint.h>

#define KRYLITH_VERSION_MAJOR 0
#define KRYLITH_VERSION_MINOR 2
#define KRYLITH_VERSION_PATCH 0

#if defined(__GNUC__)
#define KRYLITH_API __attribute__((visibility("default")))
#else
#define KRYLITH_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Status, types and names ---- */

typedef enum krylith_status {
    KRYLITH_OK = 0,
    KRYLITH_ERROR_ARGUMENT = 1,  /* bad input, or a combination without meaning */
    KRYLITH_ERROR_MEMORY = 2,    /* out of host or device memory */
    KRYLITH_ERROR_LIMIT = 3,     /* a size beyond the library's limits */
    KRYLITH_ERROR_NO_DEVICE = 4, /* no such GPU, no driver, or a build without CUDA */
    KRYLITH_ERROR_DEVICE = 5,    /* CUDA or one of its libraries failed */
    KRYLITH_ERROR_CALLBACK = 6,  /* an operator or preconditioner callback returned non-zero */
    KRYLITH_ERROR_FILE = 7       /* a file cannot be read or written, or holds something else */
} krylith_status;

/* Why a solve ended. This is a result, never an error. */
typedef enum krylith_stop {
    KRYLITH_STOP_CONVERGED = 1,       /* the true residual meets the tolerance */
    KRYLITH_STOP_LEAST_SQUARES = 2,   /* x minimises the residual */
    KRYLITH_STOP_ILL_CONDITIONED = 3, /* the condition estimate reached conlim */
    KRYLITH_STOP_STAGNATED = 4,       /* rounding keeps the true residual above the tolerance */
    KRYLITH_STOP_ITERATION_LIMIT = 5,
    KRYLITH_STOP_NON_FINITE = 6, /* NaN or Inf in A, b, x0 or a callback's output; or x overflows */
    KRYLITH_STOP_INDEFINITE_PRECONDITIONER = 7,
    KRYLITH_STOP_INTERRUPTED = 8,        /* the progress callback asked to stop */
    KRYLITH_STOP_ON_BOUNDARY = 9,        /* |x| has reached the radius */
    KRYLITH_STOP_NEGATIVE_CURVATURE = 10 /* A - shift I is not positive along the direction */
} krylith_stop;

typedef enum krylith_method {
    KRYLITH_LSMR = 1,   /* min |Ax - b|^2 + |damp x|^2 */
    KRYLITH_LSQR = 2,   /* the same problem */
    KRYLITH_MINRES = 3, /* (A - shift I) x = b, for symmetric or Hermitian A */
    KRYLITH_AUTO = 4 /* either problem: chooses the method and the preconditioner, and obeys rtol */
} krylith_method;

/* Complex numbers are interleaved: real part, imaginary part. "Real of the type" below means float
 * for the two single-precision types and double for the other two. */
typedef enum krylith_type {
    KRYLITH_FLOAT = 1,
    KRYLITH_DOUBLE = 2,
    KRYLITH_COMPLEX_FLOAT = 3,
    KRYLITH_COMPLEX_DOUBLE = 4
} krylith_type;

/* Where a pointer points. Device memory needs a CUDA context on that device. */
typedef enum krylith_memory { KRYLITH_HOST = 0, KRYLITH_DEVICE = 1 } krylith_memory;

typedef enum krylith_order { KRYLITH_COLUMN_MAJOR = 0, KRYLITH_ROW_MAJOR = 1 } krylith_order;

/* The cause of a failure, for the calls that may have no context to keep it. */
typedef struct krylith_error {
    char text[512];
} krylith_error;

KRYLITH_API const char *krylith_version(void);
/* 1 if this build has the CUDA back end, whether or not there is a GPU. */
KRYLITH_API int krylith_has_cuda(void);
KRYLITH_API const char *krylith_status_name(krylith_status status);
/* "converged", "least_squares", ... */
KRYLITH_API const char *krylith_stop_name(krylith_stop stop);
/* "lsmr", "lsqr", "minres" or "auto"; NULL for a value that names no method. */
KRYLITH_API const char *krylith_method_name(krylith_method method);

/* ---- Context ---- */

typedef struct krylith_context krylith_context;

typedef enum krylith_backend {
    KRYLITH_BACKEND_AUTO = 0, /* the GPU where one works, otherwise the CPU */
    KRYLITH_BACKEND_CPU = 1,
    KRYLITH_BACKEND_CUDA = 2
} krylith_backend;

typedef enum krylith_kernels {
    KRYLITH_KERNELS_FUSED = 0,
    KRYLITH_KERNELS_VENDOR = 1 /* cuSPARSE and cuBLAS do the products; needs a GPU */
} krylith_kernels;

/* Returns memory aligned to 16 bytes (256 on the device), or NULL. Device memory must be usable in
 * the order of `stream`; it is released only when no work on it is pending. */
typedef void *(*krylith_allocate_fn)(void *user, size_t bytes, krylith_memory memory, void *stream);
typedef void (*krylith_release_fn)(void *user, void *pointer, size_t bytes, krylith_memory memory,
                                   void *stream);

/* A communicator joins the contexts of several ranks, which then solve one problem together.
 * krylith_mpi.h makes one from an MPI_Comm. With one, every call that does work on the context is
 * collective, and an error on one rank is returned on all. Destroying is not collective. */

typedef enum krylith_combine {
    KRYLITH_SUM_OF_DOUBLES = 0, /* every rank must get the same bits */
    KRYLITH_MAX_OF_INT64 = 1
} krylith_combine;

typedef struct krylith_message {
    void *data;
    int64_t bytes;
    int64_t rank; /* the other one */
} krylith_message;

/* How a GPU's data gets to other ranks. */
typedef enum krylith_transport {
    KRYLITH_TRANSPORT_AUTO = 0,   /* by NCCL if that starts on every rank, and otherwise staged */
    KRYLITH_TRANSPORT_STAGED = 1, /* through host memory */
    KRYLITH_TRANSPORT_DIRECT = 2  /* the callbacks take device memory too */
} krylith_transport;

/* The callbacks return 0 for success. In host memory they finish their work before they return. In
 * device memory they order it on `stream`. */
typedef struct krylith_communicator {
    size_t size;
    int32_t rank, ranks;
    /* Among the ranks on this machine, or 0 and 0. A rank takes the GPU that lies node_rank after
     * `device`, and by default its share of the CPU's cores. */
    int32_t node_rank, node_ranks;
    /* Replaces `count` values by their combination over all ranks. */
    int (*all_reduce)(void *user, void *stream, krylith_memory memory, void *values, int64_t count,
                      krylith_combine combine);
    /* Sends and receives all at once. Each list has at most one message for a rank, and none that
     * is empty or for this rank. */
    int (*exchange)(void *user, void *stream, krylith_memory memory, const krylith_message *sends,
                    int64_t send_count, const krylith_message *receives, int64_t receive_count);
    void *user;
    krylith_transport transport;
} krylith_communicator;

typedef struct krylith_context_options {
    size_t size;
    krylith_backend backend;
    int32_t device; /* the CUDA device's number */
    krylith_kernels kernels;
    int32_t threads;              /* CPU threads; 0 for OpenMP's default */
    void *stream;                 /* a cudaStream_t; NULL for the default stream */
    krylith_allocate_fn allocate; /* both or neither */
    krylith_release_fn release;
    void *allocator_user;
    /* "key=value,..." forces kernel choices, for tests and profiling. NULL reads the environment's
     * KRYLITH_TUNING. The keys follow the kernels, and are no stable interface. */
    const char *tuning;
    const krylith_communicator *communicator; /* copied; NULL for a context on its own */
} krylith_context_options;

typedef struct krylith_context_info {
    size_t size;
    krylith_backend backend; /* CPU or CUDA, never AUTO */
    int32_t device;          /* -1 on the CPU */
    int64_t bytes;           /* held now in the back end's memory: the GPU's, or the host's */
    int64_t peak_bytes;      /* the most held at once */
    int64_t allocations;     /* made so far, host and device */
    char name[128];          /* the GPU's name, or "CPU" */
    const char *transport;   /* of data between ranks: "none", "direct", "staged" or "nccl" */
} krylith_context_info;

/* `options` and `error` may be NULL. On failure *context is NULL. */
KRYLITH_API krylith_status krylith_context_create(const krylith_context_options *options,
                                                  krylith_context **context, krylith_error *error);
KRYLITH_API krylith_status krylith_context_destroy(krylith_context *context);
/* Later calls work on this stream. A CPU context only hands it to callbacks. */
KRYLITH_API krylith_status krylith_context_set_stream(krylith_context *context, void *stream);
KRYLITH_API krylith_status krylith_context_get_info(krylith_context *context,
                                                    krylith_context_info *info);
/* The cause of the last failure on this context or its handles, valid until the next call. */
KRYLITH_API const char *krylith_context_error(const krylith_context *context);

/* ---- Vectors ---- */

/* One vector, or several as the columns of a block, of the matrix's scalar type. */
typedef struct krylith_vectors {
    size_t size;
    void *data; /* only read where the vectors are input */
    int64_t rows;
    int64_t columns;
    int64_t ld; /* scalars from one column (or row, if row-major) to the next; 0 if packed */
    krylith_order order;
    krylith_memory memory;
} krylith_vectors;

/* Describes one contiguous vector. */
static inline krylith_vectors krylith_vector(const void *data, int64_t rows, krylith_memory memory)
{
    krylith_vectors vector = {sizeof vector,        (void *)data, rows, 1, 0,
                              KRYLITH_COLUMN_MAJOR, memory};
    return vector;
}

/* Overwrites y with a linear operator applied to x. Both are column-major blocks in the context's
 * memory, and the work belongs on `stream`. Returns 0, or non-zero to end the call with
 * KRYLITH_ERROR_CALLBACK. It may use other contexts, but not the one that calls it. */
typedef int (*krylith_apply_fn)(void *user, void *stream, int64_t columns, const void *x,
                                int64_t ldx, void *y, int64_t ldy);

/* ---- Matrix ---- */

typedef struct krylith_matrix krylith_matrix;

typedef enum krylith_format {
    KRYLITH_CSR = 1,     /* offsets (rows + 1), column_indices, values */
    KRYLITH_CSC = 2,     /* offsets (columns + 1), row_indices, values */
    KRYLITH_COO = 3,     /* row_indices, column_indices, values */
    KRYLITH_DENSE = 4,   /* values, order, ld */
    KRYLITH_OPERATOR = 5 /* apply, apply_adjoint, user */
} krylith_format;

typedef enum krylith_index_type {
    KRYLITH_INT32 = 0,
    KRYLITH_INT64 = 1,
    KRYLITH_INT64_OFFSETS = 2 /* 64-bit offsets with 32-bit indices */
} krylith_index_type;

/* LOWER and UPPER give one triangle of a symmetric or Hermitian matrix. A dense matrix's other
 * triangle is never read; a sparse entry there is refused. The diagonal is taken as real. */
typedef enum krylith_triangle {
    KRYLITH_FULL = 0,
    KRYLITH_LOWER = 1,
    KRYLITH_UPPER = 2
} krylith_triangle;

/* Matters only to a dense matrix in the context's own memory: all other arrays are copied. */
typedef enum krylith_ownership {
    KRYLITH_BORROW = 0, /* used in place: keep it alive and unchanged while the matrix is in use */
    KRYLITH_COPY = 1
} krylith_ownership;

/* What each rank holds of x, and of every other array with one value an unknown. */
typedef enum krylith_layout {
    KRYLITH_LAYOUT_BY_SHAPE = 0, /* split like the rows if the matrix is square, and else whole */
    KRYLITH_LAYOUT_WHOLE = 1,    /* all of it, the same on every rank */
    KRYLITH_LAYOUT_SPLIT = 2     /* the next own_columns unknowns, in the order of the ranks */
} krylith_layout;

/* Sparse entries may be unsorted, and duplicates add up. With a communicator, each rank describes
 * its own consecutive rows, and numbers them from its first; the columns are those of the whole. */
typedef struct krylith_matrix_desc {
    size_t size;
    krylith_format format;
    krylith_type type;
    int64_t rows;
    int64_t columns;
    int64_t entries; /* sparse: the length of values */
    const void *offsets;
    const void *row_indices;
    const void *column_indices;
    const void *values;
    krylith_index_type index_type; /* of offsets and indices */
    krylith_memory memory;         /* of offsets, indices and values */
    int64_t ld;                    /* dense: the leading dimension; 0 if packed */
    krylith_order order;           /* dense */
    krylith_ownership ownership;   /* dense */
    krylith_triangle triangle;
    int32_t updatable;              /* non-zero allows krylith_matrix_update */
    krylith_apply_fn apply;         /* y = A x */
    krylith_apply_fn apply_adjoint; /* y = A^H x; MINRES does without */
    void *user;
    int64_t index_base;    /* where offsets and indices start: 0, or 1 as in Fortran and Julia */
    krylith_layout layout; /* with a communicator */
    int64_t own_columns;
    /* If not 0, `values` holds so many matrices of this shape and pattern, one after another. b and
     * x then have a column for each. Dense ones lie ld times their lines apart. */
    int64_t batch;
} krylith_matrix_desc;

typedef enum krylith_operation { KRYLITH_FORWARD = 0, KRYLITH_ADJOINT = 1 } krylith_operation;

KRYLITH_API krylith_status krylith_matrix_create(krylith_context *context,
                                                 const krylith_matrix_desc *desc,
                                                 krylith_matrix **matrix);
KRYLITH_API krylith_status krylith_matrix_destroy(krylith_matrix *matrix);
/* Takes new values, laid out as at creation; the matrix's solvers follow. A borrowed dense matrix
 * borrows `values`, which may be the same array, changed in place. This allocates nothing, except
 * once if a matrix made from device arrays is updated from the host. */
KRYLITH_API krylith_status krylith_matrix_update(krylith_matrix *matrix, const void *values,
                                                 krylith_memory memory);
/* y = A x or y = A^H x. */
KRYLITH_API krylith_status krylith_matrix_apply(krylith_matrix *matrix, krylith_operation operation,
                                                const krylith_vectors *x, const krylith_vectors *y);
/* Compares y^H (A x) with (A^H y)^H x on fixed pseudo-random x and y, and returns
 * KRYLITH_ERROR_ARGUMENT if they differ by more than rounding. An operator without apply_adjoint is
 * compared with itself, as MINRES needs. `mismatch` may be NULL; it gets the relative difference.
 */
KRYLITH_API krylith_status krylith_matrix_check_adjoint(krylith_matrix *matrix, double *mismatch);

/* ---- Composed matrices ----
 * Each is a new matrix that multiplies by its parts and copies none. The parts may be of any
 * format, or composed themselves, and share one context and one type. The whole follows their
 * updates. */

/* [A; L] */
KRYLITH_API krylith_status krylith_matrix_stack(krylith_matrix *a, krylith_matrix *l,
                                                krylith_matrix **matrix);
/* diag(rows) A diag(columns). Each of the two is a dense matrix of one column, or NULL for ones. */
KRYLITH_API krylith_status krylith_matrix_scaled(krylith_matrix *a, krylith_matrix *rows,
                                                 krylith_matrix *columns, krylith_matrix **matrix);
/* A less the means of its columns. */
KRYLITH_API krylith_status krylith_matrix_centred(krylith_matrix *a, krylith_matrix **matrix);
/* A + U V^H, for dense U and V. */
KRYLITH_API krylith_status krylith_matrix_plus_low_rank(krylith_matrix *a, krylith_matrix *u,
                                                        krylith_matrix *v, krylith_matrix **matrix);

/* ---- Files ----
 * These read and write what the command does, in host memory. `error` may be NULL. */

/* Fills *desc, whose size must be set, with a dense or COO matrix. A `type` of 0 takes the file's:
 * double or complex double. krylith_free(desc->values) frees all its arrays. */
KRYLITH_API krylith_status krylith_read_matrix(const char *path, krylith_type type,
                                               krylith_matrix_desc *desc, krylith_error *error);
/* Fills *vectors, whose size must be set, with packed columns of this many rows, or of any number
 * if that is KRYLITH_UNSET. krylith_free(vectors->data) frees them. */
KRYLITH_API krylith_status krylith_read_vectors(const char *path, krylith_type type, int64_t rows,
                                                krylith_vectors *vectors, krylith_error *error);
/* Writes a Matrix Market array, which replaces an older file only when it is whole. */
KRYLITH_API krylith_status krylith_write_vectors(const char *path, krylith_type type,
                                                 const krylith_vectors *vectors,
                                                 krylith_error *error);
KRYLITH_API void krylith_free(const void *data);

/* ---- Solving ---- */

typedef struct krylith_solver krylith_solver;

typedef enum krylith_preconditioner {
    KRYLITH_PRECONDITIONER_NONE = 0,
    KRYLITH_PRECONDITIONER_JACOBI = 1,   /* built from a stored matrix, with damp or shift */
    KRYLITH_PRECONDITIONER_DIAGONAL = 2, /* MINRES: z = d .* r; least squares: x = d .* y */
    KRYLITH_PRECONDITIONER_CALLBACK = 3, /* MINRES: z = M r; least squares: x = M y */
    KRYLITH_PRECONDITIONER_MATRIX = 4,   /* the same, with M in preconditioner_matrix */
    /* The solver builds the rest from a stored matrix, and keeps them until A, damp or shift
       changes. */
    KRYLITH_PRECONDITIONER_AUTO = 5,      /* whichever suits the matrix; the result names it */
    KRYLITH_PRECONDITIONER_FACTOR = 6,    /* a dense factorisation */
    KRYLITH_PRECONDITIONER_NYSTROM = 7,   /* a low-rank part and a ridge, for a dense definite A */
    KRYLITH_PRECONDITIONER_MULTIGRID = 8, /* for a sparse definite A, or sparse least squares */
    KRYLITH_PRECONDITIONER_SADDLE = 9,    /* MINRES: for the two blocks of a KKT or Stokes system */
    KRYLITH_PRECONDITIONER_RUIZ = 10      /* MINRES: the diagonal that balances the rows of A */
} krylith_preconditioner;

/* "none", "jacobi", "factor", ...; NULL for a value that names no preconditioner. */
KRYLITH_API const char *krylith_preconditioner_name(krylith_preconditioner preconditioner);

/* The running estimates after one iteration. residual_norm includes the damping. With a
 * preconditioner, normal_residual_norm is that of the preconditioned problem. */
typedef struct krylith_record {
    double residual_norm;
    double normal_residual_norm;
} krylith_record;

typedef struct krylith_progress {
    size_t size;
    int64_t iteration; /* the furthest column's */
    int64_t columns;
    int64_t running;               /* columns that have not stopped */
    const krylith_record *records; /* one a column */
    const krylith_vectors *x;      /* the solve's x, brought up to date; NULL without progress_x */
} krylith_progress;

/* Returns 0 to go on, or non-zero to stop the solve as KRYLITH_STOP_INTERRUPTED. */
typedef int (*krylith_progress_fn)(void *user, const krylith_progress *progress);

#define KRYLITH_UNSET (-1)

/* Fill this with krylith_options_init. A field that the method does not use must stay as it was. */
typedef struct krylith_options {
    size_t size;
    /* Least squares stops at |r| <= btol |b| + atol |A| |x|, or |A^H r| <= atol |A| |r|.
     * MINRES stops at |r| <= max(rtol |b|, atol). */
    double atol;
    double btol;
    double rtol;
    double conlim;             /* least squares; 0 for no limit */
    int64_t max_iterations;    /* KRYLITH_UNSET for krylith_default_max_iterations */
    int64_t fixed_iterations;  /* run exactly this many; KRYLITH_UNSET to obey the tests */
    const krylith_vectors *x0; /* NULL for zero; may be the same array as x */

    /* Give damp (least squares) or shift (MINRES) in one of three ways: one number; one number a
     * right-hand side, in host memory; or a diagonal, real of the type, one value an unknown. */
    double damp;
    const double *damp_per_column;
    const void *damp_diagonal;
    double shift;
    const double *shift_per_column;
    const void *shift_diagonal;
    krylith_memory diagonal_memory; /* of damp_diagonal or shift_diagonal */
    int32_t damp_toward_x0;         /* penalise x - x0, as SciPy does, rather than x */
    int32_t min_length;             /* MINRES: the pseudo-inverse solution if A is singular */

    krylith_preconditioner preconditioner;
    const void *preconditioner_diagonal; /* real of the type, one value an unknown */
    krylith_memory preconditioner_memory;
    int32_t progress_x;                      /* non-zero writes x before each progress call */
    krylith_apply_fn preconditioner_apply;   /* y = M x */
    krylith_apply_fn preconditioner_adjoint; /* y = M^H x, for least squares; NULL if M^H = M */
    void *preconditioner_user;

    krylith_progress_fn progress;
    void *progress_user;
    int64_t progress_interval; /* iterations between calls; 0 for about ten calls a second */

    /* Host memory for history_capacity records a column. history[c * history_capacity + k] gets
     * column c after k iterations, from k = 0. Iterations beyond the capacity are not recorded. */
    krylith_record *history;
    int64_t history_capacity;

    krylith_matrix *preconditioner_matrix; /* square, of A's type and context */
    /* Least squares: the matrix or callback M is positive definite and near (A^H A)^-1. */
    int32_t preconditioner_is_inverse;
    int32_t keep_preconditioner; /* use one that is built, although A, damp or shift has changed */
    int32_t classic_tests; /* the textbook stopping tests alone, without the scale-free check */
    /* Hints for multigrid: the unknowns of a node, which come together, or 0 to find that out; and
     * vectors that A nearly annihilates, such as rigid-body modes, or NULL. */
    int64_t block_size;
    const krylith_vectors *near_null;

    /* A path, in place of damp or shift: one number for each column of x, in host memory. b has one
     * column, and all share its Krylov space. Like radius, it takes no preconditioner and no x0. */
    const double *damps;
    const double *shifts;
    double radius; /* LSMR and LSQR stop where |x| reaches it; 0 for no limit */
    /* MINRES stops on finding a d with d^H (A - shift I) d <= 0. `direction`, if not NULL, is
     * shaped like x, and gets that d, or zero in a column that ends otherwise. */
    const krylith_vectors *direction;
    int32_t stop_at_negative_curvature;
    /* Real least squares with lower <= x <= upper. Each has one value an unknown, real of the type,
     * which may be infinite; or is NULL. */
    krylith_memory bounds_memory;
    const void *lower;
    const void *upper;
} krylith_options;

/* One column's outcome. The norms are computed afresh from the x that is returned. */
typedef struct krylith_result {
    size_t size;
    krylith_stop stop;
    int32_t solved;
    int64_t iterations;
    int64_t restarts;
    double residual_norm;        /* |b - Ax|, with the shift and without the damping */
    double damped_residual_norm; /* sqrt(|b - Ax|^2 + |damp x|^2) */
    double normal_residual_norm; /* |A^H r - damp^2 x|, or |(A - shift I) r| */
    double solution_norm;
    double matrix_norm;        /* the estimate of |A| that the tests used */
    double condition_estimate; /* of the matrix that was iterated on */
    /* The rest describes the whole solve, and is the same in every column. */
    double setup_seconds; /* creating the matrix and the solver */
    double solve_seconds;
    int64_t kernel_launches; /* by this solve; a cuSPARSE or cuBLAS call counts as one */
    int64_t host_waits;      /* times that this solve waited for the GPU */
    krylith_backend backend;
    int32_t device; /* -1 on the CPU */
    krylith_method method;
    krylith_preconditioner preconditioner; /* the one that was used, never AUTO */
    krylith_kernels kernels;       /* VENDOR if cuBLAS or cuSPARSE did the products with A */
    double preconditioner_seconds; /* building it; this is a part of solve_seconds */
    /* These two are each column's own. */
    double scaled_residual; /* the measure of the scale-free check; NaN if that was not made */
    const char *advice; /* a static sentence on the likely cause and remedy; "" if all is well */
} krylith_result;

typedef struct krylith_solver_options {
    size_t size;
    /* Room to reserve. A solve allocates only if it needs more, or to set up a preconditioner. */
    int64_t columns;
    int64_t history_capacity;
    int32_t skip_symmetry_check; /* MINRES */
    /* Saves up to five vectors a column: those for a preconditioner, a diagonal damp or shift,
     * damp_toward_x0 and progress_x are then allocated by the first solve that uses them. */
    int32_t lean;
    /* On a GPU, a named method renumbers a large scattered mesh, or the rows of a large table of
     * factors, for its own use. This saves that set-up. */
    int64_t keep_numbering;
} krylith_solver_options;

/* The limit that max_iterations = KRYLITH_UNSET stands for: max(100, 20 min(rows, columns)).
 * With bounds it stands for ten times that. */
KRYLITH_API int64_t krylith_default_max_iterations(int64_t rows, int64_t columns);

/* Writes the defaults of a method and type into the first `size` bytes of *options. */
KRYLITH_API krylith_status krylith_options_init(krylith_options *options, size_t size,
                                                krylith_method method, krylith_type type);

/* `options` may be NULL. */
KRYLITH_API krylith_status krylith_solver_create(krylith_matrix *matrix, krylith_method method,
                                                 const krylith_solver_options *options,
                                                 krylith_solver **solver);
KRYLITH_API krylith_status krylith_solver_destroy(krylith_solver *solver);

/* Solves for each column of x. `options` may be NULL. `results` has one element a column, and
 * results[0].size gives the size of each. b and x must not overlap. If the status is not
 * KRYLITH_OK, x is as it was (or as progress_x last wrote it), and the handles remain usable. */
KRYLITH_API krylith_status krylith_solver_solve(krylith_solver *solver, const krylith_vectors *b,
                                                const krylith_vectors *x,
                                                const krylith_options *options,
                                                krylith_result *results);

/* Queues a solve by a named method on the context's stream, after which x is complete. `values` is
 * NULL, or new values for an updatable matrix, in the memory that the context computes in.
 *
 * The call does not wait, and may be captured in a CUDA graph, if the matrix is stored, the vectors
 * are on the GPU, the preconditioner is none or Jacobi, and the problem is small or has
 * fixed_iterations; docs/c.md has the whole list. Any other solve is complete when this returns. */
KRYLITH_API krylith_status krylith_solver_queue(krylith_solver *solver, const void *values,
                                                const krylith_vectors *b, const krylith_vectors *x,
                                                const krylith_options *options);
/* Waits for the context's stream, and gives the results of the solve that was queued last, or of
 * its latest replay. `results` is as in krylith_solver_solve. */
KRYLITH_API krylith_status krylith_solver_result(krylith_solver *solver, krylith_result *results);

/* Sets up, solves and cleans up in one call. With a NULL context it takes the GPU where one works.
 * `options` and `error` may be NULL. */
KRYLITH_API krylith_status krylith_solve(krylith_context *context, krylith_method method,
                                         const krylith_matrix_desc *matrix,
                                         const krylith_vectors *b, const krylith_vectors *x,
                                         const krylith_options *options, krylith_result *results,
                                         krylith_error *error);

#ifdef __cplusplus
}
#endif

#endif
