"""What a module's child processes do. No hook sees into them, so the host is compared before and after."""

from __future__ import annotations

import contextlib
import os
import re

from finale_probe import accounts, crontab, packages, processes, scan, trace, units, wheels
from finale_probe.brief import Brief, lineage
from finale_probe.files import SYSV_LINK, Change
from finale_probe.states import State
from finale_probe.things import BY_PRODUCT, REQUESTED, SUSPECTED, Thing

# A package's own files, for which the package stands.
PACKAGED = re.compile(r"/(usr|lib\w*|s?bin|boot)/")


class Children:
    def __init__(self, brief: Brief) -> None:
        self.brief = brief
        self.packages, self.accounts, self.units = packages.Before(), accounts.read(), units.active()
        self.crontab = crontab.read() if "crontab" in brief.words else None
        self.processes = processes.Before()
        self.scan = scan.Scan(brief)
        # Last, so that it sees none of our own children.
        self.tracer: trace.Tracer | None = None
        with contextlib.suppress(OSError, ImportError):
            self.tracer = trace.Tracer()
        if self.tracer is None:
            self.processes.mark()

    def finish(self, named: dict[str, State | None]) -> tuple[list[Thing], dict[str, Change]]:
        """The things other than files, and the paths that have changed."""
        brief, running = self.brief, self.processes.settled(lambda: self.tracer.family()[0] if self.tracer else ())
        seen = self.tracer.finish(set(running)) if self.tracer else trace.Trace()
        brief.foreign = {path for path, it in seen.writes.items() if it.is_contested or trace.DAEMON in it.roles}
        changes = {}
        for path, (before, is_sure) in self.candidates(named, seen).items():
            if standing := self.standing(path, before, seen):
                changes[path] = Change(before, standing if is_sure or standing != REQUESTED else SUSPECTED)
        installed = self.packages.changes(brief, seen)
        found = [
            *installed,
            # The system's own packages bring some too.
            *(it for it in wheels.take_from(changes, brief) if not (installed and it["part"].startswith("/usr/lib"))),
            *accounts.changes(self.accounts, brief, seen),
            *units.changes(self.units, self.scan.changes, brief, bool(installed)),
            *self.processes.changes(running, brief, seen),
            *crontab.changes(self.crontab, brief),
        ]
        is_packaged = [
            path for path, change in changes.items() if change.standing != REQUESTED and PACKAGED.match(path)
        ]
        is_linked = [path for path in changes if units.LINK.match(path) and os.path.lexists(path)]
        for path in [*(is_packaged if installed else ()), *is_linked]:
            changes.pop(path, None)
        return found, changes

    def candidates(self, named: dict[str, State | None], seen: trace.Trace) -> dict[str, tuple[State | None, bool]]:
        """Each path that may have changed, with what it was before and whether that is sure."""
        self.scan.compare()
        found: dict[str, tuple[State | None, bool]] = {}
        for path, writes in seen.writes.items():
            if writes.roles and not self.scan.has_listed(path):
                # A rename over a file, or a removal and a creation, look just like a new file.
                found[path] = (None, writes.is_surely_new) if writes.may_be_new else (State(False), True)
            elif writes.roles:
                found[path] = (self.scan.before(path), True)
        found.update((path, (before, True)) for path, before in (*self.scan.changes.items(), *named.items()))
        return {path: it for path, it in found.items() if not self.is_noise(path, it[0])}

    def is_noise(self, path: str, before: State | None) -> bool:
        return self.brief.is_noise(path, is_of_a_child=True) and not (before is None and self.leads_to_named(path))

    def leads_to_named(self, path: str) -> bool:
        return any(other.startswith(f"{path}/") and os.path.lexists(other) for other in self.brief.wanted)

    def standing(self, path: str, before: State | None, seen: trace.Trace) -> str | None:
        """By who wrote it. None if that was somebody else."""
        brief, writes = self.brief, seen.writes.get(path)
        # Process 1 removes the links of a unit that the task disables.
        if before and units.LINK.match(path) and not os.path.lexists(path):
            return REQUESTED if brief.role != "package" and units.is_named(os.path.basename(path), brief) else None
        is_named = brief.names(path) or (before is None and any(path in lineage(other) for other in brief.named))
        if writes and not writes.roles:
            return None
        if writes is None and not is_named:
            return None if seen.covers(path) else SUSPECTED
        if writes and writes.is_contested and not is_named:
            return SUSPECTED
        if brief.role in ("package", "account") or (brief.role == "service" and not SYSV_LINK.match(path)):
            return BY_PRODUCT
        # A command may promise a file that its package brings, or that its daemon writes.
        is_promised = brief.role == "command" and path in brief.wanted
        return REQUESTED if writes is None or trace.TASK in writes.roles or is_promised else BY_PRODUCT
