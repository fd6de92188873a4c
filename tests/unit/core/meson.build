unit_sources += files('base_test.cc', 'view_test.cc')
