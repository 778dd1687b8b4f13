"""Wraps ansible-core to record every execution, to keep checks read-only, and to set plain `state`.

A callback could do none of this: it sees censored results, and an error in it is only a warning. These wrappers run
in the workers, where an error fails the task, so the guard of a check fails closed.
"""

import copy
import functools
from collections.abc import Callable, Mapping
from typing import Any

from ansible.cli import CLI
from ansible.executor.play_iterator import IteratingStates, PlayIterator
from ansible.executor.process.worker import WorkerProcess
from ansible.executor.task_executor import TaskExecutor
from ansible.playbook.handler import Handler
from ansible.plugins.action import ActionBase
from ansible.plugins.cache import BaseFileCacheModule
from ansible.plugins.loader import connection_loader
from ansible.vars.manager import VariableManager

from finale_ansible import (
    closed_paths,
    connections,
    escalation,
    events,
    home,
    internals,
    litter,
    looking,
    old_templating,
    pipelining,
    resolver,
    results,
    traits,
    workers,
)
from finale_ansible.modules import Module
from finale_ansible.request import Request

Call = Callable[..., Any]


def install(request: Request) -> "Recorder":
    connections.prepare()
    recorder = Recorder(request)
    wrap(CLI, "get_host_list", recorder.read_inventory)
    wrap(PlayIterator, "__init__", recorder.begin_play)
    wrap(TaskExecutor, "run", recorder.run_task)
    wrap(TaskExecutor, "_execute", recorder.execute_item)
    wrap(TaskExecutor, "_get_action_handler_with_module_context", recorder.prepare_action)
    # On the class, since an action such as `shell` hands its work to another.
    wrap(ActionBase, "_low_level_execute_command", recorder.run_command)
    wrap(ActionBase, "_low_level_execute_command", escalation.run_command)
    wrap(ActionBase, "_execute_remote_stat", recorder.note_stat)
    wrap(ActionBase, "_make_tmp_path", litter.make_folder)
    wrap(ActionBase, "_remove_tmp_path", litter.remove_folder)
    wrap(ActionBase, "_remote_expand_user", home.expand_user)
    wrap(ActionBase, "_transfer_data", litter.transfer)
    wrap(ActionBase, "_low_level_execute_command", litter.pipe)
    wrap(TaskExecutor, "_poll_async_result", recorder.await_background_task)
    wrap(ActionBase, "_is_pipelining_enabled", pipelining.is_enabled)
    wrap(BaseFileCacheModule, "_get_cache_connection", closed_paths.move_cache)
    wrap(connection_loader, "get_with_context", load_connection)
    watch = workers.Watch()
    wrap(WorkerProcess, "start", watch.start)
    wrap(WorkerProcess, "terminate", watch.terminate)
    if old_templating.IS_IN_USE:
        from ansible.template.vars import AnsibleJ2Vars

        wrap(AnsibleJ2Vars, "__getitem__", old_templating.look_up)
    if request.plain_state:
        wrap(VariableManager, "get_vars", with_plain_state)
    return recorder


def wrap(owner: Any, name: str, wrapper: Call) -> None:
    """Replaces a method with `wrapper(original, ...)`. A method that a new version lacks stops the run here."""
    original = getattr(owner, name)
    setattr(owner, name, lambda *args, **kwargs: wrapper(original, *args, **kwargs))


def load_connection(load: Call, *args: Any, **kwargs: Any) -> Any:
    loaded = load(*args, **kwargs)
    connection = None if kwargs.get("class_only") else loaded.object
    if connections.is_ssh(connection):
        wrap(connection, "_build_command", functools.partial(connections.build_command, connection))
        if hasattr(connection, "_init_shm"):
            wrap(connection, "_init_shm", functools.partial(connections.share_password, connection))
    if getattr(connection, "transport", None) in ("ssh", "local"):
        pipelining.leave_undecided(connection)
    return loaded


