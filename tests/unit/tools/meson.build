unit_sources += files('installs_test.cc', 'seccomp_test.cc', 'settings_test.cc')

# Only to name each architecture's calls.
unit_sources += custom_target(
  output: 'call_numbers.h',
  command: executable(
    'call_numbers',
    'call_numbers.cc',
    dependencies: dependency('libseccomp', native: true),
    native: true,
  ),
  capture: true,
)
