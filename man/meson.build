# -B leaves no bytecode in the source tree.
generate = [python, '-B', files('generate.py')]
generator_modules = files('completions.py', 'manual.py')

options_header = custom_target(
  'options.h',
  input: 'agentpen.1',
  output: 'options.h',
  command: [generate, 'header', '@INPUT@', '@OUTPUT@'],
  depend_files: generator_modules,
)

completions = []
foreach shell, place : {
  'bash': ['agentpen', 'bash-completion/completions'],
  'fish': ['agentpen.fish', 'fish/vendor_completions.d'],
  'zsh': ['_agentpen', 'zsh/site-functions'],
}
  completions += custom_target(
    shell + '-completion',
    input: 'agentpen.1',
    output: place[0],
    command: [generate, shell, '@INPUT@', '@OUTPUT@'],
    depend_files: generator_modules,
    install: true,
    install_dir: get_option('datadir') / place[1],
  )
endforeach

install_man('agentpen.1', 'agentpen.toml.5', 'agentpen-security.7')
