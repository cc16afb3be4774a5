# One program serves every back end; main.c says how to run it by hand.

python3 = find_program('python3')
hard_cases = custom_target('hard_cases',
  input: ['hard_cases.py', 'hard-cases.json'],
  output: 'hard_cases.c',
  command: [python3, '@INPUT@', '@OUTPUT@'],
)

solve_groups = [
  'abi', 'interface', 'compare', 'hard', 'trivial', 'stops', 'units', 'singular', 'preconditioners',
  'own_matrix', 'factor', 'multigrid', 'multigrid_saddle', 'multigrid_resources', 'automatic',
  'operators', 'columns', 'updates', 'watching', 'bad_matrices', 'bad_solves', 'allocation',
  'scale_free', 'fitting', 'composed', 'nests', 'ranks', 'ranks_failing', 'streams', 'queued', 'repeat',
  'load', 'batches', 'properties', 'huge',
]
harness_deps = [reference_dep, cmocka_dep, math_dep, cudart_dep, dependency('threads')]
test_args = cc.get_supported_arguments('-Wno-missing-field-initializers')
harness = static_library('harness',
  'main.c',
  'support/block.c', 'support/callback.c', 'support/direct.c', 'support/generate.c',
  'support/harness.c', 'support/job.c', 'support/layout.c', 'support/ledger.c', 'support/matrix.c',
  'support/random.c',
  'support/scalar.c', 'support/task.c', 'support/verify.c',
  have_cuda ? 'support/device_cuda.c' : 'support/device_none.c',
  c_args: test_args,
  include_directories: public_include,
  dependencies: harness_deps,
)
harness_dep = declare_dependency(link_whole: harness, include_directories: '.', dependencies: harness_deps)

solve_sources = files('groups.c', 'multigrid_problems.c')
foreach group : solve_groups
  solve_sources += files(group + '.c')
endforeach
test_solve = executable('test_solve', solve_sources, hard_cases,
  c_args: test_args,
  dependencies: [harness_dep, krylith_dep],
)

foreach group : solve_groups
  if group != 'huge'
    slow = group in ['factor', 'automatic'] or group.startswith('multigrid')
    test('cpu-' + group, test_solve, args: ['cpu', group], suite: slow ? ['cpu', 'slow'] : 'cpu',
      timeout: 300)
  endif
endforeach

test('cpu-sorted-rows', test_solve,
  args: ['cpu', 'compare', 'operators', 'columns', 'updates', 'fitting', 'composed', 'nests', 'ranks'],
  env: {'KRYLITH_TUNING': 'renumber=1'}, suite: 'cpu', timeout: 300)

test('exported-symbols', python3,
  args: [files('exported_symbols.py'), krylith_shared, files('exported-symbols.txt')],
  suite: 'cpu',
)

# The GPU runs the whole suite on the kernels that it would choose, and again on each forced path.
gpu_runs = {
  'chosen': '',
  'stepwise': 'path=stepwise,table=1,runs=1',
  'stepwise-shallow': 'path=stepwise,depth=1,wide=1,team=3,renumber=1',
  'stepwise-panels': 'path=stepwise,depth=3,panels=3,slices=2,wide=2,team=12,table=1,renumber=1',
  'stepwise-wide-panels': 'path=stepwise,depth=8,panels=2,wide=1',
  'resident-block': 'path=resident,team=1,depth=32',
  'resident-cluster': 'path=resident,team=4,depth=2',
  'resident-grid': 'path=resident,team=24',
}
foreach name, tuning : gpu_runs
  test('cuda-' + name, test_solve, args: 'cuda', env: {'KRYLITH_TUNING': tuning},
    suite: 'cuda', is_parallel: false, timeout: 300)
endforeach
test('cuda-vendor', test_solve, args: 'vendor', suite: 'cuda', is_parallel: false, timeout: 300)
test('cuda-huge', test_solve, args: ['cuda', 'huge'], suite: 'cuda', is_parallel: false, timeout: 600)
