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
from finale_probe.states import CONTENT_LIMIT, COPY_LIMIT, state_of

# What a look can find. A remnant is harmless, such as a file that was emptied. An orphan runs without its program.
GONE, THERE, CHANGED, REMNANT, ORPHAN = "gone", "there", "changed", "remnant", "orphan"

once = functools.lru_cache(None)
dpkg = once(lambda: packages.of_dpkg(packages.content(packages.DPKG)))
rpm = once(lambda: packages.of_rpm() if packages.rpm_database() else {})
known_accounts, listed_units, running = once(accounts.read), once(units.listed), once(processes.running)
supervised = once(lambda: programs.Running(running()))


def start(fields: dict[str, Any]) -> None:
    """Answers in place of the module, which is only the carrier."""
    print("{}")
    answer.Trailer(fields["marker"]).send({"sights": [sight(it) for it in fields["things"]]})
    sys.exit()


def forget() -> None:
    """After a change to the host."""
    for known in (dpkg, rpm, known_accounts, listed_units, running, supervised):
        known.cache_clear()


def sight(thing: things.Thing) -> str | dict[str, str]:
    try:
        sign = dict(json.loads(thing.get("sign") or "{}"), lines=thing.get("lines"), seals=thing.get("seals"))
        return LOOKS[thing["kind"]](things.real(thing["name"]), things.real(thing.get("part", "")), sign)
    except Exception as error:
        # Without the name, which may be a secret.
        return {"unseen": getattr(error, "strerror", None) or type(error).__name__}


def there_if(holds: object) -> str:
    return THERE if holds else GONE


def file(path: str, part: str, sign: dict[str, Any]) -> str:
    if (state := state_of(os.path.expanduser(path), CONTENT_LIMIT if sign.get("had_content") else COPY_LIMIT)) is None:
        return GONE
    if part == "attributes":
        return there_if(state.attributes == tuple(sign["attributes"]))
    if sign.get("had_content") and not (files.has_files(path) if state.is_directory else files.has_meaning(state)):
        return REMNANT
    return CHANGED if sign["seals"] and state.seal not in sign["seals"] else THERE


def line(path: str, part: str, sign: dict[str, Any]) -> str:
    if path.startswith(CRONTABS) and os.geteuid() != 0 and path == crontab.path():
        state, content = None, crontab.read() or b""
    elif (state := state_of(os.path.expanduser(path), 16 * CONTENT_LIMIT)) is None or state.is_directory:
        return GONE
    elif "version" in sign:
        return there_if(state.version == tuple(sign["version"]))
    elif state.content is None:
        raise OSError(0, "it cannot be read, or has grown too large")
    else:
        content = state.content
    counts = Counter(map(things.digest, things.lines_of(content)))
    counts[things.digest(content)] = 1
    if not any(counts[digest] > before for digest, before in (sign["lines"] or {}).items()):
        return GONE
    return CHANGED if sign["seals"] and state and state.seal not in sign["seals"] else THERE


def package(name: str, part: str, sign: dict[str, Any]) -> str:
    """`part` is the manager, or the directory that pip installed into."""
    if part.startswith("/"):
        return there_if(state_of(part) and name in wheels.installed_in(part))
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
        return there_if(state_of(link))
    states = [state for other, state in listed_units().items() if units.is_instance(other, name)]
    if active := [load for load, state in states if state != "failed"]:
        return ORPHAN if "not-found" in active else THERE
    return REMNANT if states else GONE


def process(name: str, command: str, sign: dict[str, Any]) -> str:
    """One that was restarted since is known by its command line."""
    if command == programs.PART:
        return there_if(supervised().has(name, sign["called"]))
    pids = pids_of(name, command, sign)
    return ORPHAN if pids and processes.has_lost_its_program(pids[0]) else there_if(pids)


def pids_of(name: str, command: str, sign: dict[str, Any]) -> list[int]:
    return [
        pid
        for pid, found in running().items()
        if (pid, found.started) == (sign["pid"], sign["started"])
        or (sign["is_unique"] and found.name == name and processes.command_of(pid) == command)
    ]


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
