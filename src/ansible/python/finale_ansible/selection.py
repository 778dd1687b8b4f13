"""Tags and limits. One selection is Ansible's own options. A deletion may have several, from as many applies."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from ansible import constants
from ansible.cli import CLI
from ansible.errors import AnsibleError
from ansible.executor.play_iterator import PlayIterator
from ansible.executor.playbook_executor import PlaybookExecutor
from ansible.executor.task_executor import TaskExecutor
from ansible.inventory.manager import InventoryManager
from ansible.playbook.block import Block
from ansible.playbook.handler import Handler
from ansible.playbook.taggable import Taggable

from finale_ansible import events, internals, resolver, results, traits
from finale_ansible.hooks import wrap
from finale_ansible.machines import OWN_NAMES
from finale_ansible.request import Request, Selection

Call = Callable[..., Any]


def arguments(selections: list[Selection]) -> list[str]:
    limits = dict.fromkeys(selection.limit or "" for selection in selections)
    words = [f"--limit={','.join(limits)}"] if all(limits) else []
    if len(selections) == 1:
        words += [f"--tags={tag}" for tag in selections[0].tags]
        words += [f"--skip-tags={tag}" for tag in selections[0].skip_tags]
    return words


def install(request: Request) -> None:
    def get_host_list(get: Call, inventory: Any, limit: str | None, *args: Any, **kwargs: Any) -> Any:
        get(inventory, None, *args, **kwargs)
        union.set_limits(inventory, limit)
        hosts = inventory.list_hosts()
        # In a deletion the hosts may have left since, and the proof tells what that means.
        if limit and not hosts and inventory.hosts and not request.aim.is_deletion:
            raise AnsibleError(f"the limit {limit!r} matches no host of the inventory; correct spec.forProvider.limit")
        return hosts

    union = Union(request.selections)
    wrap(CLI, "get_host_list", get_host_list)
    first, *others = request.selections
    if request.records and not request.aim.is_deletion and (first.tags or first.skip_tags or first.limit):
        wrap(PlaybookExecutor, "_get_serialized_batches", list_play)
        wrap(Block, "filter_tagged_tasks", list_block)
    if others:
        wrap(InventoryManager, "_evaluate_patterns", union.evaluate_patterns)
        wrap(Taggable, "evaluate_tags", union.evaluate_tags)
        wrap(PlayIterator, "__init__", union.begin_play)
        wrap(TaskExecutor, "run", union.run_task)


def list_play(split_into_batches: Call, executor: Any, play: Any) -> Any:
    """Tells what an apply has to choose from, also in a play that its limit leaves no host."""
    hosts = [*executor._inventory.hosts, *OWN_NAMES]
    events.emit("listed", tasks=sorted(set(keys(play.compile()))), hosts=hosts)
    return split_into_batches(executor, play)


def list_block(filter_tasks: Call, block: Any, *args: Any, **kwargs: Any) -> Any:
    """The same for an included file."""
    events.emit("listed", tasks=sorted(set(keys([block]))), hosts=[])
    return filter_tasks(block, *args, **kwargs)


def keys(tasks: Iterable[Any]) -> Iterator[str]:
    """Those of the tasks that have a result whenever they are selected."""
    for task in tasks:
        if isinstance(task, Block):
            yield from keys([*task.block, *task.always])
        elif task.action not in constants._ACTION_META and not isinstance(task, Handler):
            yield results.identify(task)["task"]


class Union:
    def __init__(self, selections: list[Selection]) -> None:
        # Those that count, which in a worker are the ones that have its host and its task.
        self.selections = selections
        # For each of them its limit, as patterns and then as names. None without one.
        self.patterns: list[list[str] | None] = []
        self.hosts: list[set[str] | None] = []
        self.play: Any = None

    def set_limits(self, inventory: Any, joined: str | None) -> None:
        for selection in self.selections:
            inventory.subset(selection.limit)
            self.patterns.append(inventory._subset)
        inventory.subset(joined)
        inventory.clear_pattern_cache()

    def evaluate_patterns(self, evaluate: Call, inventory: Any, patterns: list[str]) -> Any:
        """Joined, the `!db` of one limit would take hosts from another."""
        if patterns is not inventory._subset:
            return evaluate(inventory, patterns)
        return [host for own in self.patterns for host in evaluate(inventory, own)]

    def evaluate_tags(self, evaluate: Call, task: Any, only_tags: Any, skip_tags: Any, all_vars: Any) -> bool:
        return any(
            evaluate(task, split(it.tags) or only_tags, split(it.skip_tags) | set(skip_tags), all_vars)
            for it in self.selections
        )

    def begin_play(self, initialise: Call, iterator: Any, *args: Any, **kwargs: Any) -> None:
        inventory, self.play = kwargs["inventory"], kwargs["play"]
        self.hosts = [
            {host.name for host in inventory._evaluate_patterns(own)} if own else None for own in self.patterns
        ]
        initialise(iterator, *args, **kwargs)

    def run_task(self, run: Call, executor: Any) -> Any:
        task, host, key = executor._task, executor._host.name, results.identify(executor._task)["task"]
        # Others may need what it finds out.
        module = resolver.module_of(task)
        only_reads = traits.is_reading(module) and module.kind not in traits.INCLUDES
        # It stands for all hosts, and the one that it falls to may be of another selection.
        has_any_host = task.run_once and (only_reads or task.delegate_to)
        self.selections = [
            it
            for it, hosts in zip(self.selections, self.hosts, strict=True)
            if has_any_host or ((hosts is None or host in hosts) and host not in it.not_hosts)
            if only_reads or key not in it.not_tasks
        ]
        is_selected = task.evaluate_tags(self.play.only_tags, self.play.skip_tags, internals.variables_of(executor))
        if not is_selected and not isinstance(task, Handler):
            task.when = [False]
        return run(executor)


def split(tags: list[str]) -> set[str]:
    return {tag.strip() for listed in tags for tag in listed.split(",")}
