"""One connection to one host, which refuses every command once it leads to a machine that is not expected."""

import dataclasses
import re
from collections.abc import Callable
from typing import Any, Protocol

from ansible.errors import AnsibleConnectionFailure
from ansible.module_utils.common.text.converters import to_text

from finale_ansible import connections, events, traits
from finale_ansible.machines import LOCAL, Aim, Machine

READ_MACHINE_ID = "/bin/sh -c 'cat /etc/machine-id 2>/dev/null; true'"


class Link(Protocol):
    address: str
    expected: list[Machine] | None

    def machine(self, has_answered: bool) -> Machine | None:
        """The machine at the other end, if that can be told yet."""


class LocalLink:
    def __init__(self, aim: Aim, host: str) -> None:
        self.address, self.expected = LOCAL, aim.expected(host, LOCAL, is_left_to_us=False)

    def machine(self, has_answered: bool) -> Machine:
        return Machine(LOCAL, LOCAL)


class PlainLink:
    """A connection that shows no host key."""

    def __init__(self, aim: Aim, host: str, connection: Any) -> None:
        self.connection = connection
        address, name, port = (connections.option(connection, name) for name in ("remote_addr", "host", "port"))
        place = f"{address or name or connection._play_context.remote_addr}" + (f":{port}" if port else "")
        self.address = f"{str(connection.transport).rpartition('.')[2]}://{place}"
        self.expected = aim.expected(host, self.address, is_left_to_us=False)
        self.kept = connections.folder() / f"machine-{traits.digest(host, self.address)}"

    def machine(self, has_answered: bool) -> Machine:
        if runs_modules_here(self.connection) or getattr(self.connection._shell, "_IS_WINDOWS", False):
            return Machine(self.address, self.address)
        if not self.kept.exists():
            code, said, complaint = self.connection.exec_command(READ_MACHINE_ID, sudoable=False)
            # As for a container that does not run, or has no shell.
            if code != 0 and Machine(self.address, self.address).is_among(self.expected):
                return Machine(self.address, self.address)
            if code != 0:
                raise AnsibleConnectionFailure(to_text(complaint))
            found = re.search(r"\b[0-9a-f]{32}\b", to_text(said))
            connections.share(self.kept, f"machine id {found[0]}" if found else self.address)
        return Machine(self.address, self.kept.read_text())


def runs_modules_here(connection: Any) -> bool:
    """As for a network device: no command of Ansible's goes over such a connection."""
    return bool(getattr(connection, "force_persistence", False) or getattr(connection, "_remote_is_local", False))


class Guard:
    def __init__(self, aim: Aim, host: str, is_listed: bool, connection: Any, link: Link) -> None:
        self.connection, self.link = connection, link
        alias = None if is_listed else aim.alias(host)
        self.names = {"host": host, "alias": alias, "accepted_as": aim.named(host, aim.accepted)}
        self.reported: Machine | None = None

    def run_command(self, run: Callable[[], Any]) -> Any:
        self.check(has_answered=False)
        try:
            answer = run()
        except Exception:
            self.check(connections.was_established(self.connection))
            raise
        self.check(has_answered=True)
        return answer

    def check(self, has_answered: bool) -> None:
        """The event is what counts, since a playbook may ignore the error."""
        if (found := self.link.machine(has_answered)) is None:
            return
        fields = {**self.names, "machine": dataclasses.asdict(found)}
        if not found.is_among(self.link.expected):
            events.emit("wrong_machine", **fields)
            raise AnsibleConnectionFailure("it is not the machine that was expected, so it was sent nothing")
        if has_answered and found != self.reported:
            self.reported = found
            events.emit("machine", **fields)

    def knock(self) -> None:
        self.connection.exec_command("exit 0", sudoable=False)

    def leads_there(self) -> bool:
        """Whether the expected machine answers. Nothing is reported."""
        try:
            if connections.is_ssh(self.connection):
                self.knock()
            found = self.link.machine(has_answered=True)
        except Exception:
            return False
        return found is not None and found.is_among(self.link.expected)
