"""Looks where a module does not: in place of one that a check must not run, and before one that does not tell."""

from collections.abc import Callable, Mapping
from typing import Any

from finale_ansible import internals, traits
from finale_ansible.modules import Module

Fields = Mapping[str, Any]

# For a command that a check must not run: a module that tests `creates` and `removes` just as it does, the arguments
# with which that does nothing more, and whether it has check mode.
TESTS_OF_FILES = {
    "ansible.builtin.expect": ("ansible.builtin.command", {"_raw_params": "true"}, True),
    "ansible.windows.win_command": ("ansible.windows.win_shell", {"_raw_params": "exit 0"}, False),
    "ansible.windows.win_shell": ("ansible.windows.win_shell", {"_raw_params": "exit 0"}, False),
    "ansible.windows.win_powershell": ("ansible.windows.win_powershell", {"script": "exit 0"}, True),
}


def instead(module: Module, args: Fields, action: Any) -> Callable[..., Fields]:
    """What replaces an action's `run`. It answers as `command` does in check mode, or else as a module without any."""

    def run(tmp: object = None, task_vars: Fields | None = None) -> Fields:
        if module.name not in TESTS_OF_FILES or not (args.get("creates") or args.get("removes")):
            return {"changed": False, "skipped": True, "msg": "not run, since this module could act in a check"}
        name, nothing, has_check_mode = TESTS_OF_FILES[module.name]
        # Those for Windows test their files before they change directory.
        keys = ("creates", "removes") if module.is_for_windows else ("creates", "removes", "chdir")
        arguments = nothing | {key: args[key] for key in keys if args.get(key)}
        action._task.check_mode = has_check_mode
        try:
            return dict(action._execute_module(module_name=name, module_args=arguments, task_vars=task_vars))
        finally:
            action._task.check_mode = True

    return run


def sees_destination(module: Module, args: Fields, action: Any, task_vars: Fields | None) -> bool | None:
    """Whether the file that a Windows module is about to write is there. Unlike the built-ins, none of them tells."""
    if not (path := traits.file_to_look_for(module, args)):
        return None
    arguments = {"path": path, "get_checksum": False}
    answer = action._execute_module(module_name=internals.WINDOWS_STAT, module_args=arguments, task_vars=task_vars)
    return bool(answer["stat"]["exists"]) if "exists" in answer.get("stat", ()) else None
