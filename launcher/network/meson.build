launcher_sources += files(
  'actions.cc',
  'anchor.cc',
  'control.cc',
  'host_network.cc',
  'log.cc',
  'pasta.cc',
  'plan.cc',
  'ports.cc',
  'presets.cc',
  'registries.cc',
  'service.cc',
  'tally.cc',
)
