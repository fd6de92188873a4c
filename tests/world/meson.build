source_from_build = run_command(
  'realpath',
  '--relative-to', meson.project_build_root(),
  meson.project_source_root(),
  check: true,
).stdout().strip()

world = declare_dependency(
  link_whole: static_library(
    'world',
    files('launch.cc', 'main.cc', 'process.cc', 'terminal.cc', 'world.cc'),
    cpp_args: '-DSOURCE_FROM_BUILD="@0@"'.format(source_from_build),
    dependencies: [base, gtest, threads],
    override_options: test_options,
  ),
  dependencies: [base, gtest, threads],
)
