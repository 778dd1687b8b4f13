"""Signs that a package has come to serve somebody else, or to hold data. No database has those."""

from __future__ import annotations

import contextlib
import functools
import glob
import itertools
import os
import re
from typing import Iterable, Iterator

from finale_probe import packages, processes, reversals, units
from finale_probe.states import COPY_LIMIT
from finale_probe.undo.managers import INFO

# Where a host has what starts programs.
CALLERS = ("/etc/systemd/system", "/etc/cron*", "/var/spool/cron", "/etc/supervisor*", "/usr/local/*bin")
PROGRAM = re.compile(r"(/usr)?/s?bin/[^/]+$")
DATA = re.compile(r"/(?:var/(?:lib|spool|www|opt)|srv|opt|home)/[\w.+-]+")
# The packaging's own.
NO_DATA = re.compile(r"/var/lib/(dpkg|apt|ucf|systemd|misc|update-rc\.d|pam|sgml-base|xml-core)$")


def files_in(tops: Iterable[str]) -> Iterator[tuple[str, os.stat_result]]:
    for path in (path for top in tops for path in itertools.chain([top], reversals.entries(top))):
        with contextlib.suppress(FileNotFoundError):
            if not os.path.isdir(path):
                yield path, os.lstat(path)


@functools.lru_cache(None)
def owners() -> dict[str, int]:
    """How many of dpkg's packages have each path, but for those of programs."""
    counts: dict[str, int] = {}
    for listing in glob.glob(f"{INFO}/*.list"):
        for path in re.findall(rb"^/(?:etc|var|srv|opt)/.*", packages.content(listing), re.MULTILINE):
            counts[os.fsdecode(path)] = counts.get(os.fsdecode(path), 0) + 1
    return counts


class Uses:
    """`since` is when the last of the packages was installed. Our own files are undone by now."""

    def __init__(self, since: float, own_pids: set[int], paths: dict[str, list[str]]) -> None:
        self.since, self.paths = since, paths
        callers = files_in(top for pattern in CALLERS for top in glob.glob(pattern))
        self.callers = {
            path: set(re.findall(r"[\w.+/-]+", re.sub(r"(?m)^\s*#(?!!).*", "", os.fsdecode(packages.content(path)))))
            for path, found in callers
            if found.st_mtime > since and found.st_size <= COPY_LIMIT and os.path.isfile(path) and path not in owners()
        }
        own_units = {found[1] for listed in paths.values() for found in map(units.FILE.match, listed) if found}
        self.programs = {}
        for pid in processes.running().keys() - own_pids - {os.getpid()}:
            groups = re.findall(r"[^/\n]+\.service", os.fsdecode(processes.read(pid, "cgroup")))
            if not any(units.is_instance(group, unit) for group in groups for unit in own_units):
                with contextlib.suppress(OSError):
                    self.programs[os.readlink(f"/proc/{pid}/exe")] = pid

    def of(self, name: str, is_shared: set[str]) -> str | None:
        """`is_shared` has the directories that a package which stays has too."""
        paths = self.paths[name]
        if pid := next(
            (self.programs[it] for path in paths for it in (path, f"/usr{path}") if it in self.programs), None
        ):
            return f"process {pid} runs it"
        programs = {it for path in filter(PROGRAM.match, paths) for it in (path, f"/usr{path}", os.path.basename(path))}
        if caller := next((path for path, words in self.callers.items() if words & programs), None):
            return f"{caller} calls it"
        tops = (path for path in paths if path.count("/") == 2 and path.startswith("/etc/") and path not in is_shared)
        added = (path for path, found in files_in(tops) if found.st_mtime > self.since and path not in owners())
        return (path := next(added, None)) and f"{path} configures it"


def shared_directories(paths: dict[str, list[str]]) -> set[str]:
    """Those that some other package has too. Without dpkg, any that several programs are known to use."""
    listed = [path for listing in paths.values() for path in listing]
    return {
        path
        for path in set(listed)
        if path.startswith("/etc/") and (path.endswith(".d") or owners().get(path, 0) > listed.count(path))
    }


def data_of(name: str, paths: list[str], scripts: str, during: list[float]) -> str | None:
    """A file that a purge might delete, and that did not come with the package."""
    stem = name.partition("-")[0]
    tops = {*DATA.findall(" ".join((*paths, scripts))), f"/var/lib/{name}", f"/var/lib/{stem}"}
    for path, found in files_in(top for top in tops if not NO_DATA.match(top)):
        if found.st_size and path not in owners() and not during[0] <= found.st_ctime <= during[1]:
            return path
    return None
