launcher_sources += files(
  '../git/config.cc',
  '../git/index.cc',
  '../git/keys.cc',
  '../git/layout.cc',
  'files.cc',
  'journal.cc',
  'references.cc',
  'screen.cc',
  'table.cc',
)
