gtest = [dependency('gtest', main: true), dependency('gmock')]

subdir('world')
subdir('unit')
subdir('e2e')
subdir('fuzz')
subdir('bench')
