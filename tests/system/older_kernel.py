"""older_kernel.py ABI COMMAND...: executes a command, whose kernel then says that it has that version of Landlock.

A ruleset handles only the rights that it names, so one that is made for an older version acts as it would there.
"""

import contextlib
import ctypes
import errno
import fcntl
import os
import select
import socket
import struct
import sys

SECCOMP = {"x86_64": 317, "aarch64": 277}[os.uname().machine]
RECEIVE, SEND = 0xC0502100, 0xC0182101
# If the call is landlock_create_ruleset, and its flags ask for the version: ask the listener. Else allow it.
FILTER = [
    (0x20, 0, 0, 0),
    (0x15, 0, 3, 444),
    (0x20, 0, 0, 32),
    (0x15, 0, 1, 1),
    (6, 0, 0, 0x7FC00000),
    (6, 0, 0, 0x7FFF0000),
]


def answer(listener, abi):
    waiting = select.poll()
    waiting.register(listener)
    while waiting.poll()[0][1] & select.POLLIN:
        with contextlib.suppress(FileNotFoundError):
            call = fcntl.ioctl(listener, RECEIVE, bytes(80))[:8]
            fcntl.ioctl(listener, SEND, call + struct.pack("=qiI", abi, 0 if abi else -errno.ENOSYS, 0))


ours, theirs = socket.socketpair()
if os.fork() == 0:
    # A grandchild, so that it is no descendant of the command.
    if os.fork() == 0:
        answer(socket.recv_fds(theirs, 1, 1)[1][0], int(sys.argv[1]))
    os._exit(0)
os.wait()
libc = ctypes.CDLL(None)
code = ctypes.create_string_buffer(b"".join(struct.pack("=HBBI", *step) for step in FILTER))
libc.prctl(38, *map(ctypes.c_long, (1, 0, 0, 0)))
socket.send_fds(ours, [b"."], [libc.syscall(SECCOMP, 1, 8, struct.pack("HP", len(FILTER), ctypes.addressof(code)))])
os.execvp(sys.argv[2], sys.argv[2:])
