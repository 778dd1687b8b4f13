"""Records one task. An audit hook sees the module's own writes before they happen, and its first child process."""

from __future__ import annotations

import _thread
import atexit
import contextlib
import os
import re
import sys
from typing import TYPE_CHECKING, Any

from finale_probe import answer, files, instance, reversals, things
from finale_probe.brief import Brief, resolve
from finale_probe.files import Change
from finale_probe.states import CONTENT_LIMIT, State, state_of

if TYPE_CHECKING:
    from finale_probe.children import Children

THINGS_LIMIT = 50_000
# Of the earlier contents that are kept in memory.
MEMORY_LIMIT = 64 << 20
WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
# By audit event: where its arguments have a path that it changes, and the descriptor which that is relative to.
WRITES = {
    "os.rename": ((0, 2), (1, 3)),
    "os.remove": ((0, 1),),
    "os.rmdir": ((0, 1),),
    "os.mkdir": ((0, 2),),
    "os.symlink": ((1, 2),),
    "os.link": ((1, 3),),
}
SUPERVISORD = re.compile(r"/supervisor.*\.(conf|ini)$")
SPAWNS = {"subprocess.Popen", "os.system", "os.posix_spawn", "os.fork", "os.forkpty", "os.spawn"}
EVENTS = {"open", "os.truncate", "socket.connect", "socket.sendto", *WRITES, *SPAWNS}


def start(fields: dict[str, Any]) -> None:
    watch = Watch(Brief(fields))
    # A package manager may install from within the module, through a library that no hook sees.
    if watch.brief.role == "package":
        watch.hear("os.fork", ())
    way_out = answer.Field() if fields["is_in_background"] else answer.Trailer(fields["marker"])
    # The first to be registered runs last, when Ansible has cleared its own files away.
    atexit.register(watch.finish, way_out)
    sys.addaudithook(watch.hear)


class Watch:
    def __init__(self, brief: Brief) -> None:
        self.brief, self.pid = brief, os.getpid()
        self.busy: set[int] = set()
        self.before: dict[str, State | None] = {}
        self.written = brief.written
        self.room = MEMORY_LIMIT
        self.children: Children | None = None
        self.has_spawned = self.has_connected = False
        self.is_whole = True
        for path in brief.named:
            with contextlib.suppress(OSError):
                self.note(path)

    def hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        """An error that left here would fail the module's own call."""
        if event not in EVENTS or (thread := _thread.get_ident()) in self.busy or os.getpid() != self.pid:
            return
        self.busy.add(thread)
        try:
            self.heed(event, arguments)
        except Exception:
            self.is_whole = False
        finally:
            self.busy.discard(thread)

    def heed(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event in ("open", "os.truncate"):
            if not isinstance(arguments[0], int) and (event != "open" or arguments[2] & WRITING):
                self.will_write(os.path.realpath(os.fsdecode(arguments[0])))
        elif event in WRITES:
            # What is named by a descriptor lies within a tree whose top is named too.
            for path, _ in (pair for pair in WRITES[event] if arguments[pair[1]] in (None, -1)):
                self.will_write(resolve(os.fsdecode(arguments[path])))
        elif event not in SPAWNS:
            self.has_connected = True
        elif not self.has_spawned:
            self.has_spawned = True
            from finale_probe.children import Children

            self.children = Children(self.brief)

    def will_write(self, path: str) -> None:
        if len(self.written) >= THINGS_LIMIT:
            self.is_whole = False
        elif path not in self.written and not self.brief.is_noise(path, is_of_a_child=False):
            # The module has no way in either.
            with contextlib.suppress(PermissionError):
                self.note(path)
                self.written.add(path)

    def note(self, path: str) -> None:
        if path not in self.before:
            state = self.before[path] = state_of(path, min(self.room, CONTENT_LIMIT))
            self.room -= len(state.content or b"") if state else 0

    def finish(self, way_out: answer.Field | answer.Trailer) -> None:
        if os.getpid() != self.pid:
            return
        self.pid, said = 0, None
        with contextlib.suppress(Exception):
            said = self.conclude()
        with contextlib.suppress(Exception):
            way_out.send(said)

    def conclude(self) -> dict[str, object]:
        brief = self.brief
        own = things.BY_PRODUCT if brief.role in ("package", "account") else things.REQUESTED
        found, changes = self.children.finish(self.before) if self.children else ([], {})
        # A change of mode or owner raises no event here, and counts only for a path that the task names.
        for path in self.written if self.children else self.before:
            if path in self.written or not brief.is_noise(path, is_of_a_child=False):
                changes[path] = Change(self.before[path], own)
        found += files.describe(brief, changes)
        if any("/systemd/" in it["name"] for it in found):
            from finale_probe import units

            found += units.defined_by(found)
        if supervised := {path: it for path, it in changes.items() if SUPERVISORD.search(path)}:
            from finale_probe import programs

            found += programs.defined_by(supervised, may_have_started=self.has_spawned)
        rewrites = files.rewrites(brief, changes)
        if self.before.get(brief.tree):
            with contextlib.suppress(OSError):
                rewrites += reversals.rewrites_in_tree(brief)
        return {
            "things": reversals.within_limit(found[:THINGS_LIMIT]),
            "rewrites": rewrites[: reversals.REWRITES_LIMIT],
            "instance": instance.digest(),
            "is_whole": self.is_whole and len(found) <= THINGS_LIMIT,
            "has_reached_out": self.has_spawned or self.has_connected,
            "paths": {
                given: [things.written(it) for it in (path, os.path.realpath(path))]
                for given, path in brief.resolved.items()
            },
        }
