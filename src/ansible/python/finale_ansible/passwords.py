"""Keeps the files of the `password` lookup from run to run. The disk does not: a checkout is new each time."""

import contextlib
import hmac
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ansible.plugins.loader import lookup_loader

from finale_ansible import events
from finale_ansible.hooks import wrap
from finale_ansible.request import Passwords

Call = Callable[..., Any]


def install(passwords: Passwords) -> None:
    keeper = Keeper(passwords)
    keeper.restore()
    wrap(lookup_loader, "_load_module_source", keeper.load_plugin)


class Keeper:
    def __init__(self, passwords: Passwords) -> None:
        self.folder, self.files, self.seed = Path(passwords.folder).resolve(), dict(passwords.files), passwords.seed
        # The file that the lookup is about to make up a first password for.
        self.new: str | None = None

    def restore(self) -> None:
        """Playbooks read these files in other ways too. One that is there already may be the repository's."""
        for name, content in self.files.items():
            with contextlib.suppress(OSError):
                os.makedirs((self.folder / name).parent, mode=0o700, exist_ok=True)
                with open(os.open(self.folder / name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w") as file:
                    print(content, file=file)

    def load_plugin(self, load: Call, *args: Any, **kwargs: Any) -> Any:
        module = load(*args, **kwargs)
        if module.__name__.endswith(".lookup.password") and not hasattr(module, "finale_keeper"):
            module.finale_keeper = self
            wrap(module, "_read_password_file", self.read)
            wrap(module, "_write_password_file", self.write)
            wrap(module, "random_password", self.generate)
        return module

    def name(self, path: bytes) -> str:
        """Relative where it can be, since the object's folder is another after a restore."""
        real = Path(os.fsdecode(path)).resolve()
        return str(real.relative_to(self.folder) if real.is_relative_to(self.folder) else real)

    def read(self, read: Call, path: bytes) -> Any:
        name, content = self.name(path), read(path)
        # If a file on record is gone, the playbook has removed it to get a new password.
        self.new = name if content is None and name not in self.files else None
        if content is None or name == os.devnull:
            return content
        # Outside its folder, another object may have written the file since.
        return self.keep(name, self.files[name] if os.path.isabs(name) and name in self.files else content)

    def write(self, write: Call, path: bytes, content: str) -> None:
        write(path, content)
        self.keep(self.name(path), content)

    def keep(self, name: str, content: str) -> str:
        if self.files.get(name) != content:
            self.files[name] = content
            events.emit("password", file=name, content=content)
        return content

    def generate(self, generate: Call, length: int, characters: str, seed: Any) -> Any:
        """The secret seed is saved before the run, so a crash cannot lose a password that a host has been given."""
        if seed is None and self.seed and self.new:
            seed = hmac.new(self.seed.encode(), os.fsencode(self.new), "sha256").hexdigest()
        return generate(length, characters, seed)
