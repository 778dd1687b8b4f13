"""Chooses the modules that go to a resident. To Ansible they are piped, and all others go the plain way."""

import functools
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from ansible.errors import AnsibleConnectionFailure
from ansible.plugins.action import ActionBase
from ansible.plugins.loader import connection_loader

from finale_ansible import connections, pipelining, traits
from finale_ansible.footprint import payload
from finale_ansible.hooks import wrap
from finale_ansible.residents import arrival, house, parcels, requests, visits
from finale_ansible.residents.house import House
from finale_ansible.residents.lines import Tenant

Call = Callable[..., Any]
# Any other flag, such as -i, may have sudo read what no resident watches.
FLAGS_OF_SUDO = re.compile(r"(\s*-[EHSn]+)*\s*")
# With the same of these, and the same command, two connections lead to the same user.
OPTIONS = ("remote_user", "password", "private_key_file", "private_key", "use_tty", "pipelining")


@dataclass
class Attempt:
    """What is known so far of a module that is meant for a resident."""

    parcel: parcels.Parcel
    interpreter: str = ""
    environment: dict[str, str] = field(default_factory=dict)


def install() -> None:
    """First of all, so that every other hook sees a module as if it were piped."""
    wrap(connection_loader, "get_with_context", load_connection)
    wrap(ActionBase, "_execute_module", execute_module)
    wrap(ActionBase, "_configure_module", configure_module)
    wrap(ActionBase, "_compute_environment_string", note_environment)
    wrap(ActionBase, "_low_level_execute_command", run_command)
    wrap(ActionBase, "_is_pipelining_enabled", is_piped)
    wrap(ActionBase, "_make_tmp_path", make_folder)
    wrap(ActionBase, "_transfer_file", parcels.add_file)
    wrap(ActionBase, "_fixup_perms2", parcels.permit)
    wrap(ActionBase, "_remove_tmp_path", parcels.end)


def load_connection(load: Call, *args: Any, **kwargs: Any) -> Any:
    loaded = load(*args, **kwargs)
    if not kwargs.get("class_only") and is_plain_ssh(connection := loaded.object):
        wrap(connection, "reset", functools.partial(reset, connection))
    return loaded


def reset(connection: Any, reset_plainly: Call) -> Any:
    house.reset(connection)
    return reset_plainly()


def is_plain_ssh(connection: Any) -> bool:
    return connections.is_ssh(connection) and pipelining.is_builtin(type(connection), ("connection/ssh.py",))


def suits(action: Any) -> bool:
    connection, become = action._connection, action._connection.become
    if not is_plain_ssh(connection) or action._task.async_val or pipelining.shadows_module_utils():
        return False
    is_plain_sudo = become is None or (
        pipelining.is_builtin(type(become), ("become/sudo.py",))
        and become.get_option("become_exe") in (None, "sudo")
        and FLAGS_OF_SUDO.fullmatch(become.get_option("become_flags") or "")
    )
    return (
        bool(is_plain_sudo) and connection._shell.ansible_name == "ansible.builtin.sh" and pipelining.may_pipe(action)
    )


def make_folder(make: Call, action: Any, *args: Any, **kwargs: Any) -> Any:
    return (suits(action) and parcels.begin(action)) or make(action, *args, **kwargs)


def execute_module(
    execute: Call, action: Any, module_name: Any = None, module_args: Any = None, *args: Any, **kwargs: Any
) -> Any:
    def execute_from_where_it_lies() -> Any:
        moved = (
            {"src": parcels.located(action, module_args["src"])}
            if parcels.of(action) and "src" in (module_args or ())
            else None
        )
        return execute(action, module_name, module_args | moved if moved else module_args, *args, **kwargs)

    if suits(action) and not kwargs.get("wrap_async"):
        shell, parcel = action._connection._shell, parcels.unsent(action) or parcels.Parcel()
        usual, shell.tmpdir = shell.tmpdir, shell.tmpdir or f"{parcel.folder}/"
        action.finale_attempt = Attempt(parcel)
        try:
            result = execute_from_where_it_lies()
            parcel.files = {}
            return result
        except visits.Declined:
            pass
        finally:
            action.finale_attempt, shell.tmpdir = None, usual
    parcels.land(action)
    return execute_from_where_it_lies()


