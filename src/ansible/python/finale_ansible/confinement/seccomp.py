"""Refuses the system calls that would lead past Landlock, which are more under an older one. See seccomp(2)."""

import ctypes
import errno
import os
import socket
import struct
import sys

from finale_ansible.confinement import kernel, landlock

PR_SET_SECCOMP, MODE_FILTER = 22, 2
LOAD, AND, JUMP_IF_EQUAL, JUMP_IF_AT_LEAST, RETURN = 0x20, 0x54, 0x15, 0x35, 0x06
ALLOW, FAIL = 0x7FFF0000, 0x00050000
NUMBER, ARCHITECTURE, ARGUMENTS = 0, 4, 16
# From here on, the numbers are those of the x32 interface.
FOREIGN_NUMBERS = 0x40000000

ARCHITECTURES = {"x86_64": 0xC000003E, "aarch64": 0xC00000B7}
# By architecture, in that order.
CALLS = {
    "fanotify_mark": (301, 263),
    "inotify_add_watch": (254, 27),
    "io_uring_setup": (425, 425),
    "open": (2, None),
    "openat": (257, 56),
    "openat2": (437, 437),
    "prlimit64": (302, 261),
    "socket": (41, 198),
    "socketpair": (53, 199),
    "truncate": (76, 45),
}

# The code, how far to jump if it holds and if not, and the operand.
Instruction = tuple[int, int, int, int]


def restrict(abi: int) -> None:
    if (machine := os.uname().machine) not in ARCHITECTURES:
        sys.exit(f"this run has to be confined, which takes {' or '.join(ARCHITECTURES)} and not {machine}")
    instructions = program(machine, abi)
    code = ctypes.create_string_buffer(b"".join(struct.pack("=HBBI", *it) for it in instructions))
    kernel.call("prctl", PR_SET_SECCOMP, MODE_FILTER, struct.pack("HP", len(instructions), ctypes.addressof(code)))


def program(machine: str, abi: int) -> list[Instruction]:
    def refuse(
        name: str, error: int, argument: int = 0, mask: int = 0, value: int = 0, unless: bool = False
    ) -> list[Instruction]:
        """The call fails if that argument, masked, has that value; or else unless it has."""
        if (number := CALLS[name][list(ARCHITECTURES).index(machine)]) is None:
            return []
        test = [(LOAD, 0, 0, ARGUMENTS + 8 * argument), (AND, 0, 0, mask), (JUMP_IF_EQUAL, unless, not unless, value)]
        return [(LOAD, 0, 0, NUMBER), (JUMP_IF_EQUAL, 0, 4, number), *test, (RETURN, 0, 0, FAIL | error)]

    unknown = (RETURN, 0, 0, FAIL | errno.ENOSYS)
    steps = [(LOAD, 0, 0, ARCHITECTURE), (JUMP_IF_EQUAL, 1, 0, ARCHITECTURES[machine]), unknown]
    steps += [(LOAD, 0, 0, NUMBER), (JUMP_IF_AT_LEAST, 0, 1, FOREIGN_NUMBERS), unknown]
    # A watch tells the names in a folder that cannot be listed. A ring makes calls that no filter sees.
    for name in ("inotify_add_watch", "fanotify_mark", "io_uring_setup"):
        steps += refuse(name, errno.ENOSYS)
    # Landlock lets a process set the limits of any other of its user.
    steps += refuse("prlimit64", errno.EPERM, 0, 0xFFFFFFFF, 0, unless=True)
    if abi < landlock.ABI_OF_SOCKETS:
        # Another run's socket is an open SSH connection.
        steps += refuse("socket", errno.EACCES, 0, 0xFFFFFFFF, socket.AF_UNIX)
        # Such a pair can also send to a path.
        for kind in (socket.SOCK_DGRAM, socket.SOCK_RAW):
            steps += refuse("socketpair", errno.EACCES, 1, 0xF, kind)
    if abi < landlock.ABI_OF_TRUNCATE:
        # A file that is opened for writing is Landlock's to judge.
        steps += refuse("truncate", errno.EACCES) + refuse("openat2", errno.ENOSYS)
        for name, argument in (("open", 1), ("openat", 2)):
            for mode in (os.O_RDONLY, os.O_ACCMODE):
                steps += refuse(name, errno.EACCES, argument, os.O_ACCMODE | os.O_TRUNC, mode | os.O_TRUNC)
    return [*steps, (RETURN, 0, 0, ALLOW)]
