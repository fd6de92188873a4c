launcher_headers = []  # generated ones
launcher_dependencies = [base, netns, seccomp, proxy, json, threads]
launcher_parts = {}

foreach part : [
  'agent',
  'cli',
  'host',
  'limits',
  'network',
  'pen',
  'policy',
  'project/guard',
  'project/held',
  'project/overlay',
  'supervisor',
  'tools',
]
  launcher_sources = []
  subdir(part)
  launcher_parts += {part.underscorify(): launcher_sources}
endforeach

# A library for each part, so that a unity build joins only the files of one part.
launcher_libraries = []
foreach name, sources : launcher_parts
  launcher_libraries += static_library(
    name,
    sources,
    launcher_headers,
    dependencies: launcher_dependencies,
  )
endforeach

launcher = declare_dependency(
  link_with: launcher_libraries,
  sources: launcher_headers,
  dependencies: launcher_dependencies,
)

agentpen = executable(
  'agentpen',
  'main.cc',
  dependencies: launcher,
  link_args: ['-Wl,--gc-sections'] + (static ? ['-static-libstdc++', '-static-libgcc'] : []),
  install: true,
)
