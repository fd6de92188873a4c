gtest = [dependency('gtest', main: true), dependency('gmock')]
# Optimising the tests would take longer than running them.
test_options = ['optimization=0', 'werror=false']

subdir('world')
subdir('unit')
subdir('e2e')
subdir('fuzz')
