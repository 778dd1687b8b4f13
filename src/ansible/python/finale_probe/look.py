"""Looks at things directly, and tells which are still there. It changes nothing."""

from __future__ import annotations

import functools
import json
import os
import sys
from collections import Counter
from typing import Any, Callable

from finale_probe import accounts, answer, crontab, files, packages, processes, programs, things, units, wheels
from finale_probe.brief import CRONTABS

# What a look can find. A remnant is harmless, such as a file that was emptied. An orphan runs without its program.
GONE, THERE, REMNANT, ORPHAN = "gone", "there", "remnant", "orphan"

once = functools.lru_cache(None)
dpkg = once(lambda: packages.of_dpkg(packages.content(packages.DPKG)))
rpm = once(lambda: packages.of_rpm() if packages.rpm_database() else {})
known_accounts, listed_units, running = once(accounts.read), once(units.listed), once(processes.running)
supervised = once(lambda: programs.Running(running()))


def start(fields: dict[str, Any]) -> None:
    """Answers in place of the module, which is only the carrier."""
    print("{}")
    answer.Trailer(fields["marker"]).send([sight(it) for it in fields["things"]])
    sys.exit()


def sight(thing: things.Thing) -> str | dict[str, str]:
    try:
        sign = dict(json.loads(thing.get("sign") or "{}"), lines=thing.get("lines"))
        return LOOKS[thing["kind"]](things.real(thing["name"]), things.real(thing.get("part", "")), sign)
    except Exception as error:
        # Without the name, which may be a secret.
        return {"unseen": getattr(error, "strerror", None) or type(error).__name__}


def there_if(holds: object) -> str:
    return THERE if holds else GONE


def file(path: str, part: str, sign: dict[str, Any]) -> str:
    if (
        state := files.state_of(os.path.expanduser(path), files.CONTENT_LIMIT if sign.get("had_content") else 0)
    ) is None:
        return GONE
    if part == "attributes":
        return there_if(state.attributes == tuple(sign["attributes"]))
    if sign.get("had_content") and not (files.has_files(path) if state.is_directory else files.has_meaning(state)):
        return REMNANT
    return THERE


def line(path: str, part: str, sign: dict[str, Any]) -> str:
    if path.startswith(CRONTABS) and os.geteuid() != 0 and path == crontab.path():
        content = crontab.read() or b""
    elif (state := files.state_of(os.path.expanduser(path), 16 * files.CONTENT_LIMIT)) is None or state.is_directory:
        return GONE
    elif "version" in sign:
        return there_if(state.version == tuple(sign["version"]))
    elif state.content is None:
        raise OSError(0, "it cannot be read, or has grown too large")
    else:
        content = state.content
    counts = Counter(map(things.digest, things.lines_of(content)))
    counts[things.digest(content)] = 1
    return there_if(any(counts[digest] > before for digest, before in sign["lines"].items()))


def package(name: str, part: str, sign: dict[str, Any]) -> str:
    """`part` is the manager, or the directory that pip installed into."""
    if part.startswith("/"):
        return there_if(files.state_of(part) and name in wheels.installed_in(part))
    return there_if((part != "rpm" and name in dpkg()) or (part != "dpkg" and name in rpm()))


def user(name: str, group: str, sign: dict[str, Any]) -> str:
    known = known_accounts()
    if "row" in sign:
        return there_if(known.rows.get(name) == sign["row"])
    return there_if((name, group) in known.members if group else has(known.users, name, sign))


def group(name: str, part: str, sign: dict[str, Any]) -> str:
    return there_if(has(known_accounts().groups, name, sign))


def has(ids: dict[str, str], name: str, sign: dict[str, Any]) -> bool:
    return name in ids and sign.get("id", ids[name]) == ids[name]


def unit(name: str, link: str, sign: dict[str, Any]) -> str:
    if link:
        return there_if(files.state_of(link))
    states = [state for other, state in listed_units().items() if units.is_instance(other, name)]
    if active := [load for load, state in states if state != "failed"]:
        return ORPHAN if "not-found" in active else THERE
    return REMNANT if states else GONE


def process(name: str, command: str, sign: dict[str, Any]) -> str:
    """One that was restarted since is known by its command line."""
    if command == programs.PART:
        return there_if(supervised().has(name, sign["called"]))
    for pid, found in running().items():
        is_same = (pid, found.started) == (sign["pid"], sign["started"])
        if is_same or (sign["is_unique"] and found.name == name and processes.command_of(pid) == command):
            return ORPHAN if processes.has_lost_its_program(pid) else THERE
    return GONE


LOOKS: dict[str, Callable[[str, str, dict[str, Any]], str]] = {
    "file": file,
    "directory": file,
    "line": line,
    "package": package,
    "user": user,
    "group": group,
    "unit": unit,
    "process": process,
}
