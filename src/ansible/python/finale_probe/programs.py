"""The programs of supervisord. It starts them, so no trace shows who asked for that."""

from __future__ import annotations

import re

from finale_probe import files, processes
from finale_probe.files import Change, State
from finale_probe.things import REQUESTED, Thing, thing

# The part of such a process, which has no command line to be known by.
PART = "supervisord"
SECTION = re.compile(rb"^\[(?:program|fcgi-program|eventlistener|group):\s*([^\]\s]+)\s*\]", re.MULTILINE)


def names_in(state: State | None) -> set[bytes]:
    return set(SECTION.findall(state.content or b"")) if state else set()


def defined_by(changes: dict[str, Change]) -> list[Thing]:
    """A program whose section is ours is ours, whoever starts it."""
    return [
        thing("process", name.decode(errors="replace"), REQUESTED, PART)
        for path, (before, standing) in changes.items()
        if standing == REQUESTED and not (before and before.content is None)
        for name in sorted(names_in(files.state_of(path)) - names_in(before))
    ]


def of_process(pid: int) -> set[str]:
    """The names that supervisord gave a process as it started it, or its forebear."""
    found = re.findall(rb"(?:^|\0)SUPERVISOR_(?:GROUP|PROCESS)_NAME=([^\0]*)", processes.read(pid, "environ"))
    return {name.decode(errors="replace") for name in found}
