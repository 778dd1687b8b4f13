"""Which files, sockets and processes a confined job can reach. See landlock(7)."""

import functools
import os
import stat
import struct
import sys

from finale_ansible.confinement import kernel

CREATE_RULESET, ADD_RULE, RESTRICT_SELF = 444, 445, 446
ASK_VERSION = PATH_BENEATH = 1
# Below this no file can be moved to another folder, which Ansible does with each one that it writes.
LOWEST_ABI = 2
ABI_OF_TRUNCATE, ABI_OF_IOCTL, ABI_OF_SCOPES, ABI_OF_SOCKETS = 3, 5, 6, 9

EXECUTE, WRITE_FILE, READ_FILE, READ_DIR = 1 << 0, 1 << 1, 1 << 2, 1 << 3
REMOVE_FILE, MAKE_CHAR, MAKE_REG, MAKE_BLOCK = 1 << 5, 1 << 6, 1 << 8, 1 << 11
TRUNCATE, IOCTL_DEV, RESOLVE_UNIX = 1 << 14, 1 << 15, 1 << 16
ALL_OF_LOWEST_ABI = TRUNCATE - 1
OF_FILES = EXECUTE | WRITE_FILE | READ_FILE | TRUNCATE | IOCTL_DEV | RESOLVE_UNIX
ABSTRACT_SOCKETS_AND_SIGNALS = 0b11

# Not /dev/pts: Ansible types other runs' passwords into terminals there.
DEVICES = ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom"]
# Python's locks are made here. What others keep here has names that cannot be listed, watched or guessed.
SHARED_MEMORY = "/dev/shm"


@functools.cache
def abi() -> int:
    try:
        return kernel.call("syscall", CREATE_RULESET, None, 0, ASK_VERSION)
    except OSError:
        return 0


def ruleset(listable: list[str], readable: list[str], writable: list[str]) -> int:
    """A descriptor for `restrict`."""
    if abi() < LOWEST_ABI:
        sys.exit(
            "this run has to be confined, and the kernel cannot do that. Run the provider on Linux 5.19 or newer, "
            "with Landlock enabled and allowed by its seccomp profile; or, to give the run the provider's identity, "
            "use a ClusterProviderConfig with spec.confinement: Provider"
        )
    later = ((ABI_OF_TRUNCATE, TRUNCATE), (ABI_OF_IOCTL, IOCTL_DEV), (ABI_OF_SOCKETS, RESOLVE_UNIX))
    handled = ALL_OF_LOWEST_ABI | sum(right for since, right in later if abi() >= since)
    attributes = struct.pack("=3Q", handled, 0, ABSTRACT_SOCKETS_AND_SIGNALS if abi() >= ABI_OF_SCOPES else 0)
    rules = kernel.call("syscall", CREATE_RULESET, attributes, len(attributes), 0)
    for paths, rights in (
        (listable, READ_DIR),
        (readable, READ_DIR | READ_FILE | EXECUTE),
        ([*writable, *DEVICES], ~(MAKE_CHAR | MAKE_BLOCK)),
        ([SHARED_MEMORY], READ_FILE | WRITE_FILE | TRUNCATE | MAKE_REG | REMOVE_FILE),
    ):
        for path in paths:
            allow(rules, path, rights & handled)
    return rules


def allow(rules: int, path: str, rights: int) -> None:
    try:
        opened = os.open(path, os.O_PATH)
    except OSError:
        return
    rights &= ~0 if stat.S_ISDIR(os.fstat(opened).st_mode) else OF_FILES
    kernel.call("syscall", ADD_RULE, rules, PATH_BENEATH, struct.pack("=Qi", rights, opened), 0)
    os.close(opened)


def restrict(rules: int) -> None:
    kernel.call("syscall", RESTRICT_SELF, rules, 0)
