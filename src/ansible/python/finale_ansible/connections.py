"""Keeps SSH connections to one run, notices a host that has gone silent, and tells whether a host was ever reached.

`ssh` takes the first value that it is given for an option. What must hold goes before the user's, a default after.
"""

import inspect
import multiprocessing.connection
import multiprocessing.shared_memory
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ansible import constants
from ansible.errors import AnsibleError

from finale_ansible import confinement, supervisor, traits

# A host that loses power closes no connection. With this, ssh gives up on it after about a minute.
DEFAULTS = ("-o", "ServerAliveInterval=15")
CONTROL_PATH = re.compile(r"controlpath[=\s]+(.*)", re.IGNORECASE)


def prepare() -> None:
    """For the ways in which Ansible's own processes talk to each other."""
    # A confined run may open what is in /dev/shm, such as a password for ssh, if it can guess the name.
    multiprocessing.shared_memory._SHM_SAFE_NAME_LENGTH = 40  # type: ignore[attr-defined]
    # A socket's path must be short.
    multiprocessing.current_process()._config["tempdir"] = str(folder())  # type: ignore[attr-defined]
    if not confinement.has_unix_sockets():
        multiprocessing.connection.default_family = "AF_INET"  # type: ignore[attr-defined]


def check(connection: Any) -> None:
    if getattr(connection, "force_persistence", False) and not confinement.has_unix_sockets():
        raise AnsibleError(
            f"the connection {connection.transport} needs a Unix socket, which a confined run may have only from "
            "Linux 7.1 on. Use a newer node, or a ClusterProviderConfig with spec.confinement: Provider"
        )


def is_here(connection: Any) -> bool:
    """Whether its modules run on the provider's machine, as those for a network device do too."""
    return getattr(connection, "transport", None) == "local" or getattr(connection, "_remote_is_local", False)


def is_ssh(connection: Any) -> bool:
    """Ansible's own plugin, or one that is built on it or copied from it. Any plugin may call its transport `ssh`."""
    if getattr(connection, "transport", None) != "ssh" or not hasattr(type(connection), "_build_command"):
        return False
    builders = (vars(ancestor).get("_build_command") for ancestor in type(connection).__mro__)
    builds_alike = any(build and "subsystem" in inspect.signature(build).parameters for build in builders)
    return builds_alike and {"host", "port", "remote_user"} <= definitions(connection).keys()


def definitions(connection: Any) -> Any:
    """Those of the plugin's options, by name. Ansible goes by a change to them."""
    return constants.config.get_configuration_definitions("connection", connection._load_name)


def build_command(connection: Any, build: Callable[..., list[bytes]], binary: str, subsystem: str, *rest: Any) -> Any:
    """Moves the control socket into the run's own folder, wherever ansible.cfg or an inventory would have it."""
    command = build(binary, subsystem, *DEFAULTS, *rest)
    start = command.index(os.fsencode(binary)) + 1
    settings = (CONTROL_PATH.search(os.fsdecode(word)) for word in command[start : len(command) - len(rest)])
    asked = next((setting[1].strip("\"'") for setting in settings if setting), "")
    # The path that was asked for stays part of the name: it may tell apart two hosts with one address.
    name = traits.digest(asked, connection.get_option("host"))[:8]
    options = [
        f"ControlPath={folder()}/{name}%C"
        if asked != "none" and confinement.has_unix_sockets()
        else "ControlPath=none",
        # ssh runs this once it has signed in.
        "PermitLocalCommand=yes",
        f"LocalCommand=: >{sign_of_contact(connection)}",
    ]
    return with_options(command, binary, options)


def with_options(command: list[bytes], binary: str, options: list[str]) -> list[bytes]:
    start = command.index(os.fsencode(binary)) + 1
    return [*command[:start], *(os.fsencode(word) for option in options for word in ("-o", option)), *command[start:]]


def option(connection: Any, name: str) -> Any:
    """None if the plugin has no such option."""
    return connection.get_option(name) if connection.has_option(name) else None


def share_password(connection: Any, share: Callable[[], Any]) -> Any:
    """Ansible passes a password to ssh in shared memory, which a worker that is killed would leave there."""
    answer = share()
    if memory := getattr(connection, "shm", None):
        (folder() / f"{supervisor.SHARED_MEMORY}{memory.name}").touch()
    return answer


def was_established(connection: Any) -> bool:
    """Whether a command may have got through, though the connection broke before it could answer."""
    return sign_of_contact(connection).exists() if is_ssh(connection) else bool(connection.connected)


def sign_of_contact(connection: Any) -> Path:
    return folder() / traits.digest(*(connection.get_option(name) for name in ("host", "port", "remote_user")))


def folder() -> Path:
    return Path(os.environ[supervisor.SOCKETS_VARIABLE])


def share(path: Path, text: str) -> None:
    """Leaves a file for the run's other workers, none of which sees half of it."""
    draft = path.with_suffix(f".{os.getpid()}")
    draft.write_text(text)
    draft.rename(path)
