"""Runs one of Ansible's own modules on this machine in a fork of its worker, in place of a new Python.

`module_utils` acts otherwise once the rest of Ansible is imported. So the warm process first imports it alone and sets
that copy aside, and the fork takes it up again.
"""

import importlib
import logging
import os
import sys
import warnings
from collections.abc import Mapping

from finale_probe.resident import forks, payloads


class Imports:
    """Before Ansible is imported."""

    def __init__(self) -> None:
        finders = list(sys.meta_path)
        for name in (
            *payloads.OF_THE_WRAPPER,
            *payloads.COMMON,
            "finale_probe.look",
            "finale_probe.watch",
            "finale_probe.children",
        ):
            importlib.import_module(name)
        self.modules = {name: sys.modules.pop(name) for name in list(sys.modules) if is_of_ansible(name)}
        self.finders, sys.meta_path[:] = list(sys.meta_path), finders
        self.hooks, self.filters = list(sys.path_hooks), list(warnings.filters)

    def run(self, program: bytes, directory: str, environment: Mapping[str, str]) -> tuple[int, bytes, bytes]:
        def execute() -> None:
            # Freeing these would take longer than the module.
            _kept = (
                [sys.modules.pop(name) for name in list(sys.modules) if is_of_ansible(name)],
                sys.path_importer_cache,
            )
            sys.modules.update(self.modules)
            sys.meta_path[:], sys.path_hooks[:], sys.path_importer_cache = self.finders, self.hooks, {}
            logging.root.handlers.clear()
            warnings.filters[:] = self.filters  # type: ignore[index]
            sys.stdin, sys.stdout, sys.stderr = (open(number, mode, closefd=False) for number, mode in enumerate("rww"))  # noqa: SIM115
            forks.execute(program, directory, {"PWD": os.path.realpath(directory), **environment}, {})

        return forks.run(execute, has_terminal=False)


def is_of_ansible(name: str) -> bool:
    return name.partition(".")[0] in ("ansible", "ansible_collections")
