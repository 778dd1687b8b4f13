"""Writes down what an inventory script has listed, in the form that it prints, so that a teardown can have the same."""

import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from ansible.inventory.manager import InventoryManager

from finale_ansible import events, internals
from finale_ansible.hooks import wrap


def write_to(path: Path) -> None:
    def parse_sources(parse: Callable[..., None], inventory: Any, *args: Any, **kwargs: Any) -> None:
        parse(inventory, *args, **kwargs)
        path.write_text(json.dumps(listing(inventory)))

    wrap(InventoryManager, "parse_sources", parse_sources)


def listing(inventory: Any) -> dict[str, object]:
    groups = {
        name: {
            "hosts": [host.name for host in group.hosts],
            "children": [child.name for child in group.child_groups],
            "vars": marked(group.vars | ({} if group.priority == 1 else {"ansible_group_priority": group.priority})),
        }
        for name, group in inventory.groups.items()
    }
    hosts = {
        name: marked({key: value for key, value in host.vars.items() if key not in ("inventory_file", "inventory_dir")})
        for name, host in inventory.hosts.items()
    }
    return {**groups, "_meta": {"hostvars": hosts}}


def marked(value: object) -> object:
    """What the script said was no template stays none."""
    if isinstance(value, Mapping):
        return {str(key): marked(item) for key, item in value.items()}
    if isinstance(value, list):
        return [marked(item) for item in value]
    plain = events.plain(value)
    is_text = isinstance(plain, str) and "{" in plain and not internals.is_template(value)
    return {"__ansible_unsafe": plain} if is_text else plain
