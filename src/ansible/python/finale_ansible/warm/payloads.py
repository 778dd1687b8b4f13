"""Keeps the payloads of Ansible's own modules from run to run. A payload is code alone: arguments are added later."""

import os
import sys
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import ansible.release
from ansible import constants
from ansible.executor import module_common
from ansible.plugins.action import ActionBase

from finale_ansible import hooks, pipelining
from finale_ansible.pipelining import INSTALLED
from finale_ansible.warm.here import Imports

Call = Callable[..., Any]
# The file of a payload that Python reads first. Ansible writes its version into it.
ROOT = "ansible/__init__.py"
LINK = f"\n__path__ = [{str(INSTALLED)!a}]\n"
# Python compiles each file of a zip twice in a row, the first time only to learn its name.
COMPILE_ONCE = """
import functools, zipimport
if hasattr(zipimport, "_compile_source"):
    zipimport._compile_source = functools.lru_cache(1)(zipimport._compile_source)
"""


def share_in(folder: str, imports: Imports, local_connection: type) -> "Cache":
    cache = Cache(folder, imports)
    hooks.wrap(local_connection, "exec_command", cache.execute)
    hooks.wrap(ActionBase, "_configure_module", cache.configure_module)
    hooks.wrap(module_common, "_find_module_utils", cache.build)
    hooks.wrap(module_common, "recursive_finder", cache.add_imports)
    hooks.wrap(module_common, "_compile_module_ast", cache.parse)
    hooks.wrap(module_common.ModuleDepFinder, "visit", cache.find_imports)
    return cache


class Cache:
    """Ansible caches payloads in a run's temporary folder, under a lock. For those to share, it is given another.

    A module that runs here, as this user, gets a link to the installed files in place of a copy of them. Python has
    their bytecode, where it would compile a zip's source for every task.
    """

    def __init__(self, folder: str, imports: Imports) -> None:
        self.folder, self.imports = folder, imports
        self.edition = f"{ansible.release.__version__}-{INSTALLED.stat().st_ctime_ns}"
        # These are about the module that is being prepared.
        self.runs_here = self.is_linked = self.is_for_this_python = False
        # Its environment, if it can run in a fork.
        self.for_fork: dict[str, str] | None = None

    def keep_apart(self, folder: str) -> None:
        """Moves into the folder of one object, which outlasts an upgrade of Ansible."""
        self.folder = os.path.join(folder, self.edition)

    def configure_module(self, configure: Call, action: Any, module_name: str, module_args: Any, task_vars: Any) -> Any:
        connection = action._connection
        self.runs_here = connection.ansible_name == "ansible.builtin.local" and connection.become is None
        self.for_fork, self.is_linked = None, False
        configured = configure(action, module_name, module_args, task_vars)
        if self.is_linked and self.is_for_this_python and not action._task.async_val:
            self.for_fork = environment_for_fork(action)
        if self.runs_here:
            action.is_best_piped = self.for_fork is not None
        return configured

    def build(self, build: Call, **request: Any) -> Any:
        is_shared = Path(request["module_path"]).parent == pipelining.BUILTINS and not pipelining.own_module_utils()
        if is_shared and self.runs_here:
            setting = constants.config.get_config_value("INTERPRETER_PYTHON", variables=request["task_vars"])
            python = str(request["templar"].template(setting))
            self.is_for_this_python = python == sys.executable
            # Another that the user names may be a wrapper that leads off this machine.
            self.is_linked = self.is_for_this_python or python.startswith("auto")
        own = constants.DEFAULT_LOCAL_TMP
        if is_shared:
            constants.DEFAULT_LOCAL_TMP = os.path.join(self.folder, "links" if self.is_linked else "copies")
        try:
            return build(**request)
        finally:
            constants.DEFAULT_LOCAL_TMP = own

    def add_imports(
        self, add: Call, name: str, module_fqn: str, module_data: bytes, zf: Any, *args: Any, **kwargs: Any
    ) -> Any:
        hooks.wrap(zf, "writestr", self.add_file)
        return add(name, module_fqn, module_data, zf, *args, **kwargs)

    def parse(self, parse: Call, name: str, source: bytes) -> Any:
        """What a module imports is parsed only for its own imports."""
        return parse(name, b"" if self.is_linked and name.startswith("ansible.module_utils") else source)

    def find_imports(self, find: Call, finder: Any, tree: Any) -> None:
        """A link needs no list of them, and the search is most of the work."""
        if not self.is_linked:
            find(finder, tree)

    def add_file(self, add: Call, entry: zipfile.ZipInfo, content: bytes) -> None:
        if entry.filename == ROOT:
            add(entry, content + (LINK if self.is_linked else COMPILE_ONCE).encode())
        elif not self.is_linked:
            add(entry, content)

    def execute(
        self, execute: Call, connection: Any, cmd: str, in_data: bytes | None = None, *args: Any, **kwargs: Any
    ) -> Any:
        # A module that is piped is the very next command. What an action pipes later may be anything.
        environment, self.for_fork = self.for_fork, None
        if in_data and environment is not None:
            return self.imports.run(in_data, os.fsdecode(connection.cwd), environment)
        return execute(connection, cmd, in_data, *args, **kwargs)


def environment_for_fork(action: Any) -> dict[str, str] | None:
    given: dict[str, Any] = {}
    action._compute_environment_string(given)
    environment = pipelining.as_variables(given)
    return None if any(pipelining.is_read_at_start(name, sys.executable) for name in given) else environment
