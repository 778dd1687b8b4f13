"""Learns the host key of each SSH connection, and refuses one that is not expected, before anything is sent.

This takes OpenSSH 8.5. It comes on top of whatever check the user has set, which stays as it is.
"""

import json
import os
import shlex
from collections.abc import Callable
from pathlib import Path
from typing import Any

from finale_ansible import connections, keys, traits
from finale_ansible.aim import jumps
from finale_ansible.machines import Aim, Machine

SCRIPT = Path(__file__).with_name("host_key.sh")
OPTIONS = (
    "host port remote_user ssh_executable ssh_args ssh_common_args ssh_extra_args host_key_checking private_key_file"
)


class SshLink:
    def __init__(
        self, aim: Aim, host: str, connection: Any, build: Callable[..., list[bytes]], ssh_keys: list[str]
    ) -> None:
        self.settings = effective_settings(connection, build, ssh_keys)
        has_key = connections.option(connection, "private_key_file") or connections.option(connection, "private_key")
        self.identities = [] if has_key else keys.offering(keys.with_default_names(ssh_keys))
        name, port = connection.get_option("host"), connection.get_option("port") or 22
        self.address = f"ssh://{self.settings.get('hostname', name)}:{self.settings.get('port', port)}"
        checking = connections.option(connection, "host_key_checking")
        strictness = self.settings.get("stricthostkeychecking")
        self.is_left_to_us = strictness == "accept-new" or (checking is None and strictness in ("ask", None))
        self.expected = aim.expected(host, self.address, self.is_left_to_us)
        self.files = self.settings.get("userknownhostsfile", "").removeprefix("none")
        # Once the record knows the host, a key that ssh once noted by itself would only stand in the way.
        were_noted_by_ssh = strictness == "accept-new" or self.files.endswith("/.ssh/known_hosts2")
        if were_noted_by_ssh and (aim.known(host, self.address) or aim.named(host, aim.accepted)):
            self.files = ""
        known = [machine.key for machine in aim.known(host, self.address) if "-cert-" not in machine.key]
        # The user's own list of keys may lack that type.
        self.order = known[0] if known and checking is not True and strictness != "true" else ""
        # Hosts that share an open connection share the key that it was opened with.
        socket = self.settings.get("controlpath") or (self.address, self.settings.get("proxyjump"))
        self.offers = connections.folder() / f"offers-{traits.digest(socket)}"

    def build_command(self, build: Callable[..., list[bytes]], binary: str, subsystem: str, *rest: Any) -> list[bytes]:
        is_any = Machine(self.address, self.address).is_among(self.expected)
        expected = "" if is_any else note("".join(f"{machine.id}\n" for machine in self.expected or ()))
        ours = shlex.join(map(str, ["/bin/sh", SCRIPT, self.offers, expected, self.order])).replace("%", "%%")
        options = [f"KnownHostsCommand={ours} %I %H %f %t %K {self.settings.get('knownhostscommand', '')}"]
        if self.is_left_to_us:
            # ssh adds a new key to the first file. The record remembers it, and no file that objects share.
            files = f"{os.devnull} {self.files}".replace("%", "%%")
            options += ["StrictHostKeyChecking=accept-new", f"UserKnownHostsFile={files}"]
        command = build(binary, subsystem, *self.identities, *rest)
        if proxy := self.settings["proxycommand"]:
            command, options = jumps.without_flag(command), [*options, f"ProxyCommand={proxy}"]
        return connections.with_options(command, binary, options)

    def machine(self, has_answered: bool) -> Machine | None:
        if self.offers.exists() and (offers := self.offers.read_text().splitlines()):
            fingerprint, _, key = offers[-1].partition(" ")
            return Machine(self.address, fingerprint, key)
        return Machine(self.address, self.address) if has_answered else None


def effective_settings(connection: Any, build: Callable[..., list[bytes]], ssh_keys: list[str]) -> dict[str, str]:
    """What ssh makes of its options and its config files. It is asked once in a run."""
    options = [connections.option(connection, name) for name in OPTIONS.split()]
    binary = connections.option(connection, "ssh_executable") or "ssh"

    def ask() -> dict[str, str]:
        command = [os.fsdecode(word) for word in build(binary, "ssh", "-G", connection.get_option("host"), "true")]
        command = command[command.index(binary) :]
        settings = jumps.settings_of(command)
        own_key = connections.option(connection, "private_key_file")
        offered = [os.path.expanduser(own_key), *ssh_keys] if own_key else ssh_keys
        is_strict = connections.option(connection, "host_key_checking") is True
        return settings | {"proxycommand": jumps.Way(command, settings, offered, is_strict).proxy_command()}

    kept = connections.folder() / f"settings-{traits.digest(options)}"
    if not kept.exists():
        connections.share(kept, json.dumps(ask()))
    settings: dict[str, str] = json.loads(kept.read_text())
    return settings


def note(text: str) -> str:
    path = connections.folder() / f"expected-{traits.digest(text)}"
    if not path.exists():
        connections.share(path, text)
    return str(path)
