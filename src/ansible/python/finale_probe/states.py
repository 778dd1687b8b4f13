"""What is at a path, and what it is known again by."""

from __future__ import annotations

import os
import stat
from typing import NamedTuple

from finale_probe import things

CONTENT_LIMIT = 4 << 20
# Of the earlier content that leaves the host, and of a file that is known by its content.
COPY_LIMIT = 256 << 10


class State(NamedTuple):
    """Each field is None if it is not known."""

    is_directory: bool
    # The mode, owner and group.
    attributes: tuple[int, int, int] | None = None
    # For a link, a zero byte and its target.
    content: bytes | None = None
    # The inode, size and time. It differs once the file was written or replaced.
    version: tuple[int, int, int] | None = None
    is_link: bool = False

    @property
    def stamp(self) -> str:
        """Tells whether it was written since, without reading it. Empty if that is not known."""
        if self.is_directory or self.version is None:
            return "d" * self.is_directory
        return things.digest(b"%d %d" % self.version[1:])[:8]

    @property
    def seal(self) -> str:
        """The same by its content, if that is small."""
        is_small = self.content is not None and len(self.content) <= COPY_LIMIT
        return things.digest(self.content or b"") if is_small else self.stamp


def state_of(path: str, limit: int = CONTENT_LIMIT) -> State | None:
    try:
        found = os.lstat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None
    content = None
    try:
        if stat.S_ISLNK(found.st_mode):
            content = b"\0" + os.fsencode(os.readlink(path))
        elif stat.S_ISREG(found.st_mode) and found.st_size <= limit:
            with open(path, "rb", buffering=0) as file:
                content = file.read()
    except OSError:
        pass
    attributes = (stat.S_IMODE(found.st_mode), found.st_uid, found.st_gid)
    version = (found.st_ino, found.st_size, found.st_mtime_ns)
    return State(stat.S_ISDIR(found.st_mode), attributes, content, version, stat.S_ISLNK(found.st_mode))
