unit_sources += files('arguments_test.cc', 'config_test.cc', 'limits_test.cc', 'profiles_test.cc')
