"""Starts a resident, with the ssh and the sudo that Ansible would have used for a module."""

import contextlib
import os
import shlex
from typing import Any

from ansible.errors import AnsibleConnectionFailure, AnsibleError

from finale_ansible import connections, traits
from finale_ansible.footprint import payload
from finale_ansible.residents.lines import Closed, Line, Resident
from finale_probe.resident import wire

# One line that any Python can parse. Nothing is imported from the working directory, which may be another user's.
BOOT = (
    "import os,sys;sys.path=[it for it in sys.path if it];"
    'os.isatty(0) and __import__("tty").setraw(0);'
    f'os.write(1,b"\\n{wire.MARK}"+b"{{}}\\n");exec(eval(sys.stdin.readline()))'
)
ENDED = f'printf "\\n%s%s\\n" {wire.MARK} "{{\\"ended\\": $?}}"'
# With the same of these, and the same command, two connections to a host lead to the same user.
OF_A_LOGIN = ("remote_user", "password", "private_key_file", "private_key", "use_tty", "pipelining")


def command(python: str) -> str:
    return f"{python} -c {shlex.quote(BOOT)}"


class Start:
    def __init__(self, connection: Any, remote: str, login: str, other_user: str) -> None:
        """`remote` is `command` as Ansible has wrapped it."""
        self.connection, self.remote, self.users = connection, remote, (login, other_user)
        become = connection.become
        # Ansible leaves sudo out for the user who has signed in.
        self.become = become if become and become.success and become.success in remote else None
        self.password = self.become and become.get_option("become_pass")
        options = [connections.option(connection, name) for name in OF_A_LOGIN]
        self.key = traits.digest(options, remote.replace(become._id, "") if self.become else remote, self.password)
        self.patience = 2 + connection.get_option("timeout")

    def on(self, line: Line) -> bool:
        """Whether it is ready."""
        # Ansible signs in first: it has the passwords, the retries and the words for a host that is down.
        if self.connection.get_option("password") or not connections.was_established(self.connection):
            self.connection.exec_command("exit 0", sudoable=False)
        line.start(Resident(self.key, *self.users), self.ssh_command())
        with contextlib.suppress(Closed, TimeoutError, ValueError):
            if self.become:
                self.escalate(line)
            if line.receive(self.patience) == {}:
                fields = {"is_by_sudo": bool(self.become), "has_password": bool(self.password)}
                line.write(f"{payload.stub('resident.serve', fields)!a}\n".encode())
                return "is_ready" in line.receive(self.patience)
        return False

    def ssh_command(self) -> list[bytes]:
        connection, binary = self.connection, self.connection.get_option("ssh_executable")
        shell = connection._play_context.executable or "/bin/sh"
        remote = f"{shell} -c {shlex.quote(f'exec 2>&1; {self.remote}; {ENDED}')}"
        has_terminal = bool(connection.get_option("use_tty")) and not connection.get_option("pipelining")
        words = connection._build_command(binary, "ssh", *["-tt"] * has_terminal, connection.get_option("host"), remote)
        # Without sshpass: on a host that wants a password, it gets in only through the connection that is open.
        for end in vars(connection).get("sshpass_pipe") or ():
            os.close(end)
        connection.sshpass_pipe = None
        words = words[words.index(os.fsencode(binary)) :]
        return connections.with_options(words, binary, ["BatchMode=yes", "EscapeChar=none"])

    def escalate(self, line: Line) -> None:
        """A wrong password, or a sudo that hangs, fails the task as it would have. Another try may lock the account."""
        become, has_answered = self.connection.become, False
        try:
            for said in line.parts(self.patience):
                if become.check_success(said) or wire.MARK.encode() in said:
                    return
                if become.check_incorrect_password(said) or (has_answered and become.check_password_prompt(said)):
                    raise AnsibleError(f"Incorrect {become.name} password")
                if become.check_password_prompt(said):
                    line.unread.clear()
                    line.write(os.fsencode(f"{self.password}\n"))
                    has_answered = True
        except TimeoutError:
            message = f"Timeout ({self.patience}s) waiting for privilege escalation prompt"
            raise AnsibleConnectionFailure(message) from None
