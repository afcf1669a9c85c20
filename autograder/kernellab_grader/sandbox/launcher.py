"""Limits this process, then becomes the command: `python -I -S launcher.py PLAN COMMAND...`.

It runs as a script on the standard library alone, so that it starts at once.
"""

import contextlib
import ctypes
import errno
import json
import os
import resource
import stat
import struct
import sys

KEPT_VARIABLES = ("NUMBA_", "OMP_", "OPENBLAS_", "MKL_", "KMP_", "LD_LIBRARY_PATH", "PYTHONHOME")

NO_NEW_PRIVILEGES = 38  # from linux/prctl.h

# From linux/landlock.h.
CREATE_RULESET, ADD_RULE, RESTRICT_SELF = 444, 445, 446
EXECUTE, WRITE_FILE, READ_FILE, READ_DIR, TRUNCATE = 1, 2, 4, 8, 1 << 14
FILE_RIGHTS = EXECUTE | WRITE_FILE | READ_FILE | TRUNCATE

# What Landlock leaves open: sockets, io_uring (which has sockets of its own), a file's mode, owner, times and
# attributes, and, before Linux 6.2, its length. Each name has its number on x86-64 and on AArch64.
ARCHITECTURES = {"x86_64": (0, 0xC000003E), "aarch64": (1, 0xC00000B7)}
DENIED_CALLS = {
    **{"socket": (41, 198), "io_uring_setup": (425, 425), "truncate": (76, 45), "openat2": (437, 437)},
    **{"chmod": (90, None), "fchmod": (91, 52), "fchmodat": (268, 53), "fchmodat2": (452, 452)},
    **{"chown": (92, None), "fchown": (93, 55), "lchown": (94, None), "fchownat": (260, 54)},
    **{"utime": (132, None), "utimes": (235, None), "futimesat": (261, None), "utimensat": (280, 88)},
    **{"setxattr": (188, 5), "lsetxattr": (189, 6), "fsetxattr": (190, 7), "setxattrat": (463, 463)},
    **{"removexattr": (197, 14), "lremovexattr": (198, 15), "fremovexattr": (199, 16), "removexattrat": (466, 466)},
}
# Denied when `argument & mask == value`: truncating without opening to write, and pairs that can send anywhere.
DENIED_ARGUMENTS = (
    ((2, None), 1, os.O_TRUNC | 3, (os.O_TRUNC, os.O_TRUNC | 3)),  # open
    ((257, 56), 2, os.O_TRUNC | 3, (os.O_TRUNC, os.O_TRUNC | 3)),  # openat
    ((53, 199), 1, 0xF, (2, 3)),  # socketpair, of datagram or raw sockets
)


def main(plan_file: str, *command: str) -> None:
    with open(plan_file, encoding="utf-8") as file:  # noqa: PTH123
        plan = json.load(file)
    home = plan["home"]
    os.chdir(home)
    set_limits(plan["memory_mb"], plan["disk_mb"])
    if plan["user"]:
        become(home, **plan["user"])
    if plan["landlock"]:
        drop_privileges()
        restrict_files(home, **plan["landlock"])
        restrict_calls()
    environment = {name: value for name, value in os.environ.items() if name.startswith(KEPT_VARIABLES)} | {
        **dict.fromkeys(("HOME", "TMPDIR", "MPLCONFIGDIR", "NUMBA_CACHE_DIR"), home),
        "PATH": "/usr/bin:/bin",
        "PYTHONPATH": plan["import_path"],
        "PYTHONSAFEPATH": "1",
        "PYTHONUTF8": "1",
        "PYTHONHASHSEED": "0",
        "MALLOC_ARENA_MAX": "1",  # or each thread keeps a heap of its own
        "MPLBACKEND": "agg",
        "NBGRADER_EXECUTION": "autograde",
        "OMP_WAIT_POLICY": "passive",  # threads that spin use more CPU time on a busy machine
    }
    os.execve(command[0], command, environment)


def set_limits(memory_mb: int, disk_mb: int) -> None:
    limits = {resource.RLIMIT_DATA: memory_mb << 20, resource.RLIMIT_FSIZE: disk_mb << 20, resource.RLIMIT_CORE: 0}
    for kind, limit in limits.items():
        with contextlib.suppress(ValueError, OSError):  # it is lower already, or this system has no such limit
            resource.setrlimit(kind, (limit, limit))
    # When the machine's memory runs out, Linux ends student code first, and the judge lives to tell of it.
    with contextlib.suppress(OSError), open("/proc/self/oom_score_adj", "w", encoding="ascii") as file:  # noqa: PTH123
        file.write("1000")


