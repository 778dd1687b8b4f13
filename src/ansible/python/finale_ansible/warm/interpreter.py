"""A Python that has imported what every module imports, and forks in place of a new one for modules that run here.

It is apart from the process that has imported the rest of Ansible, since `module_utils` acts otherwise there. It reads
nothing before it has forked. Its forks are no descendants of a run's supervisor, so the kernel ends them instead.
"""

import contextlib
import fcntl
import gc
import importlib
import json
import os
import signal
import socket
import sys
import tempfile

from finale_ansible import supervisor
from finale_ansible.warm import ending

# Standard input, output and error, and a socket to the caller.
STREAMS = 4
MODULES = ["ansible.module_utils._internal._ansiballz._loader", "base64", "runpy", "zipfile"]


class Interpreter:
    def __init__(self) -> None:
        self.line, callers = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with callers:
            self.process = os.fork()
            if self.process == 0:
                self.line.close()
                ending.after(lambda: serve(callers))

    def is_alive(self) -> bool:
        return os.waitid(os.P_PID, self.process, os.WEXITED | os.WNOHANG | os.WNOWAIT) is None

    def run(self, source: bytes, directory: str, scratch: str) -> tuple[int, bytes, bytes] | None:
        """The exit code and output of a program, as if it were piped to `python`. None if it was not started."""
        ours, theirs = socket.socketpair()
        with (
            ours,
            theirs,
            tempfile.TemporaryFile(dir=scratch) as given,
            tempfile.TemporaryFile(dir=scratch) as output,
            tempfile.TemporaryFile(dir=scratch) as errors,
        ):
            given.write(json.dumps([directory, dict(os.environ)]).encode() + b"\n" + source)
            given.seek(0)
            with contextlib.suppress(OSError):
                socket.send_fds(self.line, [b"."], [file.fileno() for file in (given, output, errors, theirs)])
            theirs.close()
            if not ours.recv(1):
                return None
            code = int(ours.recv(8) or -signal.SIGKILL)
            output.seek(0)
            errors.seek(0)
            return code, output.read(), errors.read()


def serve(callers: socket.socket) -> None:
    supervisor.close(0)
    for name in MODULES:
        importlib.import_module(name)
    gc.freeze()
    signal.signal(signal.SIGCHLD, lambda *_: supervisor.reap())
    while streams := socket.recv_fds(callers, 1, STREAMS)[1]:
        if os.fork() == 0:
            callers.close()
            become_program(streams)
        for stream in streams:
            os.close(stream)


def become_program(streams: list[int]) -> None:
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    caller = socket.socket(fileno=streams.pop())
    supervisor.take_streams(streams)
    die_with(caller)

    def execute() -> None:
        directory, environment = json.loads(sys.stdin.buffer.readline())
        os.chdir(directory)
        os.environ.clear()
        os.environ.update(environment, PWD=os.getcwd())
        sys.argv = [""]
        # This fails if the caller was gone before `die_with`.
        caller.send(b".")
        exec(compile(sys.stdin.buffer.read(), "<stdin>", "exec", dont_inherit=True), {"__name__": "__main__"})

    ending.after(execute, report=lambda code: caller.send(str(code).encode()))


def die_with(caller: socket.socket) -> None:
    """The caller sends nothing, so the only news on its socket is that it has closed. That kills the whole group."""
    os.setsid()
    caller.set_inheritable(False)
    fcntl.fcntl(caller, fcntl.F_SETOWN, -os.getpid())
    fcntl.fcntl(caller, fcntl.F_SETSIG, signal.SIGKILL)
    fcntl.fcntl(caller, fcntl.F_SETFL, os.O_ASYNC)
