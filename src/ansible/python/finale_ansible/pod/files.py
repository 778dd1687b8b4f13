"""Unpacks the files of a run, at the paths that they have in the provider's pod."""

import os
import shutil
import sys
import tarfile
import tempfile
from pathlib import Path


def receive(size: int, stale: list[Path], scratch: Path) -> None:
    """Reads a tar archive from standard input. Whatever is at a `stale` path goes first."""
    with tempfile.TemporaryFile(dir=scratch) as copy:
        while size:
            size -= copy.write(sys.stdin.buffer.read(min(size, 1 << 20)) or sys.exit("the provider has gone"))
        for path in stale:
            remove(str(path))
        copy.seek(0)
        with tarfile.open(fileobj=copy, mode="r|") as archive:
            # A repository's links may lead anywhere.
            archive.extraction_filter = lambda member, _: member
            archive.extractall("/", members=(make_room(member) for member in archive))


def make_room(member: tarfile.TarInfo) -> tarfile.TarInfo:
    if not (member.isdir() and os.path.isdir(path := f"/{member.name}") and not os.path.islink(path)):
        remove(f"/{member.name}")
    member.uid, member.gid = os.getuid(), os.getgid()
    return member


def remove(path: str) -> None:
    if os.path.isdir(path) and not os.path.islink(path):
        shutil.rmtree(path, ignore_errors=True)
    elif os.path.lexists(path):
        os.unlink(path)
