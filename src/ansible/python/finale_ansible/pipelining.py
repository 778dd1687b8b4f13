"""Pipes a module to its Python, in one command instead of five, where that changes nothing and the user has not said.

A piped module gets no terminal. Under `become` a sudoers file may insist on one, and over SSH it is the terminal's
hang-up that ends a command when its run is ended. So this is for modules that are soon over, and start nothing.
"""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import ansible

from finale_ansible import connections

BRIEF = {"blockinfile", "copy", "file", "find", "lineinfile", "ping", "replace", "slurp", "stat", "tempfile", "uri"}
BUILTINS = Path(ansible.__file__).with_name("modules")


def builtin_in(configured: tuple[Any, ...]) -> str | None:
    """The name of the module that `_configure_module` has found, if it is Ansible's own. Its path comes last."""
    path = Path(configured[-1])
    return path.stem if path.parent == BUILTINS else None


def is_brief(configured: tuple[Any, ...], module_args: Mapping[str, Any]) -> bool:
    return builtin_in(configured) in BRIEF and not module_args.get("validate")


def leave_undecided(connection: Any) -> None:
    """Tells the default apart from a user's `false`."""
    options = connections.definitions(connection)
    if "pipelining" in options and not options["pipelining"].get("default"):
        options["pipelining"]["default"] = None


def configure_module(
    configure: Callable[..., Any], action: Any, module_name: str, module_args: Any, task_vars: Any
) -> Any:
    connection = action._connection
    # A warm process has its own reason to set this, from within.
    action.is_best_piped = False
    configured = configure(action, module_name, module_args, task_vars)
    is_harmless = is_brief(configured, module_args) or builtin_in(configured) == "setup"
    action.is_best_piped |= connections.is_ssh(connection) and connection.become is None and is_harmless
    return configured


def is_enabled(ask_ansible: Callable[..., bool], action: Any, *args: Any, **kwargs: Any) -> bool:
    options = action._connection._options
    if not getattr(action, "is_best_piped", False) or options.get("pipelining", False) is not None:
        return ask_ansible(action, *args, **kwargs)
    options["pipelining"] = True
    try:
        return ask_ansible(action, *args, **kwargs)
    finally:
        options["pipelining"] = None
