"""Keeps the payloads of Ansible's own modules from run to run. A payload is code alone: arguments are added later."""

import io
import os
import shlex
import sys
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import ansible
from ansible import constants
from ansible.executor import module_common
from ansible.plugins.action import ActionBase
from ansible.plugins.loader import module_utils_loader

from finale_ansible import hooks
from finale_ansible.warm.interpreter import Interpreter

Call = Callable[..., Any]
INSTALLED = Path(ansible.__file__).parent
# The file of a payload that Python reads first. Ansible writes its version into it.
ROOT = "ansible/__init__.py"
# Modules that leave no process behind, which only the run's supervisor could find.
TIDY = {"blockinfile", "copy", "file", "find", "get_url", "lineinfile", "ping", "replace", "slurp", "stat", "uri"}


def share_in(folder: str, interpreter: Interpreter, local_connection: type) -> None:
    cache = Cache(folder, interpreter)
    hooks.wrap(ActionBase, "_is_pipelining_enabled", cache.is_piped)
    hooks.wrap(local_connection, "exec_command", cache.execute)
    hooks.wrap(ActionBase, "_configure_module", cache.note_connection)
    hooks.wrap(module_common, "_find_module_utils", cache.build)
    hooks.wrap(module_common, "recursive_finder", cache.add_imports)
    hooks.wrap(module_common, "_add_module_to_zip", cache.add_module)


class Cache:
    """Ansible caches payloads in a run's temporary folder, under a lock. For those to share, it is given another.

    A module that runs here, as this user, gets a link to the installed files in place of a copy of them. Python has
    their bytecode, where it would compile a zip's source for every task.
    """

    def __init__(self, folder: str, interpreter: Interpreter) -> None:
        self.folder, self.interpreter = folder, interpreter
        self.runs_here = False
        # The module that is about to run, if its payload is a link.
        self.linked: str | None = None

    def note_connection(self, configure: Call, action: Any, *args: Any, **kwargs: Any) -> Any:
        connection = action._connection
        self.runs_here = connection.ansible_name == "ansible.builtin.local" and connection.become is None
        return configure(action, *args, **kwargs)

    def build(self, build: Call, **request: Any) -> Any:
        path = Path(request["module_path"])
        is_shared = path.parent == INSTALLED / "modules" and not has_own_module_utils()
        self.linked = path.stem if is_shared and self.runs_here else None
        own = constants.DEFAULT_LOCAL_TMP
        if is_shared:
            constants.DEFAULT_LOCAL_TMP = os.path.join(self.folder, "links" if self.linked else "copies")
        try:
            return build(**request)
        finally:
            constants.DEFAULT_LOCAL_TMP = own

    def add_imports(self, add: Call, name: str, full_name: str, source: bytes, payload: Any, *rest: Any) -> Any:
        if not self.linked:
            return add(name, full_name, source, payload, *rest)
        with zipfile.ZipFile(io.BytesIO(), "w") as copy:
            metadata = add(name, full_name, source, copy, *rest)
            payload.writestr(ROOT, copy.read(ROOT) + f"\n__path__ = [{str(INSTALLED)!a}]\n".encode())
        return metadata

    def add_module(self, add: Call, *args: Any) -> None:
        if not self.linked:
            add(*args)

    def is_piped(self, is_enabled: Call, action: Any, style: str, wrap_async: bool = False) -> bool:
        is_link = self.linked is not None and not (wrap_async or constants.DEFAULT_KEEP_REMOTE_FILES)
        return is_link or bool(is_enabled(action, style, wrap_async))

    def execute(self, execute: Call, connection: Any, command: str, in_data: bytes | None = None, **rest: Any) -> Any:
        """The command is this Python alone unless the task has an `environment`, or another interpreter."""
        answer = None
        if in_data and self.linked in TIDY and shlex.split(command)[-1].split(" && ")[0] == shlex.quote(sys.executable):
            answer = self.interpreter.run(in_data, os.fsdecode(connection.cwd), constants.DEFAULT_LOCAL_TMP)
        return answer or execute(connection, command, in_data, **rest)


def has_own_module_utils() -> bool:
    """Such a folder comes before Ansible's own, even for Ansible's modules."""
    return bool(module_utils_loader._extra_dirs) or any(map(os.path.isdir, module_utils_loader.config))
