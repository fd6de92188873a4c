unit_sources = files('fixture.cc')

foreach area : ['agent', 'cli', 'core', 'guard', 'network', 'overlay', 'proxy', 'tools']
  subdir(area)
endforeach

unit_tests = executable('unit', unit_sources, dependencies: [launcher, gtest])
