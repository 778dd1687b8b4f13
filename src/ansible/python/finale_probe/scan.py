"""A bounded scan, which shows what was there before. It costs the same on any host."""

from __future__ import annotations

import contextlib
import glob
import itertools
import os

from finale_probe import mounts
from finale_probe.brief import NOISE, TEMPORARY, Brief, lineage
from finale_probe.states import COPY_LIMIT, State, state_of

# Here the earlier content is kept too.
SETTINGS = ("/etc", "/var/spool/cron")
SETTINGS_LIMIT, NAMED_LIMIT, OTHERS_LIMIT = 8000, 3000, 6000
MEMORY_LIMIT = 32 << 20
UNSCANNED = {"/proc", "/sys", "/dev", "/usr/share", "/usr/lib", "/usr/include", "/usr/src", *TEMPORARY}
SITES = ("/usr/local/lib*/python*/*-packages", "~/.local/lib/python*/site-packages")
STARTUP_FILES = (".bashrc", ".bash_profile", ".profile", ".zshrc", ".gitconfig", ".ssh/authorized_keys", ".ssh/config")


class Scan:
    def __init__(self, brief: Brief) -> None:
        self.closed = UNSCANNED | mounts.foreign() | set(brief.unscanned)
        # By directory: when it last changed, and the inode of each entry with whether that is a directory.
        self.listings: dict[str, tuple[int, dict[str, tuple[int, bool]]]] = {}
        self.states: dict[str, State | None] = {}
        self.changes: dict[str, State | None] = {}
        self.room = MEMORY_LIMIT

        home = os.path.realpath(os.path.expanduser("~"))
        for path in (*self.walk(list(SETTINGS), SETTINGS_LIMIT), *(os.path.join(home, it) for it in STARTUP_FILES)):
            self.keep(path)
        sites = [os.path.expanduser(site) for site in SITES]
        sites += [f"{glob.escape(path)}/lib*/python*/site-packages" for path in brief.named]
        # What a named path is in comes first, and then what is in it.
        for path in (*map(nearest_parent, brief.named), *(it for site in sites for it in glob.glob(site))):
            self.walk([os.path.realpath(path)], 0)
        self.walk([path for path in (*brief.named, brief.directory) if os.path.isdir(path)], NAMED_LIMIT)
        self.walk(["/", "/usr/lib/systemd/system", "/usr/local", home], OTHERS_LIMIT)

    def walk(self, queue: list[str], budget: int) -> list[str]:
        """Lists directories, breadth first, until it has seen so many entries. Returns the files."""
        found = []
        for directory in queue:
            if budget < 0:
                break
            if directory not in self.listings and (listing := listed(directory)):
                self.listings[directory] = listing
            entries = self.listings.get(directory, (0, {}))[1]
            budget -= len(entries) + 1
            for name, (_, is_directory) in entries.items():
                path = f"{directory.rstrip('/')}/{name}"
                if not is_directory:
                    found.append(path)
                elif path not in self.closed and not NOISE.match(path):
                    queue.append(path)
        return found

    def keep(self, path: str) -> None:
        with contextlib.suppress(OSError):
            state = self.states[path] = state_of(path, min(self.room, COPY_LIMIT))
            self.room -= len(state.content or b"") if state else 0

    def has_listed(self, path: str) -> bool:
        return os.path.dirname(path) in self.listings

    def before(self, path: str) -> State | None:
        """For a path that it has listed."""
        directory, name = os.path.split(path)
        entry = self.listings[directory][1].get(name)
        return self.states.get(path) or (State(entry[1]) if entry else None)

    def compare(self) -> None:
        """Finds the paths that have come, gone or been replaced, and the kept files that were written."""
        for directory, (changed_at, old) in self.listings.items():
            with contextlib.suppress(OSError):
                if os.stat(directory).st_ctime_ns != changed_at and (listing := listed(directory)):
                    for name, _ in old.items() ^ listing[1].items():
                        path = os.path.join(directory, name)
                        self.changes[path] = self.before(path)
        for path, before in self.states.items():
            with contextlib.suppress(OSError):
                now = os.lstat(path)
                if before is None or before.version != (now.st_ino, now.st_size, now.st_mtime_ns):
                    self.changes[path] = before


def listed(directory: str) -> tuple[int, dict[str, tuple[int, bool]]] | None:
    try:
        changed_at = os.stat(directory).st_ctime_ns
        with os.scandir(directory) as listing:
            entries = {
                it.name: (it.inode(), it.is_dir(follow_symlinks=False))
                for it in itertools.islice(listing, 2 * NAMED_LIMIT)
            }
    except OSError:
        return None
    return (changed_at, entries) if len(entries) < 2 * NAMED_LIMIT else None


def nearest_parent(path: str) -> str:
    return next(filter(os.path.isdir, lineage(path)[1:]), "/")
