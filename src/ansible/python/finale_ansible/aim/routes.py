"""A deletion has the inventory that was applied. What has changed in it since can only mend how a host is reached."""

import contextlib
import re
from collections.abc import Mapping
from typing import Any

from ansible.errors import AnsibleError
from ansible.inventory.helpers import get_group_vars
from ansible.inventory.manager import InventoryManager

Variables = Mapping[str, Any]
# The names of variables that sign in, and choose no machine.
LOGIN = re.compile("pass|pw|token|secret|key|cert")
OF_THE_FILE = ("inventory_file", "inventory_dir", "group_names")
REMOVED = object()


class Routes:
    def __init__(self) -> None:
        # By host: its variables in the applied inventory, and those that differ in the live one.
        self.changes: dict[str, tuple[Variables, Variables]] = {}

    def compare(self, inventory: Any, live_sources: list[str]) -> None:
        # A live inventory that is broken mends nothing, and holds nothing up.
        with contextlib.suppress(AnsibleError):
            for name, host in InventoryManager(inventory._loader, live_sources).hosts.items():
                if name in inventory.hosts:
                    applied, live = variables_of(inventory.hosts[name]), variables_of(host)
                    keys = [key for key in applied | live if applied.get(key, REMOVED) != live.get(key, REMOVED)]
                    self.changes[name] = applied, {key: live.get(key, REMOVED) for key in keys}

    def to(self, host: str, variables: Variables) -> tuple[list[Variables], Variables | None]:
        """The variables to connect with: as applied, first with a new login if there is one; and all that is new."""
        applied, changes = self.changes.get(host, ({}, {}))
        # What the playbook has put in place of the inventory's value stays.
        changes = {key: new for key, new in changes.items() if key not in applied or variables.get(key) == applied[key]}
        login = {key: new for key, new in changes.items() if LOGIN.search(key)}
        first = [overlaid(variables, login)] if login else []
        return [*first, variables], overlaid(variables, changes) if len(changes) > len(login) else None


def variables_of(host: Any) -> dict[str, Any]:
    variables = {**get_group_vars(host.get_groups()), **host.get_vars()}
    return {key: value for key, value in variables.items() if key not in OF_THE_FILE}


def overlaid(variables: Variables, changes: Variables) -> Variables:
    return {key: value for key, value in {**variables, **changes}.items() if value is not REMOVED}
