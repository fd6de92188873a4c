unit_sources += files('loop_test.cc', 'policy_test.cc', 'wire_test.cc')
