# With -Dfuzz=true, one libFuzzer program for each directory of corpus/. In every build, the unit
# tests replay the corpus through the same targets. ./run builds everything for coverage too.
if get_option('fuzz')
  fuzz_targets = static_library(
    'targets',
    'agent_targets.cc',
    'project_targets.cc',
    'proxy_targets.cc',
    dependencies: launcher,
  )
  fuzz_programs = []
  foreach name : [
    'agent_login',
    'agent_settings',
    'client_hello',
    'dns_query',
    'git_files',
    'http_request',
    'http_response',
    'review',
    'rule',
  ]
    fuzz_programs += executable(
      'fuzz-' + name,
      'entry.cc',
      cpp_args: '-DFUZZ_TARGET=' + name,
      link_args: '-fsanitize=fuzzer',
      link_with: fuzz_targets,
      dependencies: launcher,
    )
  endforeach
  alias_target('fuzz', fuzz_programs)
endif
