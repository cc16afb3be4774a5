library_sources += files('cholesky.c', 'draft.c', 'factor.c', 'outer.c', 'root.c')
