e2e_sources += files('state_test.cc')
