e2e_sources += files('cli_test.cc', 'limits_test.cc')
