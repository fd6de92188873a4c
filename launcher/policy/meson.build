launcher_sources += files('facts.cc')
