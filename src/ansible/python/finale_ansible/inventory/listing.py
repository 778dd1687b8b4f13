"""Writes down what scripts and plugins have listed, and gives a teardown the same without asking them.

The form is that which an inventory script prints. The record keeps it.
"""

import json
import textwrap
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from ansible.inventory.manager import InventoryManager
from ansible.utils.unsafe_proxy import wrap_var

from finale_ansible import events, internals
from finale_ansible.hooks import wrap
from finale_ansible.inventory import sources
from finale_ansible.request import Listing

Call = Callable[..., Any]
TEXT = "__ansible_unsafe"
VAULT = "__ansible_vault"
# A mapping with a key that JSON would turn into text.
PAIRS = "__finale_pairs"


def install(listing: Listing) -> None:
    keeper = Keeper(listing)
    wrap(InventoryManager, "parse_source", keeper.parse_source)
    wrap(InventoryManager, "parse_sources", keeper.parse_sources)


class Keeper:
    def __init__(self, listing: Listing) -> None:
        self.path, self.is_replayed = Path(listing.path), listing.is_replayed
        # The run's own inventory is the first. A deletion reads another, as it is now.
        self.manager: Any = None
        self.is_dynamic = False

    def parse_sources(self, parse: Call, manager: Any, *args: Any, **kwargs: Any) -> None:
        self.manager = self.manager or manager
        parse(manager, *args, **kwargs)
        if manager is self.manager and self.is_dynamic and not self.is_replayed:
            self.path.write_text(json.dumps(listing_of(manager)))

    def parse_source(self, parse: Call, manager: Any, source: str, *args: Any, **kwargs: Any) -> Any:
        if manager is self.manager and sources.is_dynamic(manager._loader, source):
            self.is_dynamic = True
            if self.is_replayed:
                manager._inventory.current_source = source
                replay(json.loads(self.path.read_text()), manager._inventory, manager._loader)
                manager._inventory.current_source = None
                return True
        return parse(manager, source, *args, **kwargs)


def listing_of(manager: Any) -> dict[str, object]:
    groups = {
        name: {
            "hosts": [host.name for host in group.hosts],
            "children": [child.name for child in group.child_groups],
            "vars": listed(group.vars | ({} if group.priority == 1 else {"ansible_group_priority": group.priority})),
        }
        for name, group in manager.groups.items()
    }
    return {**groups, "_meta": {"hostvars": {name: listed(host.vars) for name, host in manager.hosts.items()}}}


def listed(variables: Mapping[str, Any]) -> dict[str, object]:
    return {name: marked(it) for name, it in variables.items() if name not in sources.OF_THE_FILE}


def replay(listing: dict[str, Any], inventory: Any, loader: Any) -> None:
    hosts = listing.pop("_meta")["hostvars"]
    for name in listing:
        inventory.add_group(name)
    for name, variables in hosts.items():
        set_variables(inventory.hosts[inventory.add_host(name)], variables, loader)
    for name, group in listing.items():
        set_variables(inventory.groups[name], group["vars"], loader)
        for host in group["hosts"]:
            inventory.add_host(host, name)
        for child in group["children"]:
            inventory.add_child(name, child)


def set_variables(holder: Any, variables: dict[str, Any], loader: Any) -> None:
    """What a file has just set keeps its types, which JSON lacks."""
    there = listed(holder.vars)
    for name, value in variables.items():
        if name not in there or there[name] != value:
            holder.set_variable(name, unmarked(value, loader))


def marked(value: object) -> object:
    """What was no template stays none, and a vault stays closed."""
    if internals.is_vault(value):
        return {VAULT: internals.ciphertext(value)}
    if isinstance(value, Mapping):
        if not all(isinstance(key, str) for key in value):
            return {PAIRS: [[events.plain(key), marked(item)] for key, item in value.items()]}
        return {str(key): marked(item) for key, item in value.items()}
    if isinstance(value, list):
        return [marked(item) for item in value]
    plain = events.plain(value)
    return {TEXT: plain} if isinstance(plain, str) and "{" in plain and not internals.is_template(value) else plain


def unmarked(value: object, loader: Any) -> object:
    match value:
        case dict() if TEXT in value:
            return wrap_var(value[TEXT])
        case dict() if VAULT in value:
            return loader.load("!vault |\n" + textwrap.indent(value[VAULT], " "))
        case dict():
            return {key: unmarked(item, loader) for key, item in value.get(PAIRS, value.items())}
        case list():
            return [unmarked(item, loader) for item in value]
    return internals.as_template(value) if isinstance(value, str) else value
