e2e_sources += files('apply_test.cc', 'review_test.cc')
