"""Tells the provider of the secrets that only Ansible can read, before anything could print them."""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from ansible.inventory.manager import InventoryManager
from ansible.parsing.vault import VaultLib

from finale_ansible import connections, events, internals, traits
from finale_ansible.hooks import wrap
from finale_ansible.request import Request

Call = Callable[..., Any]
# Of one vault. More is no password, but a file to be copied.
CHARACTERS_LIMIT = 1024 * 1024
# Ansible's own. They say where the inventory is.
OF_THE_FILE = ("inventory_file", "inventory_dir")
LOGIN = re.compile("pass|pwd|token|secret|credential|(api|access|private)_?key", re.IGNORECASE)


def install(request: Request) -> None:
    def parse_sources(parse: Call, inventory: Any, *args: Any, **kwargs: Any) -> None:
        parse(inventory, *args, **kwargs)
        tell_of_inventory(inventory, request.public_inventory)

    wrap(InventoryManager, "parse_sources", parse_sources)
    wrap(VaultLib, "decrypt_and_get_vault_id", decrypt)
    secret_files = [*request.credentials, *(path for path, is_secret in request.var_files if is_secret)]
    if request.public_inventory is not None:
        secret_files += [*request.inventories, *request.live_inventories]
    internals.quote_nothing_from({os.path.basename(path) for path in secret_files})


def decrypt(open_vault: Call, *args: Any, **kwargs: Any) -> Any:
    answer = open_vault(*args, **kwargs)
    text = bytes(answer[0][: 4 * CHARACTERS_LIMIT]).decode(errors="replace")[:CHARACTERS_LIMIT]
    # The worker of each host opens it again, and the provider needs to hear of it once.
    if "\0" not in text and not (told := connections.folder() / f"told-{traits.digest(text)}").exists():
        events.emit("secret_text", text=text)
        told.touch()
    return answer


def tell_of_inventory(inventory: Any, public: str | None) -> None:
    # What a script lists comes from elsewhere, and is mostly facts.
    is_script = any(os.access(source, os.X_OK) for source in inventory._sources)
    if public is None and not is_script:
        return
    told: set[tuple[str, str]] = set()
    for holder in (*inventory.groups.values(), *inventory.hosts.values()):
        news: dict[str, object] = {}
        for name, value in logins(holder.vars) if is_script else holder.vars.items():
            if name not in OF_THE_FILE:
                secret = without(public or "", value)
                if secret is not None and (key := (name, repr(secret))) not in told:
                    told.add(key)
                    news[name if name not in news else f"{name} {len(news)}"] = secret
        if news:
            events.emit("secret_variables", variables=news)


def logins(value: object) -> Iterator[tuple[str, object]]:
    """The fields, at any depth, whose names say that they sign in."""
    if isinstance(value, Mapping):
        for name, item in value.items():
            yield from [(str(name), item)] if LOGIN.search(str(name)) else logins(item)
    elif isinstance(value, list):
        for item in value:
            yield from logins(item)


def without(public: str, value: object) -> object:
    """Leaves out what anyone can read in the spec, and vaults, which are told of when they are opened."""
    if isinstance(value, Mapping):
        pairs = ((key, without(public, item)) for key, item in value.items())
        return {key: item for key, item in pairs if item is not None or str(key) not in public}
    if isinstance(value, list | tuple):
        return [without(public, item) for item in value]
    return value if isinstance(value, str | int | float) and str(value) not in public else None
