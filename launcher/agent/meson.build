launcher_sources += files(
  'agent.cc',
  'broker.cc',
  'credential.cc',
  'document.cc',
  'login.cc',
  'mirror.cc',
  'preset.cc',
  'settings.cc',
  'sources.cc',
  'state.cc',
  'store.cc',
  'table.cc',
)
