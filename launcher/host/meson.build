launcher_sources += files('check.cc', 'probe.cc', 'trials.cc')
