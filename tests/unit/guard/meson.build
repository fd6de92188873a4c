unit_sources += files('guard_test.cc')
