"""From the state of paths before and after a task, to the files, directories and lines that it made."""

from __future__ import annotations

import json
import os
import re
from collections import Counter
from typing import NamedTuple

from finale_probe import reversals, things
from finale_probe.brief import CRONTABS, Brief, lineage
from finale_probe.reversals import Reversal
from finale_probe.states import State, state_of
from finale_probe.things import ALTERED, BY_PRODUCT, GONE, LINES_LIMIT, REQUESTED, SUSPECTED, Thing, thing

BACKUP = re.compile(r".*~$")
SYSV_LINK = re.compile(r"/etc/(rc\.d/)?rc.\.d/")


class Change(NamedTuple):
    # None if there was nothing.
    before: State | None
    # What it means that this writer changed it.
    standing: str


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
            found += deleted(path, before, standing) if before else []
        elif before is None or before.is_directory != after.is_directory:
            new[path] = standing
            found += deleted(path, before, standing) if before else []
            found += new_tree(brief, path, after, standing)
        elif standing != BY_PRODUCT:
            found += altered(brief, path, before, after, standing)
    return found


def rewrites(brief: Brief, changes: dict[str, Change]) -> list[dict[str, object]]:
    """The files that were there, and that the task has written. The provider knows which of them are ours."""
    written = ((path, it.before) for path, it in changes.items() if it.before and it.standing == REQUESTED)
    return [
        reversals.rewrite(path, None if brief.overwrites else before, after)
        for path, before in written
        if path not in brief.foreign and (after := state_of(path)) and after.stamp != before.stamp
    ]


def reversible(made: Thing, reversal: Reversal | None) -> Thing:
    return made if reversal is None else {**made, "reversal": reversal}


def deleted(path: str, before: State, standing: str) -> list[Thing]:
    """A reversal without a copy says that the task has taken away what cannot be put back."""
    reversal = (reversals.copy_of(path, before) or {"was": before.seal}) if standing == REQUESTED else None
    return [] if standing == SUSPECTED else [reversible(thing("file", path, GONE), reversal)]


def is_our_own(brief: Brief, path: str, standing: str) -> bool:
    """Not what a package or a daemon has made."""
    return standing == REQUESTED or (
        standing == BY_PRODUCT and (brief.role == "account" or path in lineage(brief.tree))
    )


def new_tree(brief: Brief, path: str, state: State, standing: str) -> list[Thing]:
    if not state.is_directory:
        return new_file(brief, path, state, standing)
    named = [other for other in brief.named if other.startswith(f"{path}/") and os.path.lexists(other)]
    inside = os.listdir(path) if os.access(path, os.R_OK) else []
    # It was only made on the way to something else, and others may come to use it too.
    if len(inside) == 1 and not brief.names(path) and (only := state_of(inner := os.path.join(path, inside[0]))):
        is_settings = standing == REQUESTED and is_in_passing(brief, path) and not named
        return [
            reversible(thing("directory", path, lesser(standing)), {} if is_our_own(brief, path, standing) else None),
            *([] if is_settings else new_tree(brief, inner, only, standing)),
        ]
    if is_in_passing(brief, path) and not named:
        standing = lesser(standing)
    made = thing("directory", path, standing, had_content=not brief.names(path) and has_files(path))
    found = [reversible(made, reversals.of_a_tree(path, brief) if is_our_own(brief, path, standing) else None)]
    for other in named:
        if inner_state := state_of(other):
            found += new_tree(brief, other, inner_state, standing)
    return found


def new_file(brief: Brief, path: str, state: State, standing: str) -> list[Thing]:
    # Others add their lines to such a file, which is then not ours to remove.
    if state.content and standing == REQUESTED and (brief.role == "editor" or path.startswith(CRONTABS)):
        lines = [] if BACKUP.match(path) else edited(brief, path, state._replace(content=b""), state, standing)
        return [
            reversible(thing("file", path, BY_PRODUCT), {"seals": [reversals.EMPTY if lines else state.seal]}),
            *lines,
        ]
    # Only a link that starts a service says anything, and a package's goes with the package.
    if SYSV_LINK.match(path) and (standing != REQUESTED or not os.path.basename(path).startswith("S")):
        return []
    is_own = is_our_own(brief, path, standing) and not is_in_passing(brief, path) and brief.has_written(path)
    if BACKUP.match(path) or is_in_passing(brief, path):
        standing = lesser(standing)
    made = thing("file", path, standing, had_content=has_meaning(state))
    return [reversible(made, {"seals": [state.seal]} if is_own else None)]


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
        made = thing(kind, path, ALTERED, "attributes", attributes=after.attributes)
        found.append(reversible(made, {"earlier": json.dumps(before.attributes)}))
    if before.content is not None and after.content is not None:
        found += edited(brief, path, before, after, standing, brief.sets_content)
    elif not after.is_directory and before.version != after.version:
        # Without its earlier content, only the task's word shows that this is more than a program's own state.
        is_work = standing == REQUESTED and brief.names(path)
        found.append(
            thing("line", path, standing if is_work or standing == SUSPECTED else ALTERED, "all", version=after.version)
        )
    return found


def edited(brief: Brief, path: str, before: State, after: State, standing: str, is_set: bool = False) -> list[Thing]:
    if before.content == after.content:
        return []
    is_own = standing == REQUESTED and path not in brief.foreign
    made = changed_lines(path, before.content or b"", after.content or b"", standing, is_set)
    return [reversible(made, reversals.of_an_edit(path, before, after, brief.overwrites) if is_own else None)]


def changed_lines(path: str, before: bytes, after: bytes, standing: str, is_set: bool) -> Thing:
    """A look knows lines by their digests, each with how often the file had it before."""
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
    return change
