launcher_sources += files(
  'git_settings.cc',
  'installs.cc',
  'lookup.cc',
  'settings.cc',
  'shims.cc',
  'toolchains.cc',
  'tools.cc',
)
