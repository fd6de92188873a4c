base = declare_dependency(
  link_with: static_library(
    'base',
    files('dir.cc', 'error.cc', 'fd.cc', 'path.cc', 'process.cc', 'text.cc'),
    include_directories: root,
    dependencies: fmt,
  ),
  include_directories: root,
  dependencies: fmt,
)
