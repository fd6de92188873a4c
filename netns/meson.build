netns = declare_dependency()
