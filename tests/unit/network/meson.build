unit_sources += files('plan_test.cc', 'report_test.cc')
