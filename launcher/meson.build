launcher_sources = []
launcher_headers = []  # generated ones
launcher_dependencies = [base, netns, seccomp, proxy, json, threads]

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
  subdir(part)
endforeach

launcher = declare_dependency(
  link_with: static_library(
    'launcher',
    launcher_sources,
    launcher_headers,
    dependencies: launcher_dependencies,
  ),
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
