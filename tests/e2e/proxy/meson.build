e2e_sources += files('broker_test.cc', 'gate_test.cc', 'load_test.cc')
e2e_helpers += executable('without-io-uring', 'without_io_uring.cc')
