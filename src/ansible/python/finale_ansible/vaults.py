"""Stops an apply before its first task if the password is wrong. Ansible would find that out only at the first use.

A repository may have vaults under several passwords, so one is wrong only if it opens none of those that are loaded.
"""

import contextlib
import os
import re
from collections.abc import Callable
from typing import Any

from ansible.errors import AnsibleError
from ansible.executor.task_queue_manager import TaskQueueManager
from ansible.parsing.dataloader import DataLoader
from ansible.parsing.vault import VaultLib
from ansible.vars.plugins import get_vars_from_inventory_sources, get_vars_from_path

from finale_ansible.hooks import wrap

Call = Callable[..., Any]
INLINE = re.compile(rb"^[^#\n]*!vault[^\n]*\s+(\$ANSIBLE_VAULT;\S+(?:\s*\n[ \t]+[0-9a-f]+\b)+)", re.MULTILINE)


def install() -> None:
    check = Check()
    wrap(VaultLib, "decrypt_and_get_vault_id", check.decrypt)
    wrap(DataLoader, "_get_file_contents", check.read)
    wrap(TaskQueueManager, "run", check.run_play)


class Check:
    def __init__(self) -> None:
        self.is_over = False
        # The vaults that are not known to open, each with its file.
        self.closed: dict[bytes, str] = {}
        self.failed_files: list[str] = []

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

    def run_play(self, run: Call, manager: Any, play: Any) -> Any:
        loader = manager._loader
        if not self.is_over and loader._vault.secrets:
            self.load_variables(manager, play)
            for vault in self.closed:
                if not self.is_over:
                    with contextlib.suppress(AnsibleError):
                        loader._vault.decrypt(vault)
            if not self.is_over and (files := [*self.failed_files, *self.closed.values()]):
                raise AnsibleError(f"the vault password is wrong: it does not open {os.path.relpath(files[0])}")
        self.is_over = True
        return run(manager, play)

    def load_variables(self, manager: Any, play: Any) -> None:
        """Those of the hosts within the limit, for later plays too."""
        loader, inventory = manager._loader, manager._inventory
        hosts = inventory.get_hosts("all", ignore_restrictions=True)
        for holder in [*dict.fromkeys(group for host in hosts for group in host.get_groups()), *hosts]:
            if not self.is_over:
                with contextlib.suppress(AnsibleError):
                    get_vars_from_inventory_sources(loader, inventory._sources, [holder], "task")
                    get_vars_from_path(loader, loader.get_basedir(), [holder], "task")
