launcher_sources += files('agent.cc', 'preset.cc', 'table.cc')
