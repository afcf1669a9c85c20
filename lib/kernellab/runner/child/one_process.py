"""Keeps a worker from starting processes. One that nobody waits for would end without a trace of its CPU time."""

import ctypes
import errno
import os
import struct
import sys

# The architecture's id in linux/audit.h, and its numbers for seccomp, for clone, and for fork and vfork.
_MACHINES = {"x86_64": (0xC000003E, 317, 56, (57, 58)), "aarch64": (0xC00000B7, 277, 220, ())}
_CLONE3, _CLONE_THREAD = 435, 0x10000


def forbid_forks() -> None:
    """For good, and in every thread. New threads are still allowed. Where there is no seccomp, it does nothing."""
    if sys.platform != "linux" or os.uname().machine not in _MACHINES:
        return
    architecture, seccomp, clone, forks = _MACHINES[os.uname().machine]
    # An instruction is (operation, skip if true, skip if false, operand).
    load, equals, at_least, has_bit, answer = 0x20, 0x15, 0x35, 0x45, 0x06
    deny, unknown = ((answer, 0, 0, 0x50000 | code) for code in (errno.EPERM, errno.ENOSYS))
    program = [(load, 0, 0, 4), (equals, 1, 0, architecture), deny, (load, 0, 0, 0), (at_least, 0, 1, 1 << 30), deny]
    for number in forks:
        program += [(equals, 0, 1, number), deny]
    program += [(equals, 0, 1, _CLONE3), unknown]  # a filter can't read its flags, and libc then falls back to clone
    program += [(equals, 0, 3, clone), (load, 0, 0, 16), (has_bit, 1, 0, _CLONE_THREAD), deny]
    program += [(answer, 0, 0, 0x7FFF0000)]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in program))
    libc = ctypes.CDLL(None)
    libc.prctl(38, *map(ctypes.c_ulong, (1, 0, 0, 0)))  # PR_SET_NO_NEW_PRIVS
    mode = map(ctypes.c_long, (seccomp, 1, 1))  # SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC
    libc.syscall(*mode, struct.pack("HP", len(program), ctypes.addressof(code)))
