"""The hosts that a deletion leaves out: those that the user skips, and those that no apply came to."""

import fnmatch
from collections.abc import Callable
from typing import Any

from finale_ansible import events
from finale_ansible.request import Request

Call = Callable[..., Any]


class Scope:
    def __init__(self, request: Request) -> None:
        self.request = request
        self.skipped: set[str] = set()
        self.spared: set[str] = set()

    def narrow(self, inventory: Any) -> None:
        patterns, on_record = self.request.skip_hosts, [*self.request.ledger_hosts, *self.request.aim.machines]
        skipped = {host.name for pattern in patterns for host in inventory.get_hosts(pattern)}
        skipped.update(host for pattern in patterns for host in fnmatch.filter(on_record, pattern))
        self.skipped, self.spared = skipped, self.request.aim.spared(set(inventory.hosts)) - skipped
        if skipped:
            events.emit("skipped_hosts", hosts=sorted(skipped))

    def skips(self, host: str | None) -> bool:
        """A delegate need be in no inventory."""
        return host in self.skipped or host in self.request.skip_hosts

    def get_hosts(
        self, get: Call, inventory: Any, pattern: Any = "all", ignore_limits: bool = False, *args: Any, **kwargs: Any
    ) -> Any:
        """As `--limit` would, whose cost grows with the square of the hosts that it names."""
        hosts = get(inventory, pattern, ignore_limits, *args, **kwargs)
        return (
            hosts if ignore_limits else [h for h in hosts if h.name not in self.skipped and h.name not in self.spared]
        )

    def begin_play(self, split_into_batches: Call, executor: Any, play: Any) -> Any:
        targeted = {host.name for host in executor._inventory.get_hosts(play.hosts, ignore_limits=True)}
        if targeted & self.spared:
            events.emit("spared_hosts", hosts=sorted(targeted & self.spared))
        return split_into_batches(executor, play)

    def prepare_action(self, get_handler: Call, executor: Any, templar: Any) -> Any:
        handler, context = get_handler(executor, templar)
        if self.skips(executor._task.delegate_to):
            handler.run = lambda *_, **__: {"skipped": True, "msg": "its delegate is in teardown.skipHosts"}
        return handler, context