def become(home: str, user: int, private: list[str]) -> None:
    """Give up root for good, and stop if that isn't enough to keep the private files out of reach."""
    for folder, _, files in os.walk(home):
        for name in (os.curdir, *files):
            os.chown(f"{folder}/{name}", user, user)
    os.setgroups([])
    os.setgid(user)
    os.setuid(user)
    libc("prctl", NO_NEW_PRIVILEGES, 1, 0, 0, 0)
    for path in private:
        if any(os.access(path, right) for right in (os.R_OK, os.W_OK, os.X_OK)):
            sys.exit(f"{path} is open to other users")
    if not os.access(sys.executable, os.X_OK):
        sys.exit(f"other users can't run {sys.executable}")


def libc(function: str, *arguments: int | bytes | None) -> int:
    words = [ctypes.c_long(argument) if isinstance(argument, int) else argument for argument in arguments]
    result = getattr(ctypes.CDLL(None, use_errno=True), function)(*words)
    if result < 0:
        raise OSError(ctypes.get_errno(), f"the kernel refused {function}: {os.strerror(ctypes.get_errno())}")
    return result


def drop_privileges() -> None:
    libc("prctl", NO_NEW_PRIVILEGES, 1, 0, 0, 0)
    libc("capset", struct.pack("Ii", 0x20080522, 0), bytes(24))  # so that root is nothing special


def restrict_files(home: str, readable: list[str], listable: list[str]) -> None:
    version = libc("syscall", CREATE_RULESET, None, 0, 1)
    every_right = (1 << {1: 13, 2: 14}.get(version, 15)) - 1
    scopes = 0b11 if version >= 6 else 0  # no signals or abstract sockets out of the sandbox
    ruleset = libc("syscall", CREATE_RULESET, struct.pack("QQQ", every_right, 0, scopes), 24, 0)
    rules = [(path, EXECUTE | READ_FILE | READ_DIR) for path in (*readable, "/proc", "/dev/urandom", "/dev/zero")]
    rules += [(path, READ_DIR) for path in listable]
    for path, rights in [*rules, (home, every_right), (os.devnull, every_right)]:
        with contextlib.suppress(FileNotFoundError, PermissionError):
            descriptor = os.open(path, os.O_PATH)
            possible = every_right if stat.S_ISDIR(os.fstat(descriptor).st_mode) else every_right & FILE_RIGHTS
            if rights & possible:
                libc("syscall", ADD_RULE, ruleset, 1, struct.pack("=Qi", rights & possible, descriptor), 0)
            os.close(descriptor)
    libc("syscall", RESTRICT_SELF, ruleset, 0)


def restrict_calls() -> None:
    """A seccomp filter. An instruction is (operation, skip if true, skip if false, operand)."""
    if os.uname().machine not in ARCHITECTURES:
        sys.exit(f"Landlock isolation isn't written for {os.uname().machine}")
    column, architecture = ARCHITECTURES[os.uname().machine]
    load, equals, at_least, mask, answer = 0x20, 0x15, 0x35, 0x54, 0x06
    deny, allow = (answer, 0, 0, 0x50000 | errno.EPERM), (answer, 0, 0, 0x7FFF0000)
    program = [(load, 0, 0, 4), (equals, 1, 0, architecture), deny, (load, 0, 0, 0), (at_least, 0, 1, 1 << 30), deny]
    for numbers in DENIED_CALLS.values():
        if (number := numbers[column]) is not None:
            program += [(equals, 0, 1, number), deny]
    for numbers, argument, bits, values in DENIED_ARGUMENTS:
        if (number := numbers[column]) is not None:
            tests = [instruction for value in values for instruction in ((equals, 0, 1, value), deny)]
            program += [(equals, 0, len(tests) + 3, number), (load, 0, 0, 16 + 8 * argument), (mask, 0, 0, bits)]
            program += [*tests, allow]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in [*program, allow]))
    libc("prctl", 22, 2, struct.pack("HP", len(program) + 1, ctypes.addressof(code)), 0, 0)  # PR_SET_SECCOMP


if __name__ == "__main__":
    main(*sys.argv[1:])
