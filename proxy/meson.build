proxy = declare_dependency()
