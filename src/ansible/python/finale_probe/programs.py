"""The programs of supervisord. It starts them, so no trace shows who asked for that."""

from __future__ import annotations

import os
import re

from finale_probe import processes
from finale_probe.files import Change
from finale_probe.processes import Process
from finale_probe.states import State, state_of
from finale_probe.things import REQUESTED, Thing, thing

# The part of such a process, which has no command line to be known by.
PART = "supervisord"
SECTION = re.compile(
    r"^\[(?:program|fcgi-program|eventlistener|group):\s*([^\]\s]+)\s*\](.*?)(?=^\[|\Z)", re.MULTILINE | re.DOTALL
)
COMMAND = re.compile(r"^command\s*[=:]\s*[\"']?([^\s\"']+)", re.MULTILINE)
NAME = re.compile(rb"(?:^|\0)SUPERVISOR_(?:GROUP|PROCESS)_NAME=([^\0]*)")
IN_A_CONTAINER = re.compile(rb"^NSpid:\t\d+\t", re.MULTILINE)
# Of a process's name in the kernel.
NAME_LIMIT = 15


def sections_in(state: State | None) -> dict[str, str]:
    """By the name of each, what its process will be called."""
    sections = SECTION.findall(os.fsdecode(state.content or b"")) if state else []
    return {name: os.path.basename("".join(COMMAND.findall(body)[-1:]))[:NAME_LIMIT] for name, body in sections}


def defined_by(changes: dict[str, Change], may_have_started: bool) -> list[Thing]:
    """A program whose section is ours is ours, whoever starts it, unless it ran before."""
    added = []
    for path, (before, standing) in changes.items():
        if standing == REQUESTED and not (before and before.content is None):
            old = sections_in(before)
            added += [(name, called) for name, called in sections_in(state_of(path)).items() if name not in old]
    earlier = Running(processes.running()).names if added and not may_have_started else set()
    return [thing("process", name, REQUESTED, PART, called=called) for name, called in added if name not in earlier]


class Running:
    """supervisord puts a program's name in its environment, which may be closed to us, or overwritten with a title."""

    def __init__(self, running: dict[int, Process]) -> None:
        self.names: set[str] = set()
        self.nameless: set[str] = set()
        for pid, process in running.items():
            names = NAME.findall(processes.read(pid, "environ"))
            is_its_child = process.parent in running and running[process.parent].name == PART
            if (names or is_its_child) and not IN_A_CONTAINER.search(processes.read(pid, "status")):
                self.names.update(map(os.fsdecode, names))
                self.nameless.update(() if names else [process.name])

    def has(self, name: str, called: str) -> bool:
        return name in self.names or called in self.nameless
