"""The order of an undo: daemons, files and lines, packages, directories, and accounts."""

from __future__ import annotations

import os
import pwd
import signal
import sys
from typing import Any

from finale_probe import answer, look
from finale_probe.brief import lineage
from finale_probe.undo import accounts, daemons, directories, files, managers, packages, wheels
from finale_probe.undo.item import UNDONE, DeclinedError, Item, is_there, trying

HALTED = {DeclinedError.outcome: "a daemon could not be stopped, and may need it"}


def start(fields: dict[str, Any]) -> None:
    """Answers in place of the module, which is only the carrier."""
    # A package manager that loses its connection must not stop half way.
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    items = [Item(thing) for thing in fields["things"]]
    rewrites: list[dict[str, object]] = []
    for item in items:
        if not (item.is_taken or is_there(item)):
            item.outcome = look.GONE
        elif fields["is_halted"] or (fields["is_stand_in"] and not is_ownerless(item)):
            item.outcome = HALTED if fields["is_halted"] else {"unseen": "the user who made it cannot log in"}
    is_halted = not undo(items, rewrites)
    look.forget()
    print("{}")
    said = {"sights": list(map(last_word, items)), "rewrites": rewrites, "is_halted": is_halted}
    answer.Trailer(fields["marker"]).send(said)
    sys.exit()


def is_ownerless(item: Item) -> bool:
    """A user could have made its things up. So root undoes only the files of one who is no more."""
    is_a_path = item.kind in ("file", "directory") and not item.part and not item.is_taken
    return is_a_path and os.lstat(item.name).st_uid not in {account.pw_uid for account in pwd.getpwall()}


def undo(items: list[Item], rewrites: list[dict[str, object]]) -> bool:
    """Tells whether the daemons could be stopped."""

    def of(*kinds: str, is_taken: bool = False) -> list[Item]:
        return [item for item in items if item.kind in kinds and item.is_taken == is_taken and not item.outcome]

    running = [item for item in of("unit", "process") if item.is_requested or look.sight(item.thing) == look.ORPHAN]
    daemons.undo(running)
    look.forget()
    if any(item.stays and is_there(item) for item in running):
        for item in items:
            item.outcome = item.outcome or HALTED
        return False

    # To edit a file of a tree would make that look changed.
    trees = {item.name for item in of("directory") if item.reversal.get("stamps")}
    paths = [item for item in (*of("file", "line"), *of("line", is_taken=True)) if item.part != "attributes"]
    whole = {item.name for item in paths if item.kind == "file"}
    later = [item for item in paths if item.name not in whole and trees.intersection(lineage(item.name))]
    files.undo([item for item in paths if item not in later], rewrites)
    for item in (item for item in of("file", "directory") if item.part == "attributes"):
        files.restore_attributes(item)
    for item in (item for item in of("user") if item.part):
        accounts.leave_group(item)

    with trying(*(of_pip := [item for item in of("package") if item.part.startswith("/")])):
        wheels.undo(of_pip)
    restored = {item.name for item in items if item.kind == "line" or item.part == "attributes"}
    for name, manager in (("dpkg", managers.Dpkg), ("rpm", managers.Rpm)):
        if installed := [item for item in of("package") if item.part == name]:
            with trying(*installed):
                packages.undo(manager(), installed, of("unit", "process"), restored)

    directories.undo(of("directory"))
    files.undo([item for item in later if item.is_taken or is_there(item)], rewrites)
    for item in of("file", is_taken=True):
        files.put_back(item)

    # An account that came with a package, or with a user, stays with that.
    staying = {item.maker for item in items if item.stays and item.kind in ("package", "user") and item.is_requested}
    accounts.undo([item for item in of("user", "group") if item.is_requested or item.maker not in staying])

    if any(item.outcome == UNDONE and "/systemd/" in item.name + item.part for item in items):
        with trying():
            daemons.reload()
    for item in of("unit", is_taken=True):
        if not item.part:
            daemons.start_again(item)
        elif any(it.outcome == UNDONE for it in paths):
            daemons.load_again(item)
    return True


def last_word(item: Item) -> str | dict[str, str]:
    """Only a look says that a thing is gone."""
    if item.is_taken or item.outcome == look.GONE:
        return item.outcome or look.GONE
    if not is_there(item):
        return {"unpurged": item.unpurged} if item.unpurged else UNDONE
    return item.outcome if isinstance(item.outcome, dict) else look.sight(item.thing)
