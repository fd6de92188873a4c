launcher_sources += files(
  'actions.cc',
  'display.cc',
  'items.cc',
  'owner.cc',
  'patch.cc',
  'record.cc',
  'scratch_git.cc',
  'selection.cc',
  'store.cc',
  'tree.cc',
)
