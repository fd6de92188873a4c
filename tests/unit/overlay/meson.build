unit_sources += files('held_test.cc')
