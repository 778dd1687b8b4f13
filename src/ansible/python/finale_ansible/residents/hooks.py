"""Chooses the modules that go to a resident. To Ansible they are piped, and all others go the plain way."""

import functools
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ansible.plugins.action import ActionBase
from ansible.plugins.loader import connection_loader

from finale_ansible import connections, pipelining
from finale_ansible.footprint import payload
from finale_ansible.hooks import wrap
from finale_ansible.residents import calls, parcels, pool, requests, start
from finale_ansible.residents.pool import Pool

Call = Callable[..., Any]
# Any other flag, such as -i, may have sudo read what no resident watches.
FLAGS_OF_SUDO = re.compile(r"(\s*-[EHSn]+)*\s*")


@dataclass
class Attempt:
    """What is known so far of a module that is meant for a resident."""

    parcel: parcels.Parcel
    interpreter: str = ""
    environment: dict[str, str] | None = None


def install() -> None:
    """First of all, so that every other hook sees a module as if it were piped."""
    wrap(connection_loader, "get_with_context", load_connection)
    wrap(ActionBase, "_execute_module", execute_module)
    wrap(ActionBase, "_configure_module", configure_module)
    wrap(ActionBase, "_compute_environment_string", note_environment)
    wrap(ActionBase, "_low_level_execute_command", run_command)
    wrap(ActionBase, "_low_level_execute_command", make_way)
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
    pool.reset(connection)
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
    if suits(action) and not kwargs.get("wrap_async"):
        shell, parcel = action._connection._shell, parcels.unsent(action) or parcels.Parcel()
        usual, shell.tmpdir = shell.tmpdir, shell.tmpdir or f"{parcel.folder}/"
        action.finale_attempt = Attempt(parcel)
        try:
            result = execute(action, module_name, parcels.with_source(action, module_args), *args, **kwargs)
            parcel.files = {}
            return result
        except pipelining.Declined:
            pass
        finally:
            action.finale_attempt, shell.tmpdir = None, usual
    parcels.land(action)
    return execute(action, module_name, parcels.with_source(action, module_args), *args, **kwargs)


def is_piped(ask: Call, action: Any, *args: Any, **kwargs: Any) -> Any:
    return bool(getattr(action, "finale_attempt", None)) or ask(action, *args, **kwargs)


def configure_module(configure: Call, action: Any, *args: Any, **kwargs: Any) -> Any:
    configured = configure(action, *args, **kwargs)
    if attempt := getattr(action, "finale_attempt", None):
        if not requests.has_archive(payload.wrapper_of(configured)):
            raise pipelining.Declined
        attempt.interpreter = payload.interpreter_of(configured)
    return configured


def note_environment(compute: Call, action: Any, raw_environment_out: Any = None) -> Any:
    environment = {} if raw_environment_out is None else raw_environment_out
    text = compute(action, environment)
    if attempt := getattr(action, "finale_attempt", None):
        attempt.environment = pipelining.as_variables(environment)
    return text


def make_way(run: Call, action: Any, cmd: Any, sudoable: bool = True, *args: Any, **kwargs: Any) -> Any:
    """For any command: no resident may make a difference to it."""
    if not is_plain_ssh(connection := action._connection):
        return run(action, cmd, sudoable, *args, **kwargs)
    its_pool = Pool.of(connection)
    if sudoable:
        # A user cannot be removed or changed while it has a process.
        login, other_user = users_of(action)
        its_pool.dismiss(lambda it: it.login != login or it.other_user not in ("", other_user))
    with its_pool.in_use(connection):
        return run(action, cmd, sudoable, *args, **kwargs)


def run_command(
    run: Call, action: Any, cmd: Any, sudoable: bool = True, in_data: Any = None, *args: Any, **kwargs: Any
) -> Any:
    connection, attempt = action._connection, getattr(action, "finale_attempt", None)
    if not (attempt and attempt.interpreter and in_data):
        return run(action, cmd, sudoable, in_data, *args, **kwargs)
    if attempt.environment is None:
        raise pipelining.Declined

    shell, interpreter = connection._shell, attempt.interpreter
    at_start = {name: it for name, it in attempt.environment.items() if pipelining.is_read_at_start(name, interpreter)}
    request = requests.Request(
        wrapper=in_data,
        interpreter=interpreter,
        environment={name: it for name, it in attempt.environment.items() if name not in at_start},
        folder=attempt.parcel.folder,
        files=attempt.parcel.files,
        remote_tmp=None if action._is_become_unprivileged() else action.get_shell_option("remote_tmp"),
        system_tmpdirs=action.get_shell_option("system_tmpdirs"),
    )
    plainly = connection.exec_command

    def exec_command(remote: str, **_: Any) -> calls.Result:
        """Ansible has wrapped the command that starts a resident, and gets the module's result for it."""
        connection.exec_command = plainly
        return calls.call(start.Start(connection, remote, *users_of(action)), request)

    connection.exec_command = exec_command
    try:
        python = shell.build_module_command(shell.env_prefix(**at_start), interpreter, "")
        return run(action, start.command(python), sudoable, in_data, *args, **kwargs)
    finally:
        connection.exec_command = plainly


def users_of(action: Any) -> tuple[str, str]:
    """The login, and whom it becomes if that is not root."""
    other = action.get_become_option("become_user") if action._is_become_unprivileged() else ""
    return str(action._get_remote_user()), str(other)
