"""Signs that a package has come to serve somebody else, or to hold data. No database has those."""

from __future__ import annotations

import contextlib
import glob
import itertools
import os
import re
from collections import Counter
from typing import Iterable, Iterator

from finale_probe import packages, processes, reversals, units
from finale_probe.states import COPY_LIMIT
from finale_probe.undo.item import Item
from finale_probe.undo.managers import INFO

# Where a host has what starts programs.
CALLERS = ("/etc/systemd/system", "/etc/cron*", "/var/spool/cron", "/etc/supervisor*", "/usr/local/*bin")
PROGRAM = re.compile(r"(/usr)?/s?bin/[^/]+$")
SETTINGS = re.compile(r"(?<![\w/])/etc/\w[\w.+-]*")
DATA = re.compile(r"(?<![\w/])/(?:var/(?:lib|log|spool|www|opt)|srv|opt|home)/[\w.+-]+")
# These are the packaging's own, or every package's.
COMMON = re.compile(r"/var/lib/(dpkg|apt|ucf|systemd|misc|update-rc\.d|pam|sgml-base|xml-core)$|/etc/.*\.d$")
# A log up to this size has only the words of a daemon that started and stopped.
IDLE_LOG = 16 << 10


def files_in(tops: Iterable[str]) -> Iterator[tuple[str, os.stat_result]]:
    for path in (path for top in tops for path in itertools.chain([top], reversals.entries(top))):
        with contextlib.suppress(FileNotFoundError):
            if not os.path.isdir(path):
                yield path, os.lstat(path)


class Uses:
    """Of packages that are to go. Our own files are undone by now, and `restored` have their earlier content."""

    def __init__(self, items: list[Item], paths: dict[str, list[str]], own_pids: set[int], restored: set[str]) -> None:
        self.paths, self.restored = paths, restored
        self.installs = {tuple(item.sign["during"]) for item in items}
        listings = (os.fsdecode(packages.content(listing)) for listing in glob.glob(f"{INFO}/*.list"))
        # How many of dpkg's packages have each path, and how many of those are to go.
        self.owners = Counter(path for it in listings for path in re.findall(r"(?m)^/(?:etc|var|srv|opt)/.*", it))
        self.going = Counter(path for listed in paths.values() for path in listed)
        since = min(end for _, end in self.installs)
        self.callers = [
            (path, found.st_mtime, words_in(path))
            for path, found in self.foreign(top for pattern in CALLERS for top in glob.glob(pattern))
            if found.st_mtime > since and found.st_size <= COPY_LIMIT and os.path.isfile(path)
        ]
        self.programs = programs_run(units.named_by(self.going), own_pids)

    def foreign(self, tops: Iterable[str], to: Item | None = None) -> Iterator[tuple[str, os.stat_result]]:
        """The files there that no package has, and that did not come as that one, or any of ours, was installed."""
        installs = [to.sign["during"]] if to else self.installs
        for path, found in files_in(tops):
            times = [found.st_mtime] if path in self.restored else [found.st_mtime, found.st_ctime]
            came_along = any(start <= min(times) and max(times) <= end for start, end in installs)
            if not (came_along or path in self.owners or path in self.going):
                yield path, found

    def own_settings(self, text: str) -> set[str]:
        found = set(SETTINGS.findall(text))
        return {path for path in found if not COMMON.match(path) and self.owners[path] <= self.going[path]}

    def user_of(self, item: Item) -> str | None:
        paths = {it for path in self.paths[item.name] for it in (path, f"/usr{path}")}
        if running := paths & self.programs.keys():
            return f"process {self.programs[min(running)]} runs it"
        programs = {it for path in filter(PROGRAM.match, paths) for it in (path, os.path.basename(path))}
        callers = (
            path for path, written, words in self.callers if written > item.sign["during"][1] and words & programs
        )
        return (caller := next(callers, None)) and f"{caller} calls it"

    def settings_added_to(self, item: Item) -> str | None:
        folders = filter(os.path.isdir, self.own_settings(" ".join(self.paths[item.name])))
        added = (path for path, found in self.foreign(folders) if found.st_ctime > item.sign["during"][1])
        return next((path for path in added if path not in self.restored), None)

    def at_risk(self, item: Item, scripts: str) -> str | None:
        """A file that a purge might delete, and that is somebody's."""
        text, stems = " ".join((*self.paths[item.name], scripts)), {item.name, item.name.partition("-")[0]}
        data = {*DATA.findall(text), *(f"/var/{folder}/{stem}" for folder in ("lib", "log") for stem in stems)}
        # Its daemon may have written data while a later package was installed.
        written = self.foreign(sorted(top for top in data if not COMMON.match(top)), to=item)
        for path, found in itertools.chain(written, self.foreign(sorted(self.own_settings(text)))):
            is_stock = path.endswith((".dpkg-dist", ".ucf-dist"))
            if found.st_size > IDLE_LOG * path.startswith("/var/log/") and os.path.isfile(path) and not is_stock:
                return path
        return None


def words_in(script: str) -> set[str]:
    return set(re.findall(r"[\w.+/-]+", re.sub(r"(?m)^\s*#(?!!).*", "", os.fsdecode(packages.content(script)))))


def programs_run(own_units: list[str], own_pids: set[int]) -> dict[str, int]:
    """Each with a process that runs it, and that no package of ours has started."""
    programs = {}
    for pid in processes.running().keys() - own_pids - {os.getpid()}:
        groups = re.findall(r"[^/\n]+\.service", os.fsdecode(processes.read(pid, "cgroup")))
        if not any(units.is_instance(group, unit) for group in groups for unit in own_units):
            with contextlib.suppress(OSError):
                programs[os.readlink(f"/proc/{pid}/exe")] = pid
    return programs
