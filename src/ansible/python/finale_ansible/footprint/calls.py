"""A call: what a module made elsewhere, such as a database or a bucket. The twin of `Call` in `thing.rs`."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from finale_ansible import connections, events, resolver, traits
from finale_ansible.modules import OTHER, Module
from finale_ansible.traits import Arguments
from finale_probe import things

SIZE_LIMIT = 64 * 1024
NAMES = (
    "name",
    "db",
    "database",
    "bucket",
    "record",
    "target_role",
    "group",
    "username",
    "user",
    "id",
    "title",
    "path",
)
# Such an argument signs in, or is a setting. Another value of it means no other thing.
SECRET = re.compile("pass|pw|token|secret|credential|(api|access|private)_?key|^key$", re.IGNORECASE)
# Such an argument says where the thing is.
ADDRESS = re.compile("^login_|host|port$|socket|region|zone|namespace|project|^kind$|^type$")
# Those of the secret ones that may choose among the accounts of a service.
ACCOUNT = re.compile("token|credential|(api|access)_?key", re.IGNORECASE)


def of(module: Module, args: Arguments, environment: Mapping[str, Any]) -> dict[str, Any] | None:
    if module.kind != OTHER or traits.is_reading(module):
        return None
    arguments: Any = events.plain({key: value for key, value in args.items() if key != "state"})
    if len(json.dumps([arguments, events.plain(environment)])) > SIZE_LIMIT:
        return None
    identity = traits.digest(
        module.name,
        *({key: it for key, it in given.items() if not SECRET.search(key)} for given in (arguments, environment)),
    )
    name = name_of(module, args)
    call = {"module": module.name, "arguments": arguments, "environment": environment}
    address = {key: it for key, it in arguments.items() if key in NAMES or ADDRESS.search(key)}
    call["shown"] = json.dumps({key: it for key, it in address.items() if not SECRET.search(key)} | {"state": "absent"})
    account = traits.digest(
        [it for given in (arguments, environment) for key, it in given.items() if ACCOUNT.search(key)]
    )
    return things.thing(
        "call", name if name[-1] != "/" else name + identity[:8], things.REQUESTED, identity, account=account
    ) | {"call": call}


def name_of(module: Module, args: Arguments) -> str:
    given = (str(args[key]) for key in NAMES if args.get(key) and isinstance(args[key], str | int))
    return f"{traits.module_of(module.name)}/{next(given, '')[:200]}"


def can_be_absent(module: Module, args: Arguments) -> bool:
    """Reading a module's documentation is slow, so the workers of a run share what it says."""
    if not (kept := connections.folder() / f"states-{traits.digest(module.name)}").exists():
        options = resolver.documented_options(module.name)
        choices = ((options or {}).get("state") or {}).get("choices") or ()
        connections.share(
            kept, "" if options is None or ("state" in options and not choices) else str("absent" in choices)
        )
    return kept.read_text() == "True" if kept.read_text() else args.get("state") == "present"


def without_values(message: str, call: Mapping[str, Any]) -> str:
    """An argument may come from a Secret that the provider no longer has, and so could not mask."""
    for value in sorted(
        {it for it in values([call["arguments"], call["environment"]]) if len(it) > 3}, key=len, reverse=True
    ):
        message = message.replace(value, "***")
    return message


def values(value: object) -> Iterator[str]:
    if isinstance(value, Mapping | list):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from values(item)
    elif isinstance(value, str):
        yield value
