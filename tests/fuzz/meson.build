# With -Dfuzz=true, one libFuzzer program for each directory of corpus/. In every build, the unit
# tests replay the corpus through the same targets.
if get_option('fuzz')
  fuzz_targets = static_library(
    'targets',
    'proxy_targets.cc',
    cpp_args: '-fsanitize=fuzzer-no-link',
    dependencies: proxy,
  )
  fuzz_programs = []
  foreach name : ['client_hello', 'dns_query', 'http_request', 'http_response', 'rule']
    fuzz_programs += executable(
      'fuzz-' + name,
      'entry.cc',
      cpp_args: '-DFUZZ_TARGET=' + name,
      link_args: '-fsanitize=fuzzer',
      link_with: fuzz_targets,
      dependencies: proxy,
    )
  endforeach
  alias_target('fuzz', fuzz_programs)
endif
