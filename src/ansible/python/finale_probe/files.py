"""From the state of paths before and after a task, to the files, directories and lines that it made."""

from __future__ import annotations

import os
import re
import stat
from collections import Counter
from typing import NamedTuple

from finale_probe import things
from finale_probe.brief import CRONTABS, Brief, lineage
from finale_probe.things import ALTERED, BY_PRODUCT, GONE, LINES_LIMIT, REQUESTED, SUSPECTED, Thing, thing

CONTENT_LIMIT = 4 << 20
BACKUP = re.compile(r".*~$")
SYSV_LINK = re.compile(r"/etc/(rc\.d/)?rc.\.d/")


class State(NamedTuple):
    """What is at a path. Each field is None if it is not known."""

    is_directory: bool
    # The mode, owner and group.
    attributes: tuple[int, int, int] | None = None
    # For a link, its target.
    content: bytes | None = None
    # Differs once it was written or replaced.
    version: tuple[int, int, int] | None = None


class Change(NamedTuple):
    # None if there was nothing.
    before: State | None
    # What it means that this writer changed it.
    standing: str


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
    return State(stat.S_ISDIR(found.st_mode), attributes, content, (found.st_ino, found.st_size, found.st_mtime_ns))


def has_meaning(state: State) -> bool:
    return state.content is None or any(map(things.is_meaningful, things.lines_of(state.content)))


def has_files(directory: str) -> bool:
    return any(files for _, _, files in os.walk(directory))


def describe(brief: Brief, changes: dict[str, Change]) -> list[Thing]:
    found: list[Thing] = []
    new: dict[str, str] = {}
    for path, (before, standing) in sorted(changes.items()):
        # A new directory stands for what is in it, but a by-product not for what was requested.
        if (around := {new[above] for above in lineage(path) if above in new}) and (
            REQUESTED in around or standing != REQUESTED
        ):
            continue
        after = state_of(path)
        if after is None:
            found += [thing("file", path, GONE)] if before and standing != SUSPECTED else []
        elif before is None or before.is_directory != after.is_directory:
            new[path] = standing
            found += new_tree(brief, path, after, standing)
        elif standing != BY_PRODUCT:
            found += altered(brief, path, before, after, standing)
    return found


def new_tree(brief: Brief, path: str, state: State, standing: str) -> list[Thing]:
    if not state.is_directory:
        return new_file(brief, path, state, standing)
    named = [other for other in brief.named if other.startswith(f"{path}/") and os.path.lexists(other)]
    inside = os.listdir(path) if os.access(path, os.R_OK) else []
    # It was only made on the way to something else, and others may come to use it too.
    if len(inside) == 1 and not brief.names(path) and (only := state_of(inner := os.path.join(path, inside[0]))):
        is_settings = standing == REQUESTED and is_in_passing(brief, path) and not named
        return [
            thing("directory", path, lesser(standing)),
            *([] if is_settings else new_tree(brief, inner, only, standing)),
        ]
    if is_in_passing(brief, path) and not named:
        standing = lesser(standing)
    found = [thing("directory", path, standing, had_content=not brief.names(path) and has_files(path))]
    for other in named:
        if inner_state := state_of(other):
            found += new_tree(brief, other, inner_state, standing)
    return found


def new_file(brief: Brief, path: str, state: State, standing: str) -> list[Thing]:
    # Others add their lines to such a file, which is then not ours to remove.
    if state.content and standing == REQUESTED and (brief.role == "editor" or path.startswith(CRONTABS)):
        lines = [] if BACKUP.match(path) else changed_lines(path, b"", state.content, standing)
        return [thing("file", path, BY_PRODUCT), *lines]
    # Only a link that starts a service says anything, and a package's goes with the package.
    if SYSV_LINK.match(path) and (standing != REQUESTED or not os.path.basename(path).startswith("S")):
        return []
    if BACKUP.match(path) or is_in_passing(brief, path):
        standing = lesser(standing)
    return [thing("file", path, standing, had_content=has_meaning(state))]


def is_in_passing(brief: Brief, path: str) -> bool:
    """Whether it is among the hidden settings that a tool leaves in the home of whoever runs it."""
    home = os.path.realpath(os.path.expanduser("~"))
    if not path.startswith(f"{home}/.") or any(path in lineage(own) for own in brief.written):
        return False
    return not any(map(brief.names, lineage(path)[: -home.count("/") or None]))


def lesser(standing: str) -> str:
    return BY_PRODUCT if standing == REQUESTED else standing


def altered(brief: Brief, path: str, before: State, after: State, standing: str) -> list[Thing]:
    found = []
    if brief.names(path) and before.attributes not in (None, after.attributes):
        kind = "directory" if after.is_directory else "file"
        found.append(thing(kind, path, ALTERED, "attributes", attributes=after.attributes))
    if before.content is not None and after.content is not None:
        found += changed_lines(path, before.content, after.content, standing, brief.sets_content)
    elif not after.is_directory and before.version != after.version:
        # Without its earlier content, only the task's word shows that this is more than a program's own state.
        is_work = standing == REQUESTED and brief.names(path)
        found.append(
            thing("line", path, standing if is_work or standing == SUSPECTED else ALTERED, "all", version=after.version)
        )
    return found


def changed_lines(path: str, before: bytes, after: bytes, standing: str, is_set: bool = False) -> list[Thing]:
    """Lines leave the host only as digests, each with how often the file had it before."""
    if before == after:
        return []
    old, new = Counter(things.lines_of(before)), Counter(things.lines_of(after))
    added, removed = list(new - old), list(old - new)
    if path.startswith(CRONTABS):
        # The header that `crontab` writes has the time.
        added = [line for line in added if not line.startswith((b"#(", b"#DONOTEDIT"))]
    added = [line for line in added if things.is_meaningful(line)] or added
    if is_set:
        # With no new line to know it by, it is ours for as long as the whole file stays as it is.
        added, removed = added or [after], [before, *removed]
    change = thing("line", path, standing)
    change["lines"] = {things.digest(line): old[line] for line in added[:LINES_LIMIT]}
    change["removed_lines"] = [things.digest(line) for line in removed[:LINES_LIMIT]]
    return [change]
