"""Reaches and writes a path, and never through a link."""

from __future__ import annotations

import contextlib
import errno
import os
from typing import Iterator

from finale_probe.states import State, state_of
from finale_probe.undo.item import DeclinedError

# One that an interruption leaves is taken up by the next try.
SCRATCH = ".finale-undo"
DIRECTORY = getattr(os, "O_PATH", os.O_RDONLY) | os.O_DIRECTORY | os.O_NOFOLLOW


@contextlib.contextmanager
def beside(path: str) -> Iterator[str]:
    """Works in the directory of a path, and gives its name there. A folder that is swapped meanwhile leads nowhere."""
    *folders, name = path.strip("/").split("/")
    os.chdir("/")
    try:
        for folder in folders:
            if os.path.islink(folder):
                raise DeclinedError("a folder above it has become a link")
            opened = os.open(folder, DIRECTORY)
            os.fchdir(opened)
            os.close(opened)
        yield name
    finally:
        os.chdir("/")


def set_attributes(name: str, attributes: tuple[int, int, int]) -> None:
    mode, *owner = attributes
    opened = os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    try:
        if owner != [(found := os.fstat(opened)).st_uid, found.st_gid]:
            os.fchown(opened, *owner)
        os.fchmod(opened, mode)
    finally:
        os.close(opened)


def write(name: str, seen: State | None, wanted: State) -> None:
    """In one step where that can be, and only if the file is still as it was `seen`."""
    is_plain = seen is not None and not seen.is_link and not wanted.is_link
    try:
        if is_plain and os.lstat(name).st_nlink > 1:
            raise OSError(errno.EBUSY, "")
        replace(name, seen, wanted)
    except OSError as error:
        # It has other names, is a mount point, or is open to us while its directory or its owner is not.
        if not is_plain or error.errno not in (errno.EBUSY, errno.EACCES, errno.EPERM):
            raise
        with open(os.open(name, os.O_WRONLY | os.O_NOFOLLOW), "wb") as file:
            file.write(wanted.content or b"")
            file.truncate()


def replace(name: str, seen: State | None, wanted: State) -> None:
    content, (_, *owner) = wanted.content or b"", wanted.attributes or (0, -1, -1)
    with contextlib.suppress(FileNotFoundError):
        os.unlink(SCRATCH)
    try:
        if wanted.is_link:
            os.symlink(content[1:], SCRATCH)
            os.lchown(SCRATCH, *owner)
        else:
            with open(os.open(SCRATCH, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            set_attributes(SCRATCH, wanted.attributes or (0o600, os.geteuid(), os.getegid()))
            # Such as its SELinux label and its ACL.
            with contextlib.suppress(OSError, AttributeError):
                for key in os.listxattr(name, follow_symlinks=False):
                    os.setxattr(SCRATCH, key, os.getxattr(name, key, follow_symlinks=False), follow_symlinks=False)
        if wanted.version and wanted.version[2]:
            os.utime(SCRATCH, ns=(wanted.version[2], wanted.version[2]), follow_symlinks=False)
        if ((now := state_of(name, -1)) and now.version) != (seen and seen.version):
            raise OSError(errno.EAGAIN, "somebody else is writing it")
        os.rename(SCRATCH, name)
    finally:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(SCRATCH)
