"""Files, their lines, and their modes and owners."""

from __future__ import annotations

import binascii
import contextlib
import json
import os
import re

from finale_probe import crontab, look, reversals, tools
from finale_probe.brief import CRONTABS
from finale_probe.states import CONTENT_LIMIT, State, state_of
from finale_probe.undo import hunks, places
from finale_probe.undo.item import DeclinedError, Item, SparedError, is_there, trying

CHANGED = "it has changed since"
EMPTY = State(False, content=b"").seal
# What an apply took out of these is not put back, since that would let somebody in again.
ACCESS = re.compile(r"/authorized_keys|/etc/sudoers|/etc/doas")


def undo(items: list[Item], rewrites: list[dict[str, object]]) -> None:
    """`items` are files and lines."""
    by_path: dict[str, list[Item]] = {}
    for item in sorted(items, key=lambda item: -item.maker):
        by_path.setdefault(item.name, []).append(item)
    for path, own in by_path.items():
        if path.startswith(CRONTABS) and os.geteuid() != 0:
            edit_crontab(path, own)
            continue
        with trying(*own), places.beside(path) as name:
            before = state_of(name)
            undo_path(name, own)
            if before and (after := state_of(name)) and after.stamp != before.stamp:
                rewrites.append(reversals.rewrite(path, before, after))


def undo_path(name: str, items: list[Item]) -> None:
    """The latest come first."""
    files = [item for item in items if item.kind == "file"]
    if any(remove(name, item) for item in files):
        return
    restored_at = None
    for item in (item for item in items if item.kind == "line" and "earlier" in item.reversal):
        restored_at = item.maker if overwrite(name, item) else restored_at
    for item in (item for item in items if item.kind == "line" and not item.outcome):
        with trying(item):
            if "earlier" in item.reversal and restored_at is None and not overwrite(name, item):
                raise DeclinedError(CHANGED)
            # What came after the file was written whole has gone with that.
            if restored_at is None or item.maker <= restored_at:
                edit(name, item)
    for item in files:
        with trying(item):
            if not remove(name, item):
                # One that a task only made for a program to fill is no work of that task any more.
                is_data = not item.is_requested or item.name.startswith("/var/log/") or EMPTY in item.reversal["seals"]
                raise SparedError("it holds data") if is_data else DeclinedError(CHANGED)


def remove(name: str, item: Item) -> bool:
    if state := state_of(name):
        is_empty = state.content is not None and not any(reversals.split(item.name, state.content)[1])
        if not {state.seal, reversals.EMPTY if is_empty else ""}.intersection(item.reversal["seals"]):
            return False
        os.unlink(name)
    return True


def earlier(item: Item) -> State:
    copy = json.loads(item.reversal["earlier"])
    content = binascii.a2b_base64(copy["content"])
    return State(False, tuple(copy["attributes"]), content, (0, 0, copy["time"]), copy["is_link"])


def overwrite(name: str, item: Item) -> bool:
    """Gives a file its earlier content, if it still has ours."""
    if not (now := state_of(name)) or now.seal not in item.reversal["seals"]:
        return False
    wanted = earlier(item)
    # Another item knows whether the mode and owner are still ours.
    places.write(name, now, wanted._replace(attributes=now.attributes) if now.is_link == wanted.is_link else wanted)
    return True


def reverted(item: Item, content: bytes) -> bytes:
    if item.is_taken and ACCESS.search(item.name):
        raise SparedError("what was taken out of it could let somebody in again")
    if (text := hunks.revert(item.name, content, item.reversal.get("hunks", []))) is None:
        raise DeclinedError(CHANGED)
    return text


def edit(name: str, item: Item) -> None:
    if not (item.is_taken or is_there(item) or "earlier" in item.reversal) or not item.reversal.get("hunks"):
        return
    if not (now := state_of(name, 16 * CONTENT_LIMIT)) or now.content is None or now.is_link:
        raise DeclinedError(CHANGED)
    if (content := reverted(item, now.content)) != now.content:
        # A file that is again as it was has its time again, by which a purge tells that nobody has edited it.
        is_as_before = State(False, content=content).seal == item.reversal.get("was")
        places.write(
            name, now, State(False, now.attributes, content, (0, 0, item.reversal.get("was_at", 0) * is_as_before))
        )


def edit_crontab(path: str, items: list[Item]) -> None:
    """A user's own, which only the program may write."""
    for item in items:
        with trying(item):
            if path != crontab.path():
                raise DeclinedError("it is another user's")
            content = reverted(item, crontab.read() or b"")
            tools.act("crontab", "-" if content.strip() else "-r", given=content)


def restore_attributes(item: Item) -> None:
    with trying(item), places.beside(item.name) as name:
        if (now := state_of(name, -1)) and not now.is_link and now.attributes == tuple(item.sign["attributes"]):
            places.set_attributes(name, json.loads(item.reversal["earlier"]))


def put_back(item: Item) -> None:
    with trying(item), contextlib.suppress(FileNotFoundError):
        item.outcome = look.GONE
        with places.beside(item.name) as name:
            if not os.path.lexists(name):
                item.outcome = None
                if ACCESS.search(item.name):
                    raise SparedError("it could let somebody in again")
                places.write(name, None, earlier(item))
