unit_sources += files('loop_test.cc', 'policy_test.cc', 'wire_test.cc')
unit_sources += files(
  '../../fuzz/agent_targets.cc',
  '../../fuzz/project_targets.cc',
  '../../fuzz/proxy_targets.cc',
)
unit_dependencies += declare_dependency(
  compile_args: '-DSOURCE_ROOT="@0@"'.format(meson.project_source_root()),
)
