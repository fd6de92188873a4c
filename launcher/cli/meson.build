launcher_sources += files(
  'apply.cc',
  'arguments.cc',
  'cli.cc',
  'config.cc',
  'config_keys.cc',
  'document.cc',
  'profiles.cc',
  'project.cc',
  'quantity.cc',
  'setting.cc',
)
launcher_headers += options_header

program_options = dependency('boost', modules: ['program_options'], static: static, required: false)
if not program_options.found()
  program_options = dependency('boost', modules: ['program_options'])
endif
# Only its headers: distributions ship no archive of toml++, so document.cc compiles it.
toml = dependency('tomlplusplus').partial_dependency(compile_args: true, includes: true)
launcher_dependencies += [program_options, toml]

launcher_headers += configure_file(
  output: 'version.h',
  configuration: {'AGENTPEN_VERSION': '"@0@"'.format(meson.project_version())},
)
