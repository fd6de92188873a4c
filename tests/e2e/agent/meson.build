e2e_sources += files('real_test.cc', 'state_test.cc')
