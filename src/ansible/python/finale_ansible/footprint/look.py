"""The look and the undo. Each step is one module, run by a recorded route: the probe, or a call that asks to be absent.

The provider writes one play for each round, so that Ansible's own connections, forks and guards serve here too.
"""

import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from ansible.cli import CLI
from ansible.executor.task_executor import TaskExecutor
from ansible.plugins.action import ActionBase
from ansible.utils.unsafe_proxy import wrap_var
from ansible.vars.manager import VariableManager

from finale_ansible import connections, events, results, traits
from finale_ansible.footprint import answers, calls, payload, routes
from finale_ansible.hooks import Recorder, wrap
from finale_ansible.request import Request

Call = Callable[..., Any]
# The name of a round's task and of the group of its hosts, before its number.
ROUND = "finale_look_"


def install(request: Request, recorder: Recorder) -> None:
    look = Look(request)
    payload.loading()
    recorder.additions.append(look.report)
    wrap(CLI, "get_host_list", look.add_hosts)
    wrap(VariableManager, "get_vars", look.get_vars)
    wrap(TaskExecutor, "_get_action_handler_with_module_context", look.prepare_action)
    wrap(ActionBase, "_configure_module", look.configure_module)
    wrap(ActionBase, "_low_level_execute_command", look.run_command)


class Look:
    def __init__(self, request: Request) -> None:
        self.steps, self.entry = request.look or {}, "look" if request.check else "undo.run"
        self.marker, self.answer = payload.new_marker(), ""
        self.step: dict[str, Any] = {}

    def add_hosts(self, get_host_list: Call, inventory: Any, *args: Any, **kwargs: Any) -> Any:
        """Afterwards, so that a host from `add_host`, whose name may be a secret, is again taken for one."""
        listed = get_host_list(inventory, *args, **kwargs)
        for host, steps in self.steps.items():
            for at in range(len(steps)):
                inventory.add_host(host, inventory.add_group(f"{ROUND}{at}"))
            for name, value in (pair for step in steps for pair in step["route"].items()):
                if calls.SECRET.search(name) and isinstance(value, str):
                    events.emit("secret_text", text=value)
        inventory.reconcile_inventory()
        inventory.clear_caches()
        return listed

    def step_of(self, host: str, task: str) -> dict[str, Any]:
        return self.steps[host][int(task.removeprefix(ROUND))]

    def get_vars(
        self, get: Call, manager: Any, play: Any = None, host: Any = None, task: Any = None, *args: Any, **kwargs: Any
    ) -> Any:
        variables = get(manager, play, host, task, *args, **kwargs)
        if host is not None and task is not None and str(task.name).startswith(ROUND):
            step = self.step_of(host.name, task.name)
            variables.update(wrap_var(step["route"]))
            if step["route"].get(routes.INTERPRETER, "") is None:
                variables[routes.INTERPRETER] = sys.executable
            variables["finale_module"] = step["call"]["module"] if step["call"] else "ansible.builtin.ping"
            variables["finale_is_due"] = step["in_place_of"] is None or not sign_of(step["in_place_of"]).exists()
        return variables

    def prepare_action(self, get_handler: Call, executor: Any, templar: Any) -> Any:
        """Arguments are set once templating is over, so that what was text stays text."""
        task = executor._task
        self.step = self.step_of(executor._host.name, task.name) | {"host": executor._host.name}
        if call := self.step["call"]:
            task.args = wrap_var(call["arguments"] | {"state": "absent"})
            # The task may have had it, and the module would log its arguments on the host.
            task.no_log = executor._play_context.no_log = True
            task.environment = [wrap_var(call["environment"])]
        return get_handler(executor, templar)

    def configure_module(self, configure: Call, *args: Any, **kwargs: Any) -> Any:
        configured = configure(*args, **kwargs)
        fields = {
            "marker": self.marker,
            "things": self.step["things"],
            "is_stand_in": self.step["in_place_of"] is not None,
            "is_halted": sign_of(self.step["host"]).exists(),
        }
        return configured if self.step["call"] else payload.with_probe(configured, self.entry, fields) or configured

    def run_command(self, run: Call, *args: Any, **kwargs: Any) -> Any:
        ran = run(*args, **kwargs)
        self.answer = answers.take(ran, self.marker) or self.answer
        return ran

    def report(
        self, execution: results.Execution, described: Mapping[str, Any], result: Mapping[str, Any]
    ) -> dict[str, Any]:
        outcome, step = described["outcome"], self.step_of(described["host"], described["name"])
        if outcome == "skipped":
            return {"message": ""}
        said = results.message(result)
        message = calls.without_values(said, step["call"]) if step["call"] else said
        rewrites = []
        if outcome == "unreachable":
            sights: list[Any] = [{"unreachable": message}]
        elif outcome == "failed":
            sights = [{"unseen": message}]
        elif step["call"]:
            sights = [{"changed": "there", "ok": "gone"}.get(outcome) or {"unseen": "its module has no check mode"}]
        elif seen := answers.of_a_look(self.answer, len(step["things"])):
            sights, rewrites = seen.sights, seen.rewrites
            if self.entry != "look" or all(isinstance(sight, str) for sight in sights):
                sign_of(step["number"]).touch()
            if seen.is_halted:
                sign_of(described["host"]).touch()
        else:
            sights = ["no_probe"]
        events.emit("sights", step=step["number"], sights=sights, rewrites=rewrites)
        return {"message": message if outcome in ("failed", "unreachable") and not step["call"] else ""}


def sign_of(step: int | str) -> Path:
    """That a step has seen all of its things, or that the undo goes no further on a host."""
    return connections.folder() / f"seen-{traits.digest(step)}"
