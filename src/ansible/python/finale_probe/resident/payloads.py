"""Ansible's wrapper imports a module from a zip, which Python compiles each time. Here each file is compiled once.

The wrapper still writes its zip, from which a module may start itself anew under another Python.
"""

from __future__ import annotations

import binascii
import contextlib
import gc
import importlib
import io
import sys
import zipfile
import zipimport
from importlib.machinery import ModuleSpec
from types import CodeType, ModuleType
from typing import Any, NamedTuple

# Every module imports these, where its version of Ansible has them. They read nothing that a task could change.
COMMON = (
    "ansible.module_utils.basic",
    "ansible.module_utils._internal._ansiballz._loader",
    "ansible.module_utils._internal._json._profiles._module_legacy_c2m",
    "ansible.module_utils._internal._json._profiles._module_legacy_m2c",
)
OF_THE_WRAPPER = ("base64", "datetime", "runpy")
# Where the files seem to be before there is a zip. Ansible tells by their paths which module gives a warning.
ROOT = "/dev/null/ansible_payload.zip"


class File(NamedTuple):
    name: str
    source: bytes
    # None if it does not compile, which is for whoever imports it to find.
    code: CodeType | None


class Payloads:
    """The finder and the loader of what is in the chosen one."""

    def __init__(self) -> None:
        self.pieces: dict[str, bytes] = {}
        self.files: dict[tuple[str, int, int], File] = {}
        # By digest: the zip in base64, and its files by the names of their modules.
        self.known: dict[str, tuple[str, dict[str, File]]] = {}
        self.chosen: dict[str, File] = {}
        self.root = ROOT
        sys.meta_path.insert(0, self)

    def choose(self, digest: str, pieces: list[list[str]]) -> str:
        """Returns its zip in base64. A piece comes without its content if that has come before."""
        if pieces:
            self.pieces.update(
                (name, binascii.a2b_base64(it)) for name, it in pieces if name and name not in self.pieces
            )
            whole = b"".join(self.pieces[name] if name else binascii.a2b_base64(it) for name, it in pieces)
            archive = binascii.b2a_base64(whole, newline=False).decode()
            with zipfile.ZipFile(io.BytesIO(whole)) as opened:
                files = [self.file(opened, entry) for entry in opened.infolist() if entry.filename.endswith(".py")]
            self.known[digest] = archive, {module_of(file.name): file for file in files}
        archive, self.chosen = self.known[digest]
        return archive

    def file(self, archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> File:
        if (key := (entry.filename, entry.CRC, entry.file_size)) not in self.files:
            self.files[key] = file = File(entry.filename, archive.read(entry), None)
            with contextlib.suppress(SyntaxError, ValueError):
                self.files[key] = file._replace(code=compiled(file))
        return self.files[key]

    def preload(self, others: list[str]) -> bool:
        """Returns whether anything was new. Under a Python that is too old, Ansible exits as it is imported."""
        names = [*OF_THE_WRAPPER, *(name for name in COMMON if name in self.chosen), *others]
        new = [name for name in names if name not in sys.modules]
        try:
            for name in new:
                importlib.import_module(name)
        except SystemExit:
            raise ImportError(name) from None
        # A collection in a fork would write to every object.
        gc.freeze()
        return bool(new)

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if (file := self.chosen.get(name)) is None:
            return None
        if self.root == ROOT and (written := [path for path in sys.path if path.endswith("_payload.zip")]):
            self.move_to(written[0])
        spec = ModuleSpec(name, self, origin=f"{self.root}/{file.name}", is_package=file.name.endswith("/__init__.py"))  # type: ignore[arg-type]
        spec.has_location = True
        return spec

    def move_to(self, root: str) -> None:
        """In a fork, once the wrapper has written the zip. By its own path a module finds that for another Python."""
        self.root = root
        for name in self.chosen.keys() & sys.modules.keys():
            sys.modules[name].__file__ = f"{root}/{self.chosen[name].name}"

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        exec(self.get_code(module.__name__), vars(module))

    def get_code(self, name: str) -> CodeType:
        return self.chosen[name].code or compiled(self.chosen[name])

    def get_source(self, name: str) -> str | None:
        return self.chosen[name].source.decode(errors="replace") if name in self.chosen else None

    def get_resource_reader(self, name: str) -> Any:
        return zipimport.zipimporter("/".join([self.root, *name.split(".")[:-1]])).get_resource_reader(name)


def module_of(name: str) -> str:
    return name.rpartition("/__init__.py" if name.endswith("/__init__.py") else ".py")[0].replace("/", ".")


def compiled(file: File) -> CodeType:
    return compile(file.source, f"{ROOT}/{file.name}", "exec", dont_inherit=True)
