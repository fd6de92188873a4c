"""The system calls that a test world needs and Python lacks."""
import ctypes
import os

NEWNS, NEWUTS, NEWIPC = 0x20000, 0x4000000, 0x8000000
NEWUSER, NEWPID, NEWNET = 0x10000000, 0x20000000, 0x40000000
MS_BIND, MS_REC, MS_PRIVATE = 0x1000, 0x4000, 0x40000
PR_SET_PDEATHSIG, PR_SET_KEEPCAPS, PR_CAP_AMBIENT = 1, 8, 47
AMBIENT_RAISE = 2
AT_FDCWD, SYS_MOUNT_SETATTR = -100, 442

libc = ctypes.CDLL(None, use_errno=True)


def call(name, *arguments):
    def convert(value):
        if isinstance(value, (str, os.PathLike)):
            return os.fsencode(value)
        return ctypes.c_long(value) if isinstance(value, int) else value

    if getattr(libc, name)(*map(convert, arguments)) < 0:
        code = ctypes.get_errno()
        raise OSError(code, f"{name}{arguments}: {os.strerror(code)}")


def mount(source, target, kind=None, flags=0, options=None):
    call("mount", source, target, kind, flags, options)


def tmpfs(target, mode="755"):
    mount("tmpfs", target, "tmpfs", 0, f"mode={mode}")


def bind(source, target):
    mount(source, target, None, MS_BIND | MS_REC)


def make_read_only(target):
    attributes = (ctypes.c_uint64 * 4)(1, 0, 0, 0)
    call("syscall", SYS_MOUNT_SETATTR, AT_FDCWD, target, 0, attributes, 32)


def unshare_user(uid, gid):
    """Enters a new user namespace, in which the caller has these ids."""
    maps = {"setgroups": "deny", "uid_map": f"{uid} {os.getuid()} 1",
            "gid_map": f"{gid} {os.getgid()} 1"}
    call("unshare", NEWUSER)
    for name, content in maps.items():
        with open(f"/proc/self/{name}", "w") as file:
            file.write(content)


def pass_on_capabilities(keep):
    """Makes the permitted capabilities survive exec under any uid, or drops them all."""
    header, sets = (ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)()
    call("capget", header, sets)
    low, high = (sets[1], sets[4]) if keep else (0, 0)
    sets[:] = [low] * 3 + [high] * 3
    call("capset", header, sets)
    for number in range(64):
        if (high << 32 | low) >> number & 1:
            call("prctl", PR_CAP_AMBIENT, AMBIENT_RAISE, number, 0, 0)
