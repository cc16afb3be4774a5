# These tests reach inside the library, and so link its static form.
test_seams = executable('test_seams', 'groups.c', 'inside.c', 'reduction.c', 'stack.c', 'stored_m.c',
  c_args: cc.get_supported_arguments('-Wno-unused-parameter', '-Wno-missing-field-initializers'),
  include_directories: private_include,
  dependencies: [harness_dep, krylith_static_dep],
  link_language: 'c',
)
test('cpu-seams', test_seams, args: 'cpu', suite: 'cpu')
foreach name : ['chosen', 'stepwise-shallow', 'stepwise-panels']
  test('cuda-seams-' + name, test_seams, args: 'cuda', env: {'KRYLITH_TUNING': gpu_runs[name]},
    suite: 'cuda', is_parallel: false, timeout: 120)
endforeach
test('cuda-seams-vendor', test_seams, args: 'vendor', suite: 'cuda', is_parallel: false, timeout: 120)

if have_cuda
  custom_target('judges', input: 'judges.cu', output: 'judges.o', depfile: 'judges.d',
    command: compile_cuda, build_by_default: true)
endif
