reference_dep = declare_dependency(
  link_with: static_library('reference', 'reference.c', dependencies: lapacke_dep),
  dependencies: lapacke_dep,
  include_directories: include_directories('.'),
)
