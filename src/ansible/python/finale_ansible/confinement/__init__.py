"""Confines a process, and all that it starts, for good. docs/explanation/security.md says what that leaves open."""

import ctypes
import os
import socket
import struct

from finale_ansible.confinement import kernel, landlock, seccomp

PR_SET_NO_NEW_PRIVS = 38
CAPABILITY_VERSION = 0x20080522
CAP_SETGID = 1 << 6


def enter(ruleset: int) -> None:
    """The process must have no other thread yet."""
    kernel.call("prctl", PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    drop_capabilities()
    landlock.restrict(ruleset)
    os.close(ruleset)
    seccomp.restrict(landlock.abi())


def drop_capabilities() -> None:
    """A provider that is root has some that lead past Landlock. As root, ssh needs the one to set its groups."""
    header, held = struct.pack("=Ii", CAPABILITY_VERSION, 0), ctypes.create_string_buffer(24)
    kernel.call("capget", header, ctypes.addressof(held))
    kept = struct.unpack_from("=I", held)[0] & CAP_SETGID
    kernel.call("capset", header, struct.pack("=6I", kept, kept, 0, 0, 0, 0))


def has_unix_sockets() -> bool:
    """Where Landlock cannot keep a process from the sockets of others, it has none at all."""
    try:
        socket.socket(socket.AF_UNIX).close()
    except PermissionError:
        return False
    return True
