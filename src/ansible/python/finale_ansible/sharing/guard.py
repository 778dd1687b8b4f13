"""Skips each task of a teardown that would take away something claimed, and notes what the others take."""

import contextlib
import dataclasses
import json
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ansible.executor.task_executor import TaskExecutor
from ansible.plugins.action import ActionBase

from finale_ansible import connections, results, traits
from finale_ansible.footprint import answers, payload, scripts
from finale_ansible.hooks import Recorder, wrap
from finale_ansible.machines import LOCAL
from finale_ansible.request import Request
from finale_ansible.sharing import removals
from finale_ansible.sharing.removals import Removal

Call = Callable[..., Any]
WITHHELD = {"skipped": True, "changed": False, "msg": "another object claims what this would remove"}
# What later tasks may read of a registered result.
WITHHELD |= {"rc": 0, "stdout": "", "stderr": "", "stdout_lines": (), "stderr_lines": ()}


def install(request: Request, recorder: Recorder) -> None:
    if request.claimed is not None:
        claimed = [(set(hosts), set(marks)) for hosts, marks in request.claimed]
        guard = Guard(claimed, set(request.applied_tasks), recorder)
        wrap(TaskExecutor, "_get_action_handler_with_module_context", guard.prepare_action)
        wrap(ActionBase, "_configure_module", guard.configure_module)
        wrap(ActionBase, "_low_level_execute_command", guard.run_command)


class Guard:
    def __init__(self, claimed: list[tuple[set[str], set[str]]], applied: set[str], recorder: Recorder) -> None:
        self.claimed, self.applied, self.recorder = claimed, applied, recorder
        # What the host is being asked.
        self.question: dict[str, Any] | None = None
        self.answer: list[str] = []

    def prepare_action(self, get_handler: Call, executor: Any, templar: Any) -> Any:
        handler, context = get_handler(executor, templar)
        task, execution = executor._task, self.recorder.execution
        if not (execution and execution.module):
            return handler, context
        is_here = connections.is_here(executor._connection)
        host = LOCAL if executor._connection.transport == "local" else str(task.delegate_to or executor._host.name)
        groups = [marks for hosts, marks in self.claimed if host in hosts]
        is_quiet = traits.is_quiet(execution.module, execution.args, task.changed_when)
        removal = removals.of(execution.module, execution.args, is_quiet, script_of(handler, execution), execution.user)

        def run(original: Call, *args: Any, **kwargs: Any) -> Any:
            words = removal.as_written()
            if groups and all(group.isdisjoint(map(removals.mark, words)) for group in groups):
                words += self.foresee(removal, handler, is_here, kwargs.get("task_vars"))
            execution.takes = sorted(set(map(removals.mark, words)))
            held = [mark for mark in execution.takes if any(mark in group for group in groups)]
            is_input = removals.is_input(removal.written, self.recorder.identity["task"] in self.applied)
            execution.withheld = ([] if is_input else held) or unwritten(host, str(execution.args))
            if not execution.withheld:
                answer = original(*args, **kwargs)
                is_theirs = held or (removal.edited and any(removals.mark(removal.as_content()) in it for it in groups))
                # Its claimant may write the file again at any time, so its content is no sign of work left to do.
                return {**answer, "changed": False} if is_theirs and self.recorder.request.check else answer
            if removal.written:
                note_unwritten(host, removal.written, execution.withheld)
            task.async_val, task.until = 0, []
            return WITHHELD | dict.fromkeys(("dest", "path") if removal.written else (), removal.written)

        wrap(handler, "run", run)
        return handler, context

    def foresee(self, removal: Removal, handler: Any, is_here: bool, task_vars: Any) -> list[str]:
        if not (removal.paths or removal.lines or removal.packages):
            return []
        if is_here:
            from finale_probe.undo import foresee

            return foresee.foresee(dataclasses.asdict(removal))
        self.question, self.answer = dataclasses.asdict(removal) | {"marker": payload.new_marker()}, []
        try:
            handler._execute_module(module_name="ansible.builtin.ping", module_args={}, task_vars=task_vars)
        finally:
            self.question = None
        return self.answer

    def configure_module(self, configure: Call, *args: Any, **kwargs: Any) -> Any:
        configured = configure(*args, **kwargs)
        return (self.question and payload.with_probe(configured, "undo.foresee", self.question)) or configured

    def run_command(self, run: Call, *args: Any, **kwargs: Any) -> Any:
        ran = run(*args, **kwargs)
        if self.question and (packed := answers.take(ran, self.question["marker"])):
            self.answer = answers.of_foresight(packed)
        return ran


def notes_of(host: str) -> Path:
    return connections.folder() / f"unwritten-{traits.digest(host)}"


def note_unwritten(host: str, path: str, marks: list[str]) -> None:
    with notes_of(host).open("a") as notes:
        print(json.dumps([os.path.basename(path), marks]), file=notes)


def unwritten(host: str, arguments: str) -> list[str]:
    """A task that reads a file which the teardown was kept from writing would act on another object's input."""
    notes = map(json.loads, notes_of(host).read_text().splitlines()) if notes_of(host).exists() else ()
    return [
        mark
        for name, marks in notes
        if re.search(rf"(?<![\w.-]){re.escape(name)}(?![\w.-])", arguments)
        for mark in marks
    ]


def script_of(handler: Any, execution: results.Execution) -> str:
    if execution.module and execution.module.name == "ansible.builtin.script":
        with contextlib.suppress(Exception):
            return scripts.read(handler, execution.args)
    return ""
