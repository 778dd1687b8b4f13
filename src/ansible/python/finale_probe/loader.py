"""Imports the probe from memory. Each file is compiled only when it is needed, and most tasks need few."""

from __future__ import annotations

import binascii
import sys
import zlib
from importlib.machinery import ModuleSpec
from types import ModuleType


class Loader:
    def __init__(self, sources: dict[str, str]) -> None:
        self.sources = sources

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name not in self.sources:
            return None
        return ModuleSpec(name, self, is_package=any(it.startswith(f"{name}.") for it in self.sources))  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        source = zlib.decompress(binascii.a2b_base64(self.sources[module.__name__]))
        exec(compile(source, f"<{module.__name__}>", "exec"), vars(module))


def install(sources: dict[str, str]) -> None:
    sys.meta_path.insert(0, Loader(sources))
