seccomp = declare_dependency()