def with_plain_state(
    get_vars: Call, manager: Any, play: Any = None, host: Any = None, task: Any = None, *args: Any, **kwargs: Any
) -> Any:
    """No level of precedence suits `state`: it must beat a role's default `present`, but not a `directory`."""
    variables = get_vars(manager, play, host, task, *args, **kwargs)
    is_for_hostvars = host is not None and play is None and task is None
    if not is_for_hostvars and variables.get("state", "present") == "present" and not is_parameter("state", task):
        state = manager.extra_vars["ansible_provider_meta"]["managed_resource"]["state"]
        variables["state"] = state
        if isinstance(variables.get("vars"), dict):
            variables["vars"]["state"] = state
    return variables


def is_parameter(name: str, task: Any) -> bool:
    if task is None:
        return False
    of_role = task._role.get_role_params(task.get_dep_chain()) if task._role else {}
    return name in task.get_vars() or name in task.get_include_params() or name in of_role


def is_rescuing(state: Any) -> bool:
    children = (state.tasks_child_state, state.rescue_child_state, state.always_child_state)
    return state.run_state == IteratingStates.RESCUE or any(map(is_rescuing, filter(None, children)))


class Recorder:
    """Each worker is a fork that runs one task on one host, so each has a copy of this to itself."""

    def __init__(self, request: Request) -> None:
        self.request = request
        self.inventory_hosts = {"localhost", "127.0.0.1", "::1"}
        self.probes = set(request.probes)
        self.iterator: Any = None
        self.identity: dict[str, Any] = {}
        self.flags: list[str] = []
        self.execution: results.Execution | None = None
        self.has_reported = False
        # Each is given an execution, its description and Ansible's result, and returns more of the description.
        self.additions: list[Call] = []

    def read_inventory(self, get_host_list: Call, inventory: Any, *args: Any, **kwargs: Any) -> Any:
        hosts = get_host_list(inventory, *args, **kwargs)
        self.inventory_hosts.update(host.name for host in hosts)
        return hosts

    def begin_play(self, initialise: Call, iterator: Any, *args: Any, **kwargs: Any) -> None:
        self.iterator = iterator
        initialise(iterator, *args, **kwargs)

    def run_task(self, run: Call, executor: Any) -> Any:
        task, host = executor._task, executor._host.name
        is_rescued = self.iterator.is_any_block_rescuing(state := self.iterator.get_state_for_host(host))
        flags = {
            "handler": isinstance(task, Handler) or traits.follows_a_change(task.when),
            "rescued": is_rescued,
            "rescue": is_rescuing(state),
            "included": internals.is_included(task),
            "added_host": host not in self.inventory_hosts,
        }
        self.identity = {"host": host, **results.identify(task)}
        self.flags = [name for name, holds in flags.items() if holds]
        result = run(executor)
        fields = internals.fields_of(result)
        # An empty loop, or one that cannot be evaluated, executes nothing.
        if not self.has_reported:
            self.flags += ["empty_loop"] if fields.get("skipped") and fields.get("results") == [] else []
            self.report(executor, results.Execution(), fields, execute=None)
        # A failed task must not hide what later ones would say. A rescue is the playbook's own way on.
        if self.request.check and fields.get("failed") and not is_rescued:
            internals.ignore_failure(task, result)
        return result

    def execute_item(self, execute: Call, executor: Any, *args: Any, **kwargs: Any) -> Any:
        def execute_plainly() -> Any:
            return execute(executor, *args, **kwargs)

        self.execution = execution = results.Execution()
        try:
            result = execute_plainly()
        except Exception as error:
            self.report(executor, execution, {"failed": True, "msg": internals.explain(error)}, execute_plainly)
            raise
        self.report(executor, execution, internals.fields_of(result), execute_plainly)
        return result

    def report(
        self, executor: Any, execution: results.Execution, fields: Mapping[str, Any], execute: Call | None
    ) -> None:
        self.execution, self.has_reported = None, True
        task, variables = executor._task, internals.variables_of(executor)
        module = execution.module or resolver.module_of(task, variables)
        result = self.identity | results.describe(task, module, variables, execution, fields)
        result["flags"] += self.flags
        result |= {"failed_elsewhere": execution.failed_elsewhere, "missing_files": [], "diff": ""}
        for addition in self.additions:
            result |= addition(execution, result, fields)
        if execute:
            files = self.request.own_files.get("{task} {item} {host}".format(**result), [])
            has_looked = result["outcome"] in ("ok", "changed") and "guesses" not in result["flags"]
            unseen = [path for path in files if not (has_looked and path == result["file"])]
            result["missing_files"] = [
                path for path in unseen if internals.is_missing(task, execute, path, module.is_for_windows)
            ]
        events.emit("result", **result)

    def prepare_action(self, get_handler: Call, executor: Any, templar: Any) -> Any:
        """By now the task's arguments are rendered, and nothing has run."""
        connections.check(executor._connection)
        handler, context = get_handler(executor, templar)
        if (execution := self.execution) is None:
            return handler, context
        task = executor._task
        module = execution.module = execution.module or resolver.module_of(task)
        if execution.digest is None:
            execution.args = copy.copy(task.args)
            if old_templating.IS_IN_USE:
                execution.args = old_templating.final_arguments(task, context, templar, executor._job_vars)
            execution.digest = traits.digest(module.written, execution.args, task.environment, task.delegate_to)
            execution.shows_diff = bool(task.diff)
            events.emit("begun")
            if self.request.check:
                task.args = traits.arguments_to_check(module, task.args)
                guard(task, handler, self.is_probe(task, module, execution), traits.is_reading(module))

        def run(original: Call, *args: Any, **kwargs: Any) -> Any:
            if self.request.check and traits.is_held_back(module, execution.args, is_probe=not task.check_mode):
                original = looking.instead(module, execution.args, handler)
            elif execution.saw_file is None:
                execution.saw_file = looking.sees_destination(module, execution.args, handler, kwargs.get("task_vars"))
            answer = original(*args, **kwargs)
            execution.raw = dict(answer)
            return answer

        if traits.tells_by_diff(module, execution.args):
            wrap(handler, "_update_module_args", with_diff)
        wrap(handler, "run", run)
        return handler, context

    def run_command(self, run: Call, action: Any, *args: Any, **kwargs: Any) -> Any:
        execution = self.execution or results.Execution()
        try:
            answer = run(action, *args, **kwargs)
        except Exception:
            execution.made_contact |= connections.was_established(action._connection)
            raise
        execution.made_contact = True
        execution.failed_elsewhere |= answer.get("rc") != 0 and not connections.is_here(action._connection)
        return answer

    def note_stat(self, stat: Call, *args: Any, **kwargs: Any) -> Any:
        status = stat(*args, **kwargs)
        if self.execution:
            self.execution.saw_file = bool(status["exists"])
        return status

    def await_background_task(self, poll: Call, *args: Any, **kwargs: Any) -> Any:
        """The action's own answer only said that the task had started."""
        result = poll(*args, **kwargs)
        if self.execution:
            self.execution.raw = dict(internals.fields_of(result))
        return result

    def is_probe(self, task: Any, module: Module, execution: results.Execution) -> bool:
        # In a check the keyword defaults to true, so false was written on the task or on a parent.
        is_vouched_for = task.check_mode is False or (bool(task.register) and execution.digest in self.probes)
        return is_vouched_for and traits.is_quiet(module, execution.args, task.changed_when)


def with_diff(update: Call, module_name: str, module_args: dict[str, Any], *args: Any, **kwargs: Any) -> None:
    """Only in its diff does a module say whether its thing was there. The task's own `diff` would print it too."""
    update(module_name, module_args, *args, **kwargs)
    module_args["_ansible_diff"] = True


def guard(task: Any, handler: Any, is_probe: bool, is_reading: bool) -> None:
    """Makes a check what its name says: `check_mode: false` would otherwise run any task for real."""
    task.check_mode = handler._play_context.check_mode = not is_probe
    # In the background, a task would only ever report that it has started.
    task.async_val = 0
    # What a task has not really done, `until` would wait for in vain. Ansible tests it only if it may retry.
    if not (is_probe or is_reading):
        task.until = []
    task.retries, task.delay = (1 if task.until else 0), 0
