"""Streams what only Ansible's main process sees. Task results come from the workers."""

from typing import Any

from ansible import constants
from ansible.plugins.callback import CallbackBase

from finale_ansible import events, internals, results


def ends_early(task: Any) -> bool:
    return task.action in constants._ACTION_META and str(task.args.get("_raw_params")).startswith("end_")


class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "aggregate"
    CALLBACK_NAME = "finale"
    CALLBACK_NEEDS_ENABLED = False

    play: Any = None
    # How often a task such as `meta: end_play` has come up, and was not skipped.
    early_ends = 0

    def v2_playbook_on_play_start(self, play: Any) -> None:
        self.play = play

    def v2_playbook_on_no_hosts_matched(self) -> None:
        hosts, inventory = self.play.hosts, self.play.get_variable_manager()._inventory
        pattern = ",".join(map(str, hosts)) if isinstance(hosts, list) else str(hosts)
        beyond = inventory._subset and inventory.get_hosts(hosts, ignore_limits=True, ignore_restrictions=True)
        events.emit("no_hosts", pattern=pattern[: results.TEXT_LIMIT], is_limited=bool(beyond))

    def v2_playbook_on_task_start(self, task: Any, is_conditional: bool) -> None:
        self.early_ends += ends_early(task)
        events.emit("task", name=results.printed_name(task))

    def v2_runner_on_skipped(self, result: Any) -> None:
        self.early_ends -= ends_early(internals.unpack(result)[0])

    def v2_playbook_on_stats(self, stats: Any) -> None:
        if self.early_ends > 0 or constants.TAGS_SKIP or set(constants.TAGS_RUN) - {"all"}:
            events.emit("partial")

    def v2_playbook_on_handler_task_start(self, task: Any) -> None:
        self.v2_playbook_on_task_start(task, is_conditional=False)

    def v2_runner_on_failed(self, result: Any, ignore_errors: bool = False) -> None:
        """An included file is loaded, and can fail, after its worker has reported success."""
        task, host, fields = internals.unpack(result)
        if task.action in constants._ACTION_ALL_INCLUDES and not ignore_errors:
            events.emit("include_failed", message=f'task "{task.get_name()}" on {host.name}: {results.message(fields)}')
