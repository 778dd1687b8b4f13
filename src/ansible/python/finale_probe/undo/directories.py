"""Directories. One goes with what its task put in it, file by file, and only if it has nothing else."""

from __future__ import annotations

import os
import re

from finale_probe import mounts, reversals
from finale_probe.states import state_of
from finale_probe.undo import places
from finale_probe.undo.item import DeclinedError, Item, SparedError, trying

DATA = "it holds data, or something else that stays"
# What running a program leaves beside it. None of it is anybody's data.
LITTER = re.compile(r".*/(__pycache__(/[^/]+\.pyc)?|\.ansible(/tmp|_async)?)$")


def undo(items: list[Item]) -> None:
    for item in sorted(items, key=lambda item: item.name, reverse=True):
        with trying(item):
            if os.path.lexists(item.name):
                remove(item.name, item.reversal.get("stamps", {}))


def remove(top: str, stamps: dict[str, str]) -> None:
    """A part of a tree may be useless without the rest, as in a database. So it goes whole, or stays whole."""

    def is_ours(path: str, name: str) -> bool:
        state = state_of(name, -1)
        is_as_left = state is None or state.stamp == stamps.get(reversals.key(path))
        return path not in mounts.table() and (is_as_left or bool(LITTER.match(path)))

    with places.beside(top) as name:
        if os.path.islink(name) or not os.path.isdir(name):
            raise DeclinedError("something else is in its place")
    paths = []
    for path in reversals.entries(top):
        if not is_ours(path, path):
            raise SparedError(DATA)
        paths.append(path)
    if top in mounts.table():
        raise SparedError("a filesystem is mounted on it")
    for path in (*reversed(paths), top):
        with places.beside(path) as name:
            if os.path.isdir(name) and not os.path.islink(name):
                if os.listdir(name):
                    raise SparedError(DATA)
                os.rmdir(name)
            elif is_ours(path, name):
                os.unlink(name)
