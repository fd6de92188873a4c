unit_sources += files('limits_test.cc', 'parse_test.cc')
