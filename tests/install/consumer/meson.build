project('consumer', 'c', default_options: ['c_std=c99'])

executable('shared', 'main.c', dependencies: dependency('krylith', fallback: 'krylith'))
executable('static', 'main.c', dependencies: dependency('krylith', static: true))
