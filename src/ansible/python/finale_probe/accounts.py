"""Users, groups and memberships."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, NamedTuple

from finale_probe.brief import Brief
from finale_probe.things import ALTERED, BY_PRODUCT, GONE, REQUESTED, SUSPECTED, Thing, digest, thing

if TYPE_CHECKING:
    from finale_probe.trace import Trace


class Accounts(NamedTuple):
    # The id of each.
    users: dict[str, str]
    groups: dict[str, str]
    # Each user with a group that it is in.
    members: set[tuple[str, str]]
    # A digest of each user's line.
    rows: dict[str, str]


def read() -> Accounts:
    users, groups = rows("/etc/passwd"), rows("/etc/group")
    members = {(user, row[0]) for row in groups for user in row[3].split(",") if user}
    lines = {row[0]: digest(os.fsencode(":".join(row))) for row in users}
    return Accounts({row[0]: row[2] for row in users}, {row[0]: row[2] for row in groups}, members, lines)


def rows(path: str) -> list[list[str]]:
    with open(path, "rb") as file:
        return [row for row in (os.fsdecode(line).strip().split(":") for line in file) if len(row) > 3]


def changes(before: Accounts, brief: Brief, trace: Trace) -> list[Thing]:
    after, found = read(), []

    def add(kind: str, name: str, database: str, part: str = "", **sign: object) -> None:
        writes = trace.writes.get(database)
        if writes and not writes.roles:
            return
        is_alone = writes is not None and not writes.is_contested and trace.covers(database)
        is_of_a_package = brief.role == "package" or (writes is not None and writes.roles == {"package"})
        # A user's own group goes with it.
        if is_of_a_package or (kind == "group" and name in after.users and name not in before.users):
            standing = BY_PRODUCT if is_alone or name in brief.words else SUSPECTED
        else:
            standing = REQUESTED if is_alone or name in brief.words else SUSPECTED
        found.append(thing(kind, name, standing, part, **sign))

    for kind, database, old, new in (
        ("user", "/etc/passwd", before.users, after.users),
        ("group", "/etc/group", before.groups, after.groups),
    ):
        found += [thing(kind, name, GONE) for name in old.keys() - new.keys()]
        for name in sorted(new.keys() - old.keys()):
            add(kind, name, database, id=new[name])
    for user in brief.words & before.rows.keys() & after.rows.keys():
        found += [thing("user", user, ALTERED, row=after.rows[user])] if before.rows[user] != after.rows[user] else []
    for user, group in sorted(after.members - before.members):
        if user in before.users:
            add("user", user, "/etc/group", group)
    return found
