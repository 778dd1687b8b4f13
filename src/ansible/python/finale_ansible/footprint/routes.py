"""How a task reached its machine, as variables alone, so that a look needs neither its play nor its inventory."""

import contextlib
import sys
from collections.abc import Iterable, Mapping
from typing import Any

from finale_ansible import connections, events, traits

INTERPRETER = "ansible_python_interpreter"


def of(host: str, connection: Any, names: Iterable[str], variables: Mapping[str, Any], templar: Any) -> dict[str, Any]:
    """`names` are those of the variables that the connection's plugins take."""
    become = connection.become
    route = {"ansible_host": host, "ansible_connection": connection.ansible_name}
    # What keywords have set.
    for name, option in (("user", "remote_user"), ("port", "port")):
        route[f"ansible_{name}"] = connections.option(connection, option)
    for option in ("become_user", "become_flags", "become_exe") if become else ():
        route[f"ansible_{option}"] = connections.option(become, option)
    for name in (*names, "ansible_connection", "ansible_shell_type", "ansible_shell_executable", INTERPRETER):
        if name.startswith("ansible_") and name in variables:
            with contextlib.suppress(Exception):
                route[name] = templar.template(variables[name])
    route |= {"ansible_become": become is not None, "ansible_become_method": become and become.ansible_name}
    return {name: events.plain(value) for name, value in route.items() if value is not None}


def user(route: Mapping[str, Any], environments: Any) -> str:
    """What `~` and a user's own files depend on, as a digest."""
    name = route.get("ansible_become_user", "root") if route["ansible_become"] else route.get("ansible_user", "root")
    homes = [it["HOME"] for it in environments or () if isinstance(it, Mapping) and "HOME" in it]
    return "" if name == "root" and not homes else traits.digest(name, homes[-1:])[:8]


def tell(host: str, address: str, route: dict[str, Any]) -> dict[str, str]:
    """Sends a route once in a run, and returns what a result knows it by."""
    if route.get(INTERPRETER) == sys.executable:
        # The provider's next image may have its Python elsewhere.
        route = route | {INTERPRETER: None}
    login = [route.get(name, "") for name in ("ansible_user", "ansible_become", "ansible_become_user", INTERPRETER)]
    place = {"host": host, "address": address, "login": traits.digest(login)[:8]}
    if not (told := connections.folder() / f"told-{traits.digest(place, route)}").exists():
        events.emit("route", place=place, variables=route)
        told.touch()
    return place
