"""The units of systemd. Process 1 starts and links them, so no trace shows who asked for that."""

from __future__ import annotations

import os
import re
from typing import Iterable, Mapping

from finale_probe import things
from finale_probe.brief import Brief
from finale_probe.things import BY_PRODUCT, GONE, REQUESTED, SUSPECTED, Thing, thing

TYPES = "service|socket|timer|path|mount|automount"
FILE = re.compile(rf"(?:/etc|/run|(?:/usr(?:/local)?)?/lib)/systemd/system/([^/]+\.(?:{TYPES}))$")
LINK = re.compile(r"/etc/systemd/system/[^/]+\.(wants|requires|upholds)(/[^/]+)?$")
# What playbooks often call a unit on Debian.
ALIASES = {"ssh.service": ("sshd",), "mariadb.service": ("mysql", "mysqld")}
# These come and go with logins.
OF_SESSIONS = re.compile(r"user(-runtime-dir)?@|run-|sshd?@|.*getty@")


def listed() -> dict[str, tuple[str, str]]:
    """Whether each unit that is not inactive is loaded, and its state."""
    from finale_probe import tools

    if not os.path.isdir("/run/systemd/system"):
        return {}
    said = tools.ask("systemctl", "list-units", "--plain", "--no-legend", "--full", f"--type={TYPES.replace('|', ',')}")
    return {row[0]: (row[1], row[2]) for row in map(str.split, os.fsdecode(said).splitlines()) if row[2] != "inactive"}


def active() -> set[str] | None:
    """None if systemd does not answer this user."""
    try:
        return {name for name, (_, state) in listed().items() if state != "failed" and not OF_SESSIONS.match(name)}
    except Exception:
        return None


def is_instance(name: str, unit: str) -> bool:
    return unit in (name, re.sub(r"@.*\.", "@.", name))


def named_by(paths: Iterable[str]) -> list[str]:
    """The units whose files are among these."""
    return [found[1] for found in map(FILE.match, paths) if found]


def instances_of(units: list[str]) -> list[str]:
    """Those that are not inactive."""
    return [name for name in listed() if any(is_instance(name, unit) for unit in units)]


def defined_by(made: list[Thing]) -> list[Thing]:
    """A unit whose file is ours is ours, whoever starts it."""
    files = (it["name"] for it in made if it["kind"] == "file" and it["standing"] == REQUESTED)
    return [thing("unit", name, REQUESTED) for name in named_by(map(things.real, files))]


def is_named(unit: str, brief: Brief) -> bool:
    return not brief.words.isdisjoint((unit, unit.rpartition(".")[0], *ALIASES.get(unit, ())))


def changes(before: set[str] | None, paths: Mapping[str, object], brief: Brief, has_installed: bool) -> list[Thing]:
    """`paths` have changed, and each comes with what it was before."""

    def standing(unit: str) -> str:
        if brief.role == "package" or (has_installed and "systemctl" not in brief.words):
            return BY_PRODUCT if has_installed else SUSPECTED
        return REQUESTED if is_named(unit, brief) else SUSPECTED

    found = []
    if before is not None and (after := active()) is not None:
        found += [thing("unit", unit, GONE) for unit in before - after if is_named(unit, brief)]
        found += [thing("unit", unit, standing(unit)) for unit in sorted(after - before)]
        # It runs on with our settings, so what it had loaded before is gone.
        found += [
            thing("unit", unit, GONE, brief.restart)
            for unit in before & after
            if brief.restart and is_named(unit, brief)
        ]
    # A link in place of a unit's file masks it, or gives it another name.
    for path in (path for path in paths if LINK.match(path) or FILE.match(path)):
        links = [f"{path}/{name}" for name in os.listdir(path)] if os.path.isdir(path) and not paths[path] else [path]
        for link in (link for link in links if os.path.islink(link) and not paths.get(link)):
            found.append(thing("unit", os.path.basename(link), standing(os.path.basename(link)), link))
    return found
