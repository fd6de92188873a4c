e2e_sources += files('world_test.cc')
