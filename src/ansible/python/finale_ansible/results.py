"""One execution of a task, on one host and for one loop item, as the provider records it."""

import json
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from finale_ansible import events, traits
from finale_ansible.modules import Module

# Far above what the provider shows, which masks secrets first and then cuts, so that no half of one is left.
TEXT_LIMIT = 16 * 1024
REPORT_LIMIT = 128 * 1024
IGNORE_TAG = "finale_ignore"
TEMPLATE = re.compile(r"{{.*?}}")

Fields = Mapping[str, Any]


@dataclass
class Execution:
    """What is learnt about one execution while it happens."""

    # Known once the task has got as far as its module.
    module: Module | None = None
    # The rendered arguments and their digest, from before the module ran, since action plugins change them.
    args: Fields = field(default_factory=dict)
    digest: str | None = None
    # Who runs it, and with which HOME if the task sets one. Empty for root, and for the provider's own user.
    user: str = ""
    # The module's own answer, before `changed_when` and `failed_when` had their say.
    raw: Fields = field(default_factory=dict)
    # A command got through to the host, so the task may have had its effect though the connection then broke.
    made_contact: bool = False
    # A command failed on another machine, so it is not the run's confinement that has refused it.
    failed_elsewhere: bool = False
    # Whether the destination that an action such as `copy` last looked for was there.
    saw_file: bool | None = None
    # The task's `diff`, which the run's options set unless the playbook does.
    shows_diff: bool = False
    # The marks of what it removes in a teardown, and those of them for which it was not let run.
    takes: list[str] = field(default_factory=list)
    withheld: list[str] = field(default_factory=list)


def identify(task: Any) -> dict[str, Any]:
    """What a task is known by in every run. Call it before the task is templated: roles put the state in names."""
    written = task.get_ds() if isinstance(task.get_ds(), Mapping) else {}
    module = traits.module_of(task.action)
    name = str(written.get("name") or "")
    role = task._role.get_name() if task._role else ""
    location = os.path.basename(task.get_path() or "")
    # Line numbers move when a playbook is repaired, so a task without a name is known by its arguments as written.
    key = traits.digest(role, location.rpartition(":")[0], module, name or task.args)
    return {
        "task": key,
        "name": (name or module)[:TEXT_LIMIT],
        "role": role,
        "location": "" if name else location,
        "module": module,
    }


def printed_name(task: Any) -> str:
    """Newer versions leave a name such as `2024` a number."""
    return str(task.get_name())[:TEXT_LIMIT]


def outcome(module: Module, execution: Execution, result: Fields, has_acted: bool) -> str:
    if result.get("unreachable"):
        return "unreachable"
    # Such as a `debug` below its verbosity.
    if execution.withheld or (result.get("skipped") and module.kind in traits.BOOKKEEPING):
        return "skipped"
    if result.get("skipped") and is_stopped_by_its_file(module, execution):
        return "ok"
    # A task that got as far as its module and is skipped there lacks check mode. Every module words that differently.
    if execution.raw.get("skipped"):
        return "blind"
    if result.get("failed"):
        return "failed"
    if result.get("skipped"):
        return "blind" if execution.digest else "skipped"
    if module.kind in traits.BOOKKEEPING:
        return "ok"
    return "changed" if result.get("changed") or has_acted else "ok"


def acts_unreported(module: Module, execution: Execution, changed_when: object) -> bool:
    """Whether a command or request that ran has acted, whatever it says. `uri` and `eos_command` report no change."""
    if module.kind == "uri":
        return True
    return not (module.is_builtin or changed_when or is_stopped_by_its_file(module, execution))


def is_stopped_by_its_file(module: Module, execution: Execution) -> bool:
    """Where `creates` or `removes` makes a command ok, it makes these skip, before they look at anything else."""
    if not (execution.args.get("creates") or execution.args.get("removes")):
        return False
    if module.is_for_windows and module.kind in ("command", "shell"):
        return str(execution.raw.get("msg")).startswith("skipped, since")
    return module.kind in ("script", "unarchive") and execution.saw_file is None


