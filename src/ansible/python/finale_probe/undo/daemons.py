"""Units, processes, and the programs of supervisord."""

from __future__ import annotations

import contextlib
import os
import signal
import time

from finale_probe import look, processes, programs, tools, units
from finale_probe.undo import places
from finale_probe.undo.item import DeclinedError, Item, is_there, trying

SECONDS_TO_END = 60
DEPENDENTS = ("RequiredBy", "RequisiteOf", "BoundBy", "ConsistsOf")


def undo(items: list[Item]) -> None:
    # Their supervisord may be among the units.
    for item in (item for item in items if item.part == programs.PART):
        with trying(item):
            end(item)
    running = [item for item in items if item.kind == "unit" and not item.part]
    with trying(*running):
        stop_units(units.instances_of([item.name for item in running]))
    if any(item.stays for item in running):
        return
    for item in (item for item in items if not item.outcome):
        with trying(item):
            unlink(item) if item.kind == "unit" else end(item)


def dependents(names: list[str]) -> list[str]:
    """The other active units that systemd would stop with these."""
    shown = (
        tools.ask("systemctl", "show", "--value", f"--property={','.join(DEPENDENTS)}", "--", *names) if names else b""
    )
    return sorted(set(os.fsdecode(shown).split()).intersection(units.active() or ()).difference(names))


def stop_units(names: list[str]) -> None:
    if others := dependents(names):
        raise DeclinedError(f"{others[0]} runs, and would be stopped with it")
    services = [name for name in names if name.endswith(".service")]
    # A timer or a socket would start its service again.
    for batch in filter(None, ([name for name in names if name not in services], services)):
        tools.act("systemctl", "stop", "--", *batch)
    if names:
        tools.ask("systemctl", "reset-failed", "--", *names, check=False)


def unlink(item: Item) -> None:
    with places.beside(item.part) as name:
        if not os.path.islink(name):
            raise DeclinedError("a file is in the place of its link")
        os.unlink(name)
    # As `systemctl disable` does.
    if units.LINK.match(folder := os.path.dirname(item.part)):
        with contextlib.suppress(OSError), places.beside(folder) as name:
            os.rmdir(name)


def end(item: Item) -> None:
    """It is never killed, since it may be writing its data."""
    look.forget()
    if item.part == programs.PART and is_there(item):
        tools.act("supervisorctl", "stop", f"{item.name}:*")
        tools.act("supervisorctl", "remove", item.name)
    elif item.part != programs.PART:
        for pid in look.pids_of(item.name, item.part, item.sign):
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGTERM)
    deadline = time.monotonic() + SECONDS_TO_END
    while is_there(item):
        if time.monotonic() > deadline:
            raise DeclinedError(f"it still runs, {SECONDS_TO_END} s after it was asked to end")
        time.sleep(0.05)
        look.forget()


def family(items: list[Item]) -> set[int]:
    """The processes of these items, with their descendants."""
    running = processes.running()
    pids = {pid for it in items if "pid" in it.sign for pid in look.pids_of(it.name, it.part, it.sign)}
    while children := {pid for pid, process in running.items() if process.parent in pids} - pids:
        pids |= children
    return pids


def reload() -> None:
    if os.path.isdir("/run/systemd/system") and os.geteuid() == 0:
        tools.act("systemctl", "daemon-reload")


def load_again(item: Item) -> None:
    """As the apply did, once its settings are undone."""
    with trying(item):
        if item.name in (units.active() or ()):
            tools.act(
                "systemctl", "try-restart" if item.part == "restart" else "try-reload-or-restart", "--", item.name
            )
        else:
            item.outcome = look.GONE


def start_again(item: Item) -> None:
    with trying(item):
        if (
            is_there(item)
            or tools.ask("systemctl", "show", "--value", "-pLoadState", "--", item.name).strip() != b"loaded"
        ):
            item.outcome = look.GONE
        else:
            tools.act("systemctl", "start", "--no-block", "--", item.name)
