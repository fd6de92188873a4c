e2e_sources = []

foreach area : ['agent', 'cli', 'core', 'guard', 'network', 'overlay', 'proxy', 'setup', 'tools']
  subdir(area)
endforeach