def is_piped(ask: Call, action: Any, *args: Any, **kwargs: Any) -> Any:
    return bool(getattr(action, "finale_attempt", None)) or ask(action, *args, **kwargs)


def configure_module(configure: Call, action: Any, *args: Any, **kwargs: Any) -> Any:
    configured = configure(action, *args, **kwargs)
    if attempt := getattr(action, "finale_attempt", None):
        if not requests.ARCHIVE.search(payload.wrapper_of(configured)):
            raise visits.Declined
        attempt.interpreter = payload.interpreter_of(configured)
    return configured


def note_environment(compute: Call, action: Any, raw_environment_out: Any = None) -> Any:
    environment = {} if raw_environment_out is None else raw_environment_out
    text = compute(action, environment)
    if attempt := getattr(action, "finale_attempt", None):
        attempt.environment = {name: str(value) for name, value in environment.items()}
    return text


def run_command(
    run: Call, action: Any, cmd: Any, sudoable: bool = True, in_data: Any = None, *args: Any, **kwargs: Any
) -> Any:
    connection, attempt = action._connection, getattr(action, "finale_attempt", None)
    if sudoable and is_plain_ssh(connection):
        # A user cannot be removed or changed while it has a process.
        users = users_of(action)
        House.of(connection).dismiss(lambda it: it.login != users[0] or it.other_user not in ("", users[1]))
    if not (attempt and attempt.interpreter and in_data):
        return run(action, cmd, sudoable, in_data, *args, **kwargs)

    program = requests.program(in_data, attempt.parcel.folder)
    if not (program and all(map(pipelining.is_variable, attempt.environment.items()))):
        raise visits.Declined
    at_start = {
        name: value
        for name, value in attempt.environment.items()
        if pipelining.is_read_at_start(name, attempt.interpreter)
    }
    python = connection._shell.build_module_command(connection._shell.env_prefix(**at_start), attempt.interpreter, "")
    places = [action.get_shell_option("remote_tmp"), *action.get_shell_option("system_tmpdirs")]
    request = requests.request(program, attempt.environment, attempt.parcel.folder, places, attempt.parcel.files)
    # Ansible wraps the command that starts a resident, and gets the module's answer for it.
    usual, connection.exec_command = (
        connection.exec_command,
        lambda remote, **_: send(action, usual, remote, program, request),
    )
    try:
        return run(action, arrival.command(python), sudoable, in_data, *args, **kwargs)
    finally:
        connection.exec_command = usual


def users_of(action: Any) -> tuple[str, str]:
    other = action.get_become_option("become_user") if action._is_become_unprivileged() else ""
    return str(action._get_remote_user()), str(other)


def send(action: Any, execute: Call, remote: str, program: requests.Program, request: dict[str, Any]) -> Any:
    connection, become = action._connection, action._connection.become
    connection.exec_command = execute
    # Ansible leaves sudo out for the user who has signed in.
    become = become if become and become.success and become.success in remote else None
    settings = [connections.option(connection, name) for name in OPTIONS]
    key = traits.digest(
        settings, *((remote.replace(become._id, ""), become.get_option("become_pass")) if become else [remote])
    )
    has_terminal = bool(connection.get_option("use_tty")) and not connection.get_option("pipelining")
    if (its_house := House.of(connection)).has_refused(key):
        raise visits.Declined
    with its_house.line_for(key) as line:
        if line is None:
            raise visits.Declined
        arrive = functools.partial(
            arrival.arrive, line, Tenant(key, *users_of(action)), connection, become, remote, has_terminal
        )
        try:
            return visits.visit(line, program, request, arrive, connection.get_option("timeout"))
        except visits.Declined:
            its_house.note_refusal(key)
            raise
        except AnsibleConnectionFailure:
            # Ansible would try again too.
            if connection.get_option("reconnection_retries"):
                raise visits.Declined from None
            raise
