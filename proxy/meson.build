proxy_sources = files('event.cc', 'rule.cc', 'upstream_proxy.cc', 'url.cc', 'wire/name.cc')

proxy = declare_dependency(
  link_with: static_library('proxy', proxy_sources, dependencies: base),
  dependencies: base,
)
