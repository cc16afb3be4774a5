# Defines have_cuda, cudart_dep, cuda_args, library_objects and library_deps.

openmp_dep = dependency('openmp', required: get_option('openmp'))
library_includes = [public_include, private_include]
# Steps and maps share their signatures, and most use only a part. Contraction would make the bits
# depend on the processor.
library_args = cc.get_supported_arguments('-Wno-unused-parameter', '-ffp-contract=off', '-fno-math-errno')
library_deps = [math_dep, openmp_dep, dependency('threads'), cc.find_library('dl', required: false)]
if get_option('python')
  python_version = import('python').find_installation(pure: false).language_version()
  library_args += '-DKRY_SITE_PACKAGES="python@0@/site-packages"'.format(python_version)
endif
library_objects = []
scalar_types = {'float': 1, 'double': 2, 'complex_float': 3, 'complex_double': 4}

library_sources = files(
  'api/agreement.c', 'api/apply.c', 'api/composed.c', 'api/context.c', 'api/files.c', 'api/matrix.c',
  'api/names.c', 'api/options.c', 'api/solver.c',
  'solvers/advice.c', 'solvers/automatic.c', 'solvers/bounds.c', 'solvers/confirm.c',
  'solvers/costs.c', 'solvers/cycle.c', 'solvers/least_squares.c',
  'solvers/load.c', 'solvers/methods.c', 'solvers/min_length.c', 'solvers/minres.c',
  'solvers/minres_cycles.c', 'solvers/piloted.c', 'solvers/queue.c',
  'solvers/results.c', 'solvers/run.c', 'solvers/stages.c',
  'solvers/trial.c',
  'preconditioners/across.c',
  'preconditioners/built.c', 'preconditioners/callback.c', 'preconditioners/diagonal.c',
  'preconditioners/jacobi.c', 'preconditioners/kinds.c', 'preconditioners/matrix.c',
  'preconditioners/preconditioner.c', 'preconditioners/ruiz.c', 'preconditioners/site.c',
  'kernels/cpu/algebra.c', 'kernels/cpu/algebra_library.c', 'kernels/cpu/backend.c', 'kernels/cpu/batch.c',
  'kernels/cpu/setup.c',
  'workspace/callbacks.c', 'workspace/centring.c', 'workspace/composed.c',
  'workspace/descent.c', 'workspace/distributed.c', 'workspace/halo.c',
  'workspace/low_rank.c',
  'workspace/operators.c', 'workspace/product.c', 'workspace/reduction.c',
  'workspace/step.c', 'workspace/transfer.c', 'workspace/work.c',
  'matrix/assemble.c', 'matrix/batch.c', 'matrix/check.c', 'matrix/matrix.c', 'matrix/measure.c', 'matrix/row_order.c',
  'matrix/share.c', 'matrix/sparse.c',
  'matrix/split.c', 'matrix/symmetry.c',
  'runtime/arena.c', 'runtime/context.c', 'runtime/memory.c', 'runtime/ranks.c',
  'runtime/structs.c', 'runtime/tuning.c',
)

subdir('io')
subdir('preconditioners/dense')
subdir('preconditioners/sparse')

fs = import('fs')
nvcc = find_program('nvcc', required: get_option('cuda'))
have_cuda = nvcc.found() and add_languages('cuda', required: get_option('cuda'), native: false)
if have_cuda and meson.get_compiler('cuda').version().version_compare('<12.1')
  too_old = 'The CUDA back end needs CUDA 12.1 or later, and nvcc is ' + meson.get_compiler('cuda').version()
  assert(not get_option('cuda').enabled(), too_old)
  warning(too_old + '; building for the CPU only')
  have_cuda = false
endif
cuda_args = []
cudart_dep = dependency('', required: false)
if have_cuda
  subdir('kernels/cuda')
else
  library_sources += files('kernels/no_cuda.c')
endif

foreach name, number : scalar_types
  library_objects += static_library('cpu_' + name, 'kernels/cpu/steps.c',
    c_args: library_args + ['-DKRY_TYPE=@0@'.format(number), '-DKRY_TABLE=kry_cpu_' + name],
    include_directories: library_includes,
    dependencies: library_deps,
    gnu_symbol_visibility: 'hidden',
    pic: true,
  )
endforeach

library_objects += static_library('core', library_sources,
  c_args: library_args,
  include_directories: library_includes,
  dependencies: library_deps,
  gnu_symbol_visibility: 'hidden',
  pic: true,
)
