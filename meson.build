project('krylith', 'c',
  version: '0.2.0',
  license: 'BSD-3-Clause',
  meson_version: '>=1.0.0',
  default_options: ['c_std=c11', 'buildtype=release', 'b_ndebug=if-release', 'warning_level=2'],
)

cc = meson.get_compiler('c')
add_project_arguments('-D_POSIX_C_SOURCE=200809L', language: 'c')
public_include = include_directories('include')
private_include = include_directories('src')
math_dep = cc.find_library('m', required: false)

# Defines have_cuda, cudart_dep, library_objects and library_deps.
subdir('src')

krylith_shared = shared_library('krylith',
  link_whole: library_objects,
  include_directories: public_include,  # for krylith-uninstalled.pc
  dependencies: [library_deps, io_deps],
  link_args: cc.get_supported_link_arguments('-Wl,--exclude-libs,libcudart_static.a'),
  link_language: 'c',
  version: meson.project_version(),
  soversion: '0',
  install: true,
)
krylith_static = static_library('krylith',
  link_whole: library_objects,
  dependencies: [library_deps, io_deps],
  install: true,
)
krylith_dep = declare_dependency(link_with: krylith_shared, include_directories: public_include)
krylith_static_dep = declare_dependency(
  link_with: krylith_static,
  dependencies: [library_deps, io_deps],
  include_directories: public_include,
)

# Defines have_command and, if so, command_dep.
subdir('src/cli')
if have_command
  krylith_command = executable('krylith', 'src/cli/main.c',
    dependencies: command_dep,
    install: not get_option('python'),
  )
endif
mpi_option = get_option('mpi').disable_auto_if(meson.is_subproject() or get_option('python'))
mpi_dep = dependency('mpi', language: 'c', include_type: 'system', required: mpi_option)
if have_command and mpi_dep.found()
  executable('krylith-mpi', 'src/cli/main_mpi.c', dependencies: [command_dep, mpi_dep], install: true)
endif

if get_option('python')
  subdir('python')
else
  subdir('packaging')
endif

tests_option = get_option('tests').disable_auto_if(meson.is_subproject() or get_option('python'))
foreach name : ['cmocka', 'lapacke']
  # A library that is only on CPATH and LIBRARY_PATH is unknown to pkg-config.
  library = dependency(name, required: tests_option.disabled() ? tests_option : false)
  if not library.found()
    library = cc.find_library(name, has_headers: name + '.h', required: tests_option)
  endif
  set_variable(name + '_dep', library)
endforeach
if cmocka_dep.found() and lapacke_dep.found()
  subdir('reference')
  subdir('tests/solve')
  subdir('tests/kernels')
  subdir('tests/seams')
  subdir('tests/io')
  subdir('tests/released')
  subdir('examples')
endif
