library_sources += files('factor.c')
