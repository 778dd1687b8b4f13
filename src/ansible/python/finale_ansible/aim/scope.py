"""The hosts that a deletion leaves out: those that the user skips, and those that no apply came to."""

import fnmatch
import functools
from collections.abc import Callable
from typing import Any

from finale_ansible import events, results
from finale_ansible.request import Request

Call = Callable[..., Any]
# The provider knows this group, and no inventory does.
DEPARTED = "finale_departed"


class Scope:
    def __init__(self, request: Request) -> None:
        self.request = request
        self.skipped: set[str] = set()
        self.spared: set[str] = set()
        self.inventory: Any = None
        # Ansible asks for all hosts once for each host and task.
        self.skips = functools.cache(self.is_skipped)

    def narrow(self, inventory: Any) -> None:
        patterns = self.request.skip_hosts
        skipped = {host.name for pattern in patterns if pattern != DEPARTED for host in inventory.get_hosts(pattern)}
        skipped.update(host for pattern in patterns for host in fnmatch.filter(self.request.reached_hosts, pattern))
        self.inventory = inventory
        self.skipped, self.spared = skipped, self.request.aim.spared(set(inventory.hosts)) - skipped
        if skipped:
            events.emit("skipped_hosts", hosts=sorted(skipped))

    def is_skipped(self, host: str) -> bool:
        """A delegate, or a host from `add_host`, is in no inventory. The receipt has it as the user wrote it."""
        if host not in self.skipped and (name := self.request.aim.named(host, self.request.skip_hosts)):
            events.emit("skipped_hosts", hosts=[name])
            return True
        return host in self.skipped

    def get_hosts(
        self, get: Call, inventory: Any, pattern: Any = "all", ignore_limits: bool = False, *args: Any, **kwargs: Any
    ) -> Any:
        """As `--limit` would, whose cost grows with the square of the hosts that it names."""
        hosts = get(inventory, pattern, ignore_limits, *args, **kwargs)
        # The lookup `inventory_hostnames` has an inventory of its own, which no limit narrows.
        if ignore_limits or inventory is not self.inventory:
            return hosts
        spared = self.spared
        # It may ask from where the applies only delegated to, such as a load balancer.
        if self.request.is_observation and all(host.name in spared for host in hosts):
            spared = spared - self.request.aim.machines.keys()
        return [host for host in hosts if host.name not in spared and not self.skips(host.name)]

    def begin_play(self, split_into_batches: Call, executor: Any, play: Any) -> Any:
        targeted = {host.name for host in executor._inventory.get_hosts(play.hosts, ignore_limits=True)}
        if targeted & self.spared:
            events.emit("spared_hosts", hosts=sorted(targeted & self.spared))
        return split_into_batches(executor, play)

    def prepare_action(self, get_handler: Call, executor: Any, templar: Any) -> Any:
        handler, context = get_handler(executor, templar)
        task = executor._task
        if self.skips(str(task.delegate_to or executor._host.name)):
            task.tags = [*task.tags, results.IGNORE_TAG]
            handler.run = lambda *_, **__: {"skipped": True, "msg": "its host is in teardown.skipHosts"}
        return handler, context
