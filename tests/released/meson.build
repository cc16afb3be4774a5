# Each folder holds a release's header and a program written against it. Neither may ever change.
# The program sees no other header, and runs on today's shared library.

test('released-0.1', executable('released_0_1', '0.1/program.c',
    link_with: krylith_shared,
    dependencies: math_dep,
    override_options: 'c_std=c99',
  ),
  suite: 'cpu',
)
