# libseccomp runs on the build machine only: agentpen holds the finished programs.
add_languages('cpp', native: true)
seccomp_generator = executable(
  'generate',
  'generate.cc',
  'tables.cc',
  include_directories: root,
  dependencies: dependency('libseccomp', version: '>=2.5.2', native: true),
  override_options: ['cpp_std=c++20', 'optimization=0'],
  native: true,
)

seccomp = declare_dependency(
  link_with: static_library(
    'filter',
    'filter.cc',
    custom_target(output: 'programs.cc', command: seccomp_generator, capture: true),
    dependencies: base,
  ),
  dependencies: base,
)
