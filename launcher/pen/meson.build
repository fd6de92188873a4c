launcher_sources += files('channel.cc', 'mount_api.cc', 'mounts.cc', 'remount.cc')
