e2e_sources += files('login_test.cc', 'real_test.cc', 'state_test.cc')
