"""Random edits of the current directory, and a description of all that is in it.

Arguments are steps, run in order: fill:SEED, edit:SEED, snapshot.
"""

import hashlib
import os
import random
import shutil
import stat
import subprocess
import sys

NAMES = [b"a", b"b", b"c", b"a.b", b"-rf", b"sp ace", b"new\nline", b"\x1b[2J", b"\xff\xfe",
         "é".encode(), b'q"\\', b"x" * 255, b".wh.a", b"a,b:c"]  # fmt: skip
FILE_MODES = [0o644, 0o755, 0o600, 0o444, 0o666, 0o000]
DIRECTORY_MODES = [0o755, 0o700, 0o775, 0o555, 0o1777, 0o000]


def is_directory(path):
    return os.path.isdir(path) and not os.path.islink(path)


def entries():
    found = []
    for parent, directories, files in os.walk(b"."):
        directories[:] = [name for name in directories if name != b".git"]
        found += [os.path.join(parent, name) for name in directories + files]
    return sorted(found)


def remove(path):
    if is_directory(path):
        shutil.rmtree(path)
    elif os.path.lexists(path):
        os.unlink(path)


def write(rng, path, mode="wb"):
    if os.path.lexists(path) and not stat.S_ISREG(os.lstat(path).st_mode):
        remove(path)
    with open(path, mode) as file:
        file.write(rng.choice([b"", b"text\n" * rng.randrange(9), rng.randbytes(70000)]))


def edit(rng, actions):
    paths = entries()
    parents = [b"."] + [path for path in paths if is_directory(path)]
    new = os.path.join(rng.choice(parents), rng.choice(NAMES))
    old = rng.choice(paths or [new])
    match rng.choice(actions):
        case "create":
            write(rng, new)
        case "mkdir":
            os.mkdir(new)
        case "symlink":
            os.symlink(rng.choice([b"a", b"../b", b"/nowhere", b"."]), new)
        case "append":
            write(rng, old, "ab")
        case "remove":
            remove(old)
        case "rename":
            subprocess.run(["mv", "-fT", old, new], stderr=subprocess.DEVNULL, check=False)
        case "remake":
            remove(old)
            os.mkdir(old)
            write(rng, os.path.join(old, rng.choice(NAMES)))
        case "relink":
            remove(old)
            os.symlink(b"..", old)
        case "link":
            os.link(old, new, follow_symlinks=False)
        case "fifo":
            os.mkfifo(new)
        case "chmod" if not os.path.islink(old):
            os.chmod(old, rng.choice(DIRECTORY_MODES if is_directory(old) else FILE_MODES))
        case "commit":
            subprocess.run("git add -A; git commit -qm step", shell=True, capture_output=True)


def snapshot(path):
    mode = os.lstat(path).st_mode
    needed = 0o500 if stat.S_ISDIR(mode) else 0o400
    closed = mode & needed != needed
    if closed:
        os.chmod(path, 0o700)
    detail = ""
    if stat.S_ISLNK(mode):
        detail = os.readlink(path)
    elif path == b"./.git/index":
        detail = subprocess.check_output(["git", "ls-files", "--stage"])
    elif stat.S_ISREG(mode):
        with open(path, "rb") as file:
            detail = hashlib.sha1(file.read()).hexdigest()
    print(path, oct(mode), detail)
    for name in sorted(os.listdir(path)) if stat.S_ISDIR(mode) else []:
        snapshot(os.path.join(path, name))
    if closed:
        os.chmod(path, mode)


def main():
    plain = ["create", "create", "mkdir", "mkdir", "symlink"]
    every = plain + "append append remove rename rename remake relink link fifo chmod chmod".split()
    for step in sys.argv[1:]:
        if step == "snapshot":
            snapshot(b".")
            continue
        rng = random.Random(step)
        for _ in range(40 if step.startswith("fill") else 25):
            try:
                edit(rng, plain if step.startswith("fill") else every + ["commit"])
            except OSError:
                pass


main()
