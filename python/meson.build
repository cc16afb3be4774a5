# pip installs only what is tagged python-runtime (see pyproject.toml), so no headers or archives.
python = import('python').find_installation(pure: false)
package_dir = python.get_install_dir() / 'krylith'
copy = [find_program('cp'), '@INPUT@', '@OUTPUT@']

install_subdir('krylith',
  install_dir: python.get_install_dir(),
  exclude_directories: ['__pycache__'],
  install_tag: 'python-runtime',
)

# A wheel has no symbolic links, so the library goes in under its plain name.
custom_target('package_library',
  input: krylith_shared,
  output: 'libkrylith.so',
  command: copy,
  install: true,
  install_dir: package_dir,
  install_tag: 'python-runtime',
)

if have_command
  custom_target('package_command',
    input: krylith_command,
    output: 'krylith',
    command: copy,
    install: true,
    install_dir: get_option('bindir'),
    install_tag: 'python-runtime',
  )
endif
