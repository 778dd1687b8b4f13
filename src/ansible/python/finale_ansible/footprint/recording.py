"""Sends the probe with each module of an apply or a teardown, and adds what it saw to the task's result."""

import contextlib
import json
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from ansible.executor.task_executor import TaskExecutor
from ansible.plugins.action import ActionBase

from finale_ansible import connections, pipelining, results, traits
from finale_ansible.aim.links import runs_modules_here
from finale_ansible.footprint import answers, briefs, calls, claims, coverage, payload, routes, scripts
from finale_ansible.hooks import Recorder, wrap
from finale_ansible.machines import LOCAL
from finale_ansible.modules import OTHER
from finale_ansible.request import Request

Call = Callable[..., Any]
NOTHING: dict[str, Any] = {
    "place": None,
    "things": [],
    "rewrites": [],
    "instance": "",
    "claims": [],
    "absences": [],
    "is_covered": False,
}


def install(request: Request, recorder: Recorder) -> None:
    witness = Witness(request, recorder)
    recorder.additions.append(witness.testify)
    wrap(TaskExecutor, "_set_connection_options", witness.note_route)
    wrap(ActionBase, "_configure_module", witness.configure_module)
    if request.records:
        payload.loading()
        wrap(ActionBase, "_fixup_perms2", witness.send_with_script)
        wrap(ActionBase, "_low_level_execute_command", witness.run_command)


@dataclass
class Notes:
    """Of one execution."""

    host: str = ""
    connection: Any = None
    route: dict[str, Any] = field(default_factory=dict)
    environment: dict[str, Any] = field(default_factory=dict)
    # One for each module or script that could write. It is None until that has answered.
    said: list[answers.Answer | None] = field(default_factory=list)
    # Whether the last of those is the module that is being sent.
    is_awaited: bool = False
    marker: str = ""
    # Where the probe of a script is on the host.
    script_probe: str = ""


