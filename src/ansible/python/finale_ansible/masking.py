"""Tells the provider of the secrets that only Ansible can read, before anything could print them."""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from ansible.inventory.manager import InventoryManager
from ansible.parsing.vault import VaultLib

from finale_ansible import connections, events, internals, traits
from finale_ansible.hooks import wrap
from finale_ansible.inventory import sources
from finale_ansible.request import Request

Call = Callable[..., Any]
# Of one vault. More is no password, but a file to be copied.
CHARACTERS_LIMIT = 1024 * 1024
LOGIN = re.compile("pass|pwd|token|secret|credential|(api|access|private)_?key", re.IGNORECASE)


def install(request: Request) -> None:
    # Those that Finale has written, if any part of them is from a Secret.
    both = [*request.inventories, *(request.live_inventories or ())]
    inventories = {it.path for it in both if it.parts and request.public_inventory is not None}

    def parse_source(parse: Call, inventory: Any, source: str, *args: Any, **kwargs: Any) -> Any:
        is_dynamic = sources.is_dynamic(inventory._loader, source)
        if not is_dynamic and source not in inventories:
            return parse(inventory, source, *args, **kwargs)
        before = {holder: dict(holder.vars) for holder in holders(inventory)}
        answer = parse(inventory, source, *args, **kwargs)
        tell_of_inventory(inventory, before, request.public_inventory or "", is_dynamic)
        return answer

    wrap(InventoryManager, "parse_source", parse_source)
    wrap(VaultLib, "decrypt_and_get_vault_id", decrypt)
    secret_files = [*request.credentials, *(file.path for file in request.var_files if file.is_secret), *inventories]
    internals.quote_nothing_from({os.path.basename(path) for path in secret_files})


def decrypt(open_vault: Call, *args: Any, **kwargs: Any) -> Any:
    answer = open_vault(*args, **kwargs)
    text = bytes(answer[0][: 4 * CHARACTERS_LIMIT]).decode(errors="replace")[:CHARACTERS_LIMIT]
    # The worker of each host opens it again, and the provider needs to hear of it once.
    if "\0" not in text and not (told := connections.folder() / f"told-{traits.digest(text)}").exists():
        events.emit("secret_text", text=text)
        told.touch()
    return answer


def holders(inventory: Any) -> list[Any]:
    return [*inventory.groups.values(), *inventory.hosts.values()]


def tell_of_inventory(inventory: Any, before: dict[Any, dict[str, Any]], public: str, is_dynamic: bool) -> None:
    """Of what one source has set. What a script or plugin lists comes from elsewhere, and is mostly facts."""
    told: set[tuple[str, str]] = set()
    for holder in holders(inventory):
        news: dict[str, object] = {}
        earlier = before.get(holder, {})
        own = {name: value for name, value in holder.vars.items() if earlier.get(name) is not value}
        for name, value in logins(own) if is_dynamic else own.items():
            if name not in sources.OF_THE_FILE:
                secret = without(public, value)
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
