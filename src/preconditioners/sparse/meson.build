library_sources += files('multigrid.c')