class Witness:
    """Nothing that goes wrong here may fail a task. It only leaves that task to the checks."""

    def __init__(self, request: Request, recorder: Recorder) -> None:
        self.request, self.recorder, self.notes = request, recorder, Notes()

    def note_route(self, set_options: Call, executor: Any, variables: Mapping[str, Any], templar: Any) -> Any:
        names, notes = set_options(executor, variables, templar), self.notes
        notes.host, notes.connection = str(executor._task.delegate_to or executor._host.name), executor._connection
        with contextlib.suppress(Exception):
            notes.route = routes.of(notes.host, notes.connection, names, variables, templar)
            if self.recorder.execution:
                self.recorder.execution.user = routes.user(notes.route, executor._task.environment)
        return names

    def configure_module(self, configure: Call, action: Any, module_name: str, module_args: Any, task_vars: Any) -> Any:
        configured = configure(action, module_name, module_args, task_vars)
        execution, notes = self.recorder.execution, self.notes
        notes.is_awaited = False
        if not (execution and execution.module) or pipelining.builtin_in(configured) == "async_wrapper":
            return configured
        if execution.module.kind == OTHER:
            action._compute_environment_string(notes.environment)
        if b"python" in os.fsencode(python := payload.interpreter_of(configured)) and self.is_on_its_host(action):
            notes.route[routes.INTERPRETER] = python
        if not self.is_watched(execution) or pipelining.builtin_in(configured) in {*traits.READERS, "async_status"}:
            return configured
        notes.said.append(None)
        notes.is_awaited = True
        with contextlib.suppress(Exception):
            fields = self.fields(briefs.brief(execution.module, {**execution.args, **module_args}), action)
            if self.is_on_its_host(action) and (probed := payload.with_probe(configured, "watch", fields)):
                notes.marker = fields["marker"]
                return probed
        return configured

    def is_watched(self, execution: results.Execution) -> bool:
        module = execution.module
        return (
            self.request.records
            and module is not None
            and not traits.is_reading(module)
            and module.kind not in traits.WAITS
        )

    def is_on_its_host(self, action: Any) -> bool:
        """`synchronize`, and a module for a network device, run here and act there."""
        return action._connection is self.notes.connection and not runs_modules_here(action._connection)

    def fields(self, brief: dict[str, Any], action: Any) -> dict[str, Any]:
        is_here = connections.is_here(action._connection)
        return brief | {
            "marker": payload.new_marker(),
            "is_in_background": bool(action._task.async_val),
            "unscanned": [os.path.dirname(self.request.passwords.folder)] if is_here else [],
        }

    def send_with_script(self, permit: Call, action: Any, paths: Any, *args: Any, **kwargs: Any) -> Any:
        """By now the script is on the host, and its files are about to be opened to the user who runs it."""
        execution, shell = self.recorder.execution, action._connection._shell
        if (
            execution
            and execution.module
            and execution.module.name == "ansible.builtin.script"
            and isinstance(paths, tuple)
        ):
            self.notes.said.append(None)
            with contextlib.suppress(Exception):
                if shell.SHELL_FAMILY == "sh" and self.is_on_its_host(action):
                    brief = briefs.brief(execution.module, execution.args, scripts.read(action, execution.args))
                    fields = self.fields(brief | {"directory": "", "ignored": [shell.tmpdir]}, action)
                    path = action._transfer_data(shell.join_path(shell.tmpdir, scripts.FILE), scripts.program(fields))
                    self.notes.marker, self.notes.script_probe, paths = fields["marker"], path, (*paths, path)
        return permit(action, paths, *args, **kwargs)

    def run_command(self, run: Call, action: Any, cmd: str, *args: Any, **kwargs: Any) -> Any:
        notes = self.notes
        # Only the command that runs the script has this argument.
        if notes.script_probe and "chdir" in kwargs:
            python = str(notes.route.get(routes.INTERPRETER, "auto"))
            python = "python3" if python.startswith("auto") else python
            cmd = scripts.command(cmd, python, notes.script_probe, action._play_context.executable or "/bin/sh")
            notes.script_probe = ""
        try:
            ran = run(action, cmd, *args, **kwargs)
        except pipelining.Declined:
            # The module will be sent once more.
            if notes.is_awaited:
                notes.said.pop()
            raise
        # The answer of a background task comes with its status, which a later task may be the one to ask for.
        if packed := answers.take(ran, notes.marker):
            notes.said[-1:] = [answers.of_a_task(packed)]
        return ran

    def testify(
        self, execution: results.Execution, described: Mapping[str, Any], result: Mapping[str, Any]
    ) -> dict[str, Any]:
        notes, self.notes = self.notes, Notes()
        if execution.module is None or not notes.route or execution.module.kind in traits.BOOKKEEPING:
            return NOTHING
        guard = getattr(notes.connection, "finale_guard", None)
        place = routes.tell(notes.host, guard.link.address if guard else LOCAL, notes.route)
        with contextlib.suppress(Exception):
            return NOTHING | {"place": place} | self.findings(execution, described["outcome"], result, notes)
        return NOTHING | {"place": place}

    def findings(
        self, execution: results.Execution, outcome: str, result: Mapping[str, Any], notes: Notes
    ) -> dict[str, Any]:
        module, args = execution.module, execution.args
        assert module
        # What is in the object's own folder goes with it.
        own = f"{self.request.passwords.folder}/" if connections.is_here(notes.connection) else "\0"
        lasting = [it for answer in notes.said if answer for it in answer.things if not it["name"].startswith(own)]
        for line in (it for it in lasting if it["kind"] == "line" and not it["part"]):
            line["part"] = claims.part(module, args, execution.user)
            if module.kind == "blockinfile" and line.get("lines"):
                line["lines"] = claims.lines_in(module, args)
        is_covered = self.request.records and coverage.is_covered(module, args, outcome == "failed", notes.said, own)
        resolved = {path: real for answer in notes.said if answer for path, real in answer.paths.items()}
        named = claims.claims(module, args, result, resolved, execution.user)
        named += claims.accounts(module, args, notes.route.get("ansible_become_user"))
        named = [it for it in named if not it["name"].startswith(own)]
        if call := calls.of(module, args, notes.environment):
            has_made = (
                outcome == "changed" and self.request.records and not is_covered and not traits.is_removal(module, args)
            )
            # A module such as `sysctl` is better known by what it has written.
            has_made &= not any(it["standing"] == "requested" for it in lasting)
            is_visible = (has_made or self.request.is_in_doubt) and calls.can_be_absent(module, args)
            named.append(call if is_visible else call | {"standing": "suspected"})
            lasting += [call] if has_made and is_visible else []
        rewrites = [it for answer in notes.said if answer for it in answer.rewrites if not it["name"].startswith(own)]
        found: dict[str, Any] = {"things": lasting, "rewrites": rewrites, "claims": named, "is_covered": is_covered}
        found["absences"] = claims.absences(module, args)
        found["instance"] = next((answer.instance for answer in notes.said if answer), "")
        return found if len(json.dumps(found)) <= answers.SIZE_LIMIT else {}
