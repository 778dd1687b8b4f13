"""Finds the module that a task runs, by Ansible's own search. The name that the task has for it proves nothing."""

import contextlib
import functools
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ansible.plugins.loader import action_loader, fragment_loader, module_loader
from ansible.template import Templar
from ansible.utils.plugin_docs import get_plugin_docs

from finale_ansible import modules, traits
from finale_ansible.modules import BUILTIN, Module

LEGACY = "ansible.legacy"
# These built-in actions pass their work to `ansible.legacy.NAME`, so content can replace it even under a full name.
HANDS_TO = {
    **{name: name for name in ("assemble", "command", "copy", "dnf", "service", "unarchive", "uri")},
    "shell": "command",
    "template": "copy",
}


def module_of(task: Any, variables: Mapping[str, Any] | None = None) -> Module:
    """A task that was skipped may still have a template for its action, which `variables` render."""
    action = task.action
    if variables is not None and "{" in action:
        with contextlib.suppress(Exception):
            action = Templar(loader=task.get_loader(), variables=variables).template(action)
    name = full_name(str(action), tuple(task.collections or ()))
    kind = modules.kind_of(name, task.args, lambda: has_state(name, task.args))
    return Module(name, traits.module_of(task.action), kind)


@functools.cache
def full_name(action: str, collections: tuple[str, ...]) -> str:
    """In the order of Ansible's task executor: a module's own choice of action, an action, and then a module."""
    module, has_own_action = find(module_loader, action, collections)
    plugin = "" if has_own_action else find(action_loader, action, collections)[0]
    collection, _, short = plugin.rpartition(".")
    if collection == BUILTIN and short != "normal":
        return f"{LEGACY}.{short}" if short in HANDS_TO and is_replaced(HANDS_TO[short]) else plugin
    # A collection's action often serves many modules, as that of a network platform does.
    if plugin and (collection == LEGACY or not module or module.startswith(f"{BUILTIN}.")):
        return plugin
    return module


def is_replaced(name: str) -> bool:
    found = (find(loader, f"{LEGACY}.{name}", ())[0] for loader in (module_loader, action_loader))
    return any(name.startswith(f"{LEGACY}.") for name in found)


def find(loader: Any, name: str, collections: tuple[str, ...]) -> tuple[str, bool]:
    """The full name of a plugin or nothing, and whether its collection names an action for it."""
    try:
        found = loader.find_plugin_with_context(name, ignore_deprecated=True, collection_list=list(collections) or None)
    except Exception:
        # Such as one that was removed. If the task gets that far, Ansible fails it.
        return "", False
    if not found.resolved:
        return "", False
    short = Path(found.plugin_resolved_path).stem
    return f"{found.plugin_resolved_collection or LEGACY}.{short}", bool(found.action_plugin)


def has_state(name: str, arguments: Mapping[str, Any]) -> bool:
    """By the module's documentation or, where it has none, by the task."""
    if (options := documented_options(name)) is None:
        return "state" in arguments
    choices = (options.get("state") or {}).get("choices")
    return "state" in options and (not choices or any(choice in traits.REMOVED for choice in choices))


@functools.cache
def documented_options(name: str) -> Mapping[str, Any] | None:
    try:
        documentation = get_plugin_docs(name, "module", module_loader, fragment_loader, False)[0]
        return dict(documentation["options"])
    except Exception:
        return None
