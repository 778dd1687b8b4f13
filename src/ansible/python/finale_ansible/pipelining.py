"""A module that runs in a fork, here or on its host, is one that Ansible has piped. The user may rule that out."""

import inspect
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import ansible
from ansible.plugins.loader import module_utils_loader

from finale_ansible import connections

INSTALLED = Path(ansible.__file__).parent
BUILTINS = INSTALLED / "modules"
# The beginnings of the variables that Python and its libraries read as they start.
READ_AT_START = ("PYTHON", "LD_", "LANG", "LC_", "OPENSSL_", "GLIBC_")
NAME = re.compile(r"[A-Za-z_]\w*", re.ASCII)


class Declined(Exception):
    """No resident has run the module, and it has to go the plain way."""


def builtin_in(configured: tuple[Any, ...]) -> str | None:
    """The name of the module that `_configure_module` has found, if it is Ansible's own. Its path comes last."""
    path = Path(configured[-1])
    return path.stem if path.parent == BUILTINS else None


def is_builtin(plugin: Any, files: tuple[str, ...]) -> bool:
    """Whether a class or a method is in one of these files of Ansible's own plugins."""
    module = inspect.getmodule(plugin)
    return getattr(module, "__file__", None) in [str(INSTALLED / "plugins" / name) for name in files]


def own_module_utils() -> list[str]:
    """Such a folder comes before Ansible's own, even for Ansible's modules."""
    return [
        folder for folder in (*module_utils_loader._extra_dirs, *module_utils_loader.config) if os.path.isdir(folder)
    ]


def shadows_module_utils() -> bool:
    names = {name.removesuffix(".py") for folder in own_module_utils() for name in os.listdir(folder)}
    own = (INSTALLED / "module_utils" / name for name in names - {"__init__", "__pycache__"})
    return any(path.exists() or path.with_suffix(".py").exists() for path in own)


def as_variables(environment: dict[str, Any]) -> dict[str, str] | None:
    """A task's `environment`. None if a shell would refuse it."""
    variables = {name: str(value) for name, value in environment.items()}
    return variables if all(NAME.fullmatch(name) and "\0" not in it for name, it in variables.items()) else None


def is_read_at_start(name: str, interpreter: str) -> bool:
    is_searched_for = not interpreter.startswith("/") or " " in interpreter
    return name.startswith(READ_AT_START) or name == "HOME" or (name == "PATH" and is_searched_for)


def leave_undecided(connection: Any) -> None:
    """Tells the default apart from a user's `false`."""
    options = connections.definitions(connection)
    if "pipelining" in options and not options["pipelining"].get("default"):
        options["pipelining"]["default"] = None


def may_pipe(action: Any) -> bool:
    usual, action.is_best_piped = getattr(action, "is_best_piped", False), True
    try:
        return bool(action._is_pipelining_enabled("new"))
    finally:
        action.is_best_piped = usual


def is_enabled(ask_ansible: Callable[..., bool], action: Any, *args: Any, **kwargs: Any) -> bool:
    options = action._connection._options
    if not getattr(action, "is_best_piped", False) or options.get("pipelining", False) is not None:
        return ask_ansible(action, *args, **kwargs)
    options["pipelining"] = True
    try:
        return ask_ansible(action, *args, **kwargs)
    finally:
        options["pipelining"] = None
