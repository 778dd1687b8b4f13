"""Stops an apply before its first task if the password is wrong. Ansible would find that out only at the first use.

A repository may have vaults under several passwords, so one is wrong only if it opens none of those that are loaded.
"""

import contextlib
import os
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from ansible.errors import AnsibleError
from ansible.executor.task_queue_manager import TaskQueueManager
from ansible.inventory.manager import InventoryManager
from ansible.parsing.dataloader import DataLoader
from ansible.parsing.vault import VaultLib
from ansible.playbook.play import Play
from ansible.vars.plugins import get_vars_from_inventory_sources, get_vars_from_path

from finale_ansible import internals
from finale_ansible.hooks import wrap

Call = Callable[..., Any]
INLINE = re.compile(rb"^[^#\n]*!vault[^\n]*\s+(\$ANSIBLE_VAULT;\S+(?:\s*\n[ \t]+[0-9a-f]+\b)+)", re.MULTILINE)


def install() -> None:
    check = Check()
    wrap(VaultLib, "decrypt_and_get_vault_id", check.decrypt)
    wrap(DataLoader, "_get_file_contents", check.read)
    wrap(InventoryManager, "parse_sources", check.parse_inventory)
    wrap(Play, "load", check.load_play)
    wrap(TaskQueueManager, "run", check.run_play)


class Check:
    def __init__(self) -> None:
        self.is_over = False
        # The vaults that are not known to open, each with its file unless that is an inventory.
        self.closed: dict[bytes, str] = {}
        self.failed_files: list[str] = []
        self.plays: list[Any] = []

    def decrypt(self, decrypt: Call, *args: Any, **kwargs: Any) -> Any:
        answer = decrypt(*args, **kwargs)
        self.is_over = True
        return answer

    def read(self, read: Call, loader: Any, file_name: str) -> Any:
        try:
            answer = read(loader, file_name)
        except AnsibleError as error:
            self.failed_files += [file_name] if not self.is_over and "vault secrets" in str(error) else []
            raise
        if not self.is_over:
            self.closed |= {b"\n".join(vault.split()): file_name for vault in INLINE.findall(answer[0])}
        return answer

    def parse_inventory(self, parse: Call, *args: Any, **kwargs: Any) -> None:
        """It has the vaults of hosts that the run does not come to, so each host is asked for its own."""
        before = self.closed.copy()
        parse(*args, **kwargs)
        self.closed = before

    def load_play(self, load: Call, *args: Any, **kwargs: Any) -> Any:
        self.plays.append(load(*args, **kwargs))
        return self.plays[-1]

    def run_play(self, run: Call, manager: Any, play: Any) -> Any:
        loader = manager._loader
        if not self.is_over and loader._vault.secrets:
            self.load_variables(loader, manager._inventory)
            for vault in self.closed:
                if not self.is_over:
                    with contextlib.suppress(AnsibleError):
                        loader._vault.decrypt(vault)
            if not self.is_over and (files := [*self.failed_files, *self.closed.values()]):
                name = os.path.relpath(files[0]) if files[0] else "a value of the inventory"
                raise AnsibleError(f"the vault password is wrong: it does not open {name}")
        self.is_over = True
        return run(manager, play)

    def load_variables(self, loader: Any, inventory: Any) -> None:
        """Those of the plays' hosts within the limit, for later plays too."""
        hosts: dict[Any, None] = {}
        for play in self.plays:
            pattern = "all" if "{" in str(play.hosts) else play.hosts
            own = inventory.get_hosts(pattern, ignore_restrictions=True)
            hosts |= dict.fromkeys(own)
            for name in (name for name in play.get_vars_files() if own and isinstance(name, str) and "{" not in name):
                with contextlib.suppress(AnsibleError):
                    folder = play._included_path or loader.get_basedir()
                    loader._get_file_contents(loader.path_dwim_relative(folder, "vars", name))
        for holder in [*dict.fromkeys(group for host in hosts for group in host.get_groups()), *hosts]:
            if not self.is_over:
                self.closed |= dict.fromkeys(vaults_in(holder.vars), "")
                with contextlib.suppress(AnsibleError):
                    get_vars_from_inventory_sources(loader, inventory._sources, [holder], "task")
                    get_vars_from_path(loader, loader.get_basedir(), [holder], "task")


def vaults_in(value: object) -> Iterator[bytes]:
    if internals.is_vault(value):
        yield internals.ciphertext(value).encode()
    for item in value.values() if isinstance(value, Mapping) else value if isinstance(value, list) else ():
        yield from vaults_in(item)
