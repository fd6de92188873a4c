unit_sources += files('plan_test.cc', 'registries_test.cc', 'report_test.cc')
