unit_sources += files('broker_test.cc', 'loop_test.cc', 'policy_test.cc', 'wire_test.cc')
