library_sources += files('algebra.c', 'gram.c', 'multigrid.c', 'multiply.c', 'site.c', 'system.c')
