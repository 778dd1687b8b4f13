"""Daemons: the processes that a task leaves running."""

from __future__ import annotations

import contextlib
import os
import resource
import time
from typing import TYPE_CHECKING, Callable, Container, NamedTuple

from finale_probe import things
from finale_probe.brief import Brief
from finale_probe.things import ALTERED, BY_PRODUCT, GONE, REQUESTED, Thing, thing

if TYPE_CHECKING:
    from finale_probe.trace import Trace

# Linux has not enforced it since 2.4, and every daemon inherits it.
RLIMIT_LOCKS = 10
# What tools start for themselves, and what ends when it is idle.
HELPERS = {"gpg-agent", "dirmngr", "keyboxd", "scdaemon", "ssh", "dbus-daemon", "git"}
# Daemons that take this much more of a processor, in hundredths of a second, are at their work.
TICKS_TO_START = 50
SECONDS_TO_START = 5


class Process(NamedTuple):
    name: str
    parent: int
    # With its id, this tells it from any other since the boot.
    started: int
    is_awake: bool
    # Both count its ended children too. The second grows with each of those, however brief.
    ticks: int
    faults: int


def read(pid: int, name: str) -> bytes:
    with contextlib.suppress(OSError), open(f"/proc/{pid}/{name}", "rb", buffering=0) as file:
        return file.read()
    return b""


def running() -> dict[int, Process]:
    found: dict[int, Process] = {}
    # Twice, since one may fork and exit between the listing and the reading.
    for _ in range(2 if os.path.isdir("/proc/self") else 0):
        for pid in sorted(set(map(int, filter(str.isdigit, os.listdir("/proc")))) - found.keys()):
            head, _, tail = read(pid, "stat").rpartition(b") ")
            if (fields := tail.split()) and fields[0] != b"Z":
                found[pid] = Process(
                    name=os.fsdecode(head.partition(b"(")[2]),
                    parent=int(fields[1]),
                    started=int(fields[19]),
                    is_awake=fields[0] in (b"R", b"D"),
                    ticks=sum(map(int, fields[11:15])),
                    faults=int(fields[7]) + int(fields[8]),
                )
    return found


def is_among(pid: int, process: Process, others: dict[int, Process]) -> bool:
    return pid in others and others[pid].started == process.started


def command_of(pid: int) -> str:
    """A digest, since a command line may have a secret."""
    return things.digest(read(pid, "cmdline").rstrip(b"\0 "))


def has_lost_its_program(pid: int) -> bool:
    try:
        program = os.readlink(f"/proc/{pid}/exe")
    except OSError:
        return False
    return program.endswith(" (deleted)") and not os.path.exists(program[: -len(" (deleted)")])


class Before:
    def __init__(self) -> None:
        self.processes = running()
        self.marker: int | None = None

    def mark(self) -> None:
        """Where nothing traces our descendants, they are known by a limit that they inherit."""
        if self.processes and resource.getrlimit(RLIMIT_LOCKS)[0] == resource.RLIM_INFINITY:
            self.marker = (1 << 62) + int.from_bytes(os.urandom(6), "big")
            resource.setrlimit(RLIMIT_LOCKS, (self.marker, resource.RLIM_INFINITY))

    def ours(self, among: dict[int, Process], family: Container[int]) -> set[int]:
        new = [pid for pid, process in among.items() if not is_among(pid, process, self.processes)]
        return {pid for pid in new if pid in family or (self.marker and b"%d" % self.marker in read(pid, "limits"))}

    def settled(self, family: Callable[[], Container[int]]) -> dict[int, Process]:
        """What runs once the task's daemons have started. Until then one has the name of its launcher."""
        deadline = time.monotonic() + SECONDS_TO_START
        earlier: dict[int, Process] = {}
        most_ticks = 0
        while True:
            after = running()
            ours = {pid: after[pid] for pid in self.ours(after, family() if after.keys() - self.processes else ())}
            ticks = sum(it.ticks for it in ours.values())
            most_ticks = most_ticks or ticks + TICKS_TO_START
            # One look is not enough: it may find a script asleep, and the child that it waits for gone.
            is_at_rest = ours == earlier and not any(it.is_awake for it in ours.values())
            if is_at_rest or ticks >= most_ticks or time.monotonic() > deadline:
                return after
            earlier = ours
            time.sleep(0.01)

    def changes(self, after: dict[int, Process], brief: Brief, trace: Trace) -> list[Thing]:
        ours = self.ours(after, trace.family)
        ended = {process.name for pid, process in self.processes.items() if not is_among(pid, process, after)}
        stopped = {
            name
            for name in ended - {after[pid].name for pid in ours}
            if any(name.startswith(it) for it in brief.words if len(it) > 3)
        }
        found = [thing("process", name, GONE) for name in stopped if brief.role == "service"]
        for pid in sorted(pid for pid in ours if after[pid].parent not in ours):
            process, command = after[pid], command_of(pid)
            if process.name in HELPERS and process.name not in brief.words:
                continue
            if brief.role == "package" or trace.family.get(pid) == "package":
                standing = BY_PRODUCT
            else:
                standing = ALTERED if brief.role == "service" and process.name in ended else REQUESTED
            twins = (other for other in after.keys() - ours if after[other].name == process.name)
            is_unique = all(command_of(other) != command for other in twins)
            found.append(
                thing("process", process.name, standing, command, pid=pid, started=process.started, is_unique=is_unique)
            )
        return found
