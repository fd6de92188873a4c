launcher_sources += files('owner.cc', 'record.cc', 'store.cc', 'tree.cc')
