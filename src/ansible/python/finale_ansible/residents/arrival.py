"""Starts a resident, with the ssh and the sudo that Ansible would have used for a module."""

import contextlib
import os
import shlex
from typing import Any

from ansible.errors import AnsibleConnectionFailure, AnsibleError

from finale_ansible import connections
from finale_ansible.footprint import payload
from finale_ansible.residents.lines import Closed, Line, Tenant
from finale_probe.resident import wire

# One line that any Python can parse. Nothing is imported from the working directory, which may be another user's.
BOOT = (
    "import os,sys;sys.path=[it for it in sys.path if it];"
    'os.isatty(0) and __import__("tty").setraw(0);'
    f'os.write(1,b"\\n{wire.MARK}"+b"{{}}\\n");exec(eval(sys.stdin.readline()))'
)
ENDED = f'printf "\\n%s%s\\n" {wire.MARK} "{{\\"ended\\": $?}}"'


def command(python: str) -> str:
    return f"{python} -c {shlex.quote(BOOT)}"


def arrive(line: Line, tenant: Tenant, connection: Any, become: Any, remote: str, has_terminal: bool) -> bool:
    """Whether it is ready. `remote` is `command` as Ansible has wrapped it."""
    # Ansible signs in first: it has the passwords, the retries and the words for a host that is down.
    if not connections.was_established(connection):
        connection.exec_command("exit 0", sudoable=False)
    patience = 2 + connection.get_option("timeout")
    line.start(tenant, ssh_command(connection, remote, has_terminal))
    with contextlib.suppress(Closed, TimeoutError, ValueError):
        if become:
            escalate(line, become, patience)
        if line.receive(patience) == {}:
            fields = {"is_by_sudo": bool(become), "has_password": bool(become and become.get_option("become_pass"))}
            line.write(f"{payload.stub('resident.serve', fields)!a}\n".encode())
            return "is_ready" in line.receive(patience)
    return False


def ssh_command(connection: Any, remote: str, has_terminal: bool) -> list[bytes]:
    binary = connection.get_option("ssh_executable")
    shell = connection._play_context.executable or "/bin/sh"
    remote = f"{shell} -c {shlex.quote(f'exec 2>&1; {remote}; {ENDED}')}"
    words = connection._build_command(binary, "ssh", *["-tt"] * has_terminal, connection.get_option("host"), remote)
    # Without sshpass: a password gets it in only through the connection that is open.
    for end in vars(connection).get("sshpass_pipe") or ():
        os.close(end)
    connection.sshpass_pipe = None
    words = words[words.index(os.fsencode(binary)) :]
    return connections.with_options(words, binary, ["BatchMode=yes", "EscapeChar=none"])


def escalate(line: Line, become: Any, patience: float) -> None:
    """A wrong password, or a sudo that hangs, fails the task as it would have: a second try may lock the account."""
    has_answered = False
    try:
        for said in line.parts(patience):
            if become.check_success(said) or wire.MARK.encode() in said:
                return
            if become.check_incorrect_password(said) or (has_answered and become.check_password_prompt(said)):
                raise AnsibleError(f"Incorrect {become.name} password")
            if become.check_password_prompt(said):
                line.unread.clear()
                line.write(os.fsencode(f"{become.get_option('become_pass')}\n"))
                has_answered = True
    except TimeoutError:
        raise AnsibleConnectionFailure(f"Timeout ({patience}s) waiting for privilege escalation prompt") from None
