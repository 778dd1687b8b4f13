"""What an undo needs to know of a change to a path: the twin of `reversal.rs`. None means that it cannot be undone."""

from __future__ import annotations

import binascii
import contextlib
import json
import os
import re
from typing import Any, Dict, Iterator

from finale_probe import things
from finale_probe.brief import CRONTABS, Brief
from finale_probe.states import COPY_LIMIT, State, state_of

Reversal = Dict[str, Any]

# The seal of a file that may go only once it has no lines.
EMPTY = "empty"
STAMPS_LIMIT, REWRITES_LIMIT = 100_000, 20_000
# Of the reversals of one task, as JSON.
SIZE_LIMIT = 5 << 20
# Above so many lines a comparison is slow, and the change counts as one hunk.
COMPARISON_LIMIT = 2000
PRIVATE = re.compile(rb"PRIVATE KEY|PuTTY-User-Key-File|AGE-SECRET-KEY")
ACCOUNTS = re.compile(r"/etc/(passwd|group|g?shadow)\b")
# `crontab` writes these anew each time.
HEADER = re.compile(rb"(# (DO NOT EDIT|\().*\n)*")


def within_limit(made: list[things.Thing]) -> list[things.Thing]:
    room = SIZE_LIMIT
    for it in (it for it in made if it.get("reversal")):
        if (size := len(json.dumps(it["reversal"]))) <= room:
            room -= size
        else:
            it["reversal"] = {"was": it["reversal"]["was"]} if it["standing"] == things.GONE else None
    return made


def encode(content: bytes) -> str:
    return binascii.b2a_base64(content, newline=False).decode()


def may_copy(path: str, content: bytes) -> bool:
    return len(content) <= COPY_LIMIT and not ACCOUNTS.match(path) and not PRIVATE.search(content)


def copy_of(path: str, before: State) -> Reversal | None:
    if before.content is None or not may_copy(path, before.content):
        return None
    facts = {"attributes": before.attributes, "time": before.version and before.version[2], "is_link": before.is_link}
    return {"earlier": json.dumps({"content": encode(before.content), **facts}), "was": before.seal}


def of_an_edit(path: str, before: State, after: State, is_whole: bool) -> Reversal | None:
    old, new = before.content or b"", after.content or b""
    if is_whole or b"\0" in old + new:
        copy = copy_of(path, before)
        return copy and {**copy, "seals": [after.seal]}
    (_, old_lines), (_, new_lines) = split(path, old), split(path, new)
    changes = list(differences(old_lines, new_lines))
    lost = b"".join(line for start, end, _, _ in changes for line in old_lines[start:end])
    if not may_copy(path, lost) or (lost and PRIVATE.search(old)) or len(changes) > things.LINES_LIMIT:
        return None
    hunks = [
        {
            "added": list(map(digest, new_lines[first:last])),
            "removed": [[digest(line), encode(line)] for line in old_lines[start:end]],
            "after": digest(new_lines[first - 1]) if first else "",
            "was_unterminated": end == len(old_lines) and old[-1:] not in (b"", b"\n"),
        }
        for start, end, first, last in changes
    ]
    return {"hunks": hunks, "was": before.seal, "was_at": before.version[2] if before.version else 0}


def split(path: str, content: bytes) -> tuple[bytes, list[bytes]]:
    """Its header, and its other lines without their ends."""
    header = HEADER.match(content) if path.startswith(CRONTABS) else None
    at = header.end() if header else 0
    lines = content[at:].split(b"\n")
    return content[:at], lines if lines[-1] else lines[:-1]


def digest(line: bytes) -> str:
    return things.digest(b"".join(things.lines_of(line)))


def differences(old: list[bytes], new: list[bytes]) -> Iterator[tuple[int, int, int, int]]:
    """Each range of the old lines that has become a range of the new."""
    head = next((at for at, pair in enumerate(zip(old, new)) if pair[0] != pair[1]), min(len(old), len(new)))
    old, new = old[head:], new[head:]
    while old and new and old[-1] == new[-1]:
        del old[-1], new[-1]
    if old and new and 2 < len(old) + len(new) <= COMPARISON_LIMIT:
        from difflib import SequenceMatcher

        for tag, start, end, first, last in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
            if tag != "equal":
                yield head + start, head + end, head + first, head + last
    elif old or new:
        yield head, head + len(old), head, head + len(new)


def entries(top: str) -> Iterator[str]:
    """All that is in a directory, without following a link."""
    for folder, folders, names in os.walk(top):
        yield from (os.path.join(folder, name) for name in (*folders, *names))


def key(path: str) -> str:
    return things.digest(things.written(path).encode())


def of_a_tree(top: str, brief: Brief) -> Reversal | None:
    stamps = {}
    for count, path in enumerate(entries(top)):
        if count >= STAMPS_LIMIT:
            return None
        with contextlib.suppress(OSError):
            if brief.has_written(path) and (state := state_of(path, -1)):
                stamps[key(path)] = state.stamp
    return {"stamps": stamps}


def rewrite(path: str, before: State | None, after: State) -> dict[str, object]:
    """Keeps a file ours that we write again. With no `before`, nothing of what was there is left in it."""
    was = before and {"seal": before.seal, "stamp": before.stamp}
    return {"name": things.written(path), "was": was, "now": {"seal": after.seal, "stamp": after.stamp}}


def rewrites_in_tree(brief: Brief) -> list[dict[str, object]]:
    """What git or pip has written in its own directory, where no thing stands for a single file."""
    fresh = list(filter(brief.has_written, entries(brief.tree)))
    if os.path.isdir(own := f"{brief.tree}/.git") and not all(path.startswith(own) for path in fresh):
        from finale_probe import tools

        # A program that runs from a checkout may keep its data there.
        listed = tools.ask("git", "-C", brief.tree, "ls-files", "-z", "--recurse-submodules", check=False)
        tracked = {f"{brief.tree}/{name}" for name in os.fsdecode(listed).split("\0")}
        fresh = [path for path in fresh if path in tracked or "/.git/" in path or os.path.isdir(path)]
    return [
        {**rewrite(path, None, state), "is_of_a_tree": True}
        for path in fresh[:REWRITES_LIMIT]
        if (state := state_of(path))
    ]