def describe(task: Any, module: Module, variables: Fields, execution: Execution, result: Fields) -> dict[str, Any]:
    args = execution.args if execution.digest else task.args
    is_hidden = bool(task.no_log or result.get("_ansible_no_log"))
    is_opaque = traits.is_opaque(module, args, task.changed_when)
    ended = outcome(module, execution, result, is_opaque and acts_unreported(module, execution, task.changed_when))
    has_failed = ended in ("failed", "unreachable")
    has_item = variables.get("ansible_loop_var") in variables
    item = traits.identity_of_item(variables[variables["ansible_loop_var"]]) if has_item else None
    raw_failed = execution.raw.get("failed", execution.raw.get("rc", 0) not in (0, "0"))
    facts = execution.args.keys() if module.kind == "set_fact" else ()
    inputs = [*task.when, task.loop, *(task.get_ds().values() if facts else ())]
    flags = {
        "quiet": traits.is_quiet(module, args, task.changed_when),
        "reading": traits.is_reading(module),
        "opaque": is_opaque,
        "chore": traits.is_chore(module, args),
        "tagged_ignore": IGNORE_TAG in (task.tags or ()),
        "removal": traits.is_removal(module, args),
        "guarded": traits.is_guarded(module, args),
        "shareable": traits.is_shareable(module, args),
        "installs_file": traits.installs_a_file(module, args),
        "writes_file": traits.writes_a_file(module, args),
        "guesses": traits.guesses(module, args),
        "error_ignored": task.ignore_errors is True or (ended == "unreachable" and task.ignore_unreachable is True),
        "error_muted": bool(raw_failed) and ended != "failed",
        "made_contact": execution.made_contact,
        "detached": bool(task.async_val) and not task.poll,
        "hidden": is_hidden,
    }
    return {
        "outcome": ended,
        "kind": module.kind,
        "shown_name": "" if is_hidden else str(task.name or "")[:TEXT_LIMIT],
        "item": traits.digest(item) if has_item else "",
        "label": traits.label_of_item(item)[:TEXT_LIMIT] if has_item and not is_hidden else "",
        "item_key": str(item[0])[:TEXT_LIMIT] if isinstance(item, list | tuple) and len(item) == 2 else "",
        "arguments": execution.digest,
        "user": execution.user,
        "subject": traits.subject(module, execution.args),
        "file": traits.own_file(module, execution.args, result) if execution.digest else None,
        "found": traits.has_found(module, execution.raw, execution.saw_file),
        "takes": execution.takes if ended == "changed" else [],
        "withheld": execution.withheld,
        "delegate": str(task.delegate_to or ""),
        "reads": traits.variables_in(inputs, variables),
        "uses": traits.variables_in([task.loop, *written_arguments(task)], variables),
        "sources": traits.sources(module, execution.args) if ended == "changed" else [],
        "sets": [*([task.register] if isinstance(task.register, str) else task.register or ()), *facts],
        "flags": [name for name, holds in flags.items() if holds],
        **last_words({} if not has_failed else {"msg": "hidden by no_log"} if is_hidden else result),
        **report(execution.raw if module.kind == "set_stats" else {}),
    }


def written_arguments(task: Any) -> list[object]:
    written = task.get_ds() if isinstance(task.get_ds(), Mapping) else {}
    is_arguments = (
        key
        for key in written
        if key in ("args", "action") or traits.module_of(str(key)) == traits.module_of(task.action)
    )
    return [it for key in is_arguments for it in TEMPLATE.findall(str(written[key]))]


def message(result: Fields) -> str:
    said = str(result.get("msg") or result.get("reason") or "")[:TEXT_LIMIT]
    condition = "failed_when holds" if result.get("failed_when_result") is True else ""
    return ": ".join(part for part in (condition, said) if part)


def last_words(result: Fields) -> dict[str, str]:
    """What went wrong. A command tells that at the end of either stream."""
    said = message(result)

    def end(*names: str) -> str:
        whole = next((str(result[name]).strip() for name in names if result.get(name)), "")
        last_lines = "\n".join(whole.rsplit("\n", 3)[-3:])[-TEXT_LIMIT:]
        return "" if last_lines in said else last_lines

    # `include_vars` tells it under a name of its own.
    return {
        "message": said,
        "stderr": end("stderr", "module_stderr", "message"),
        "stdout": end("stdout", "module_stdout"),
    }


def report(raw: Fields) -> dict[str, object]:
    """What a `set_stats` task said on this host. Ansible's own totals would add booleans up."""
    data = raw.get("ansible_stats", {}).get("data", {})
    said: dict[str, object] = {"exists": None, "outputs": {}, "connection_details": {}, "bad_report": None}
    if "finale_exists" in data:
        said["exists"] = {"true": "yes", "false": "no"}.get(str(data["finale_exists"]).strip().lower(), "unclear")
    for name in ("outputs", "connection_details"):
        value = events.plain(data.get(f"finale_{name}", {}))
        if not isinstance(value, dict):
            said["bad_report"] = f"finale_{name} is not a mapping; give it keys and values"
        elif len(json.dumps(value)) > REPORT_LIMIT:
            said["bad_report"] = f"finale_{name} is larger than {REPORT_LIMIT // 1024} KiB; report less"
        else:
            said[name] = value
    return said
