"""A Python that has imported what every module imports, and forks in place of a new one for modules that run here.

It is apart from the process that has imported the rest of Ansible, since `module_utils` acts otherwise there. It reads
nothing before it has forked. Its forks are no descendants of a run's supervisor, so the kernel ends them instead.

Each run has a line of its own to it, which is opened before the run is confined. A fork is confined as its line was.
"""

import contextlib
import fcntl
import gc
import importlib
import json
import os
import select
import signal
import socket
import sys
import tempfile

from finale_ansible import confinement, supervisor
from finale_ansible.warm import ending

# Standard input, output and error, and a socket to the caller.
STREAMS = 4
MODULES = [
    "ansible.module_utils._internal._ansiballz._loader",
    "base64",
    "finale_probe.look",
    "finale_probe.watch",
    "runpy",
    "zipfile",
]


class Interpreter:
    def __init__(self, is_confined: bool) -> None:
        self.is_confined = is_confined
        # For whoever opens lines, until `keep_to` makes it the line of one run.
        self.line, callers = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with callers:
            self.process = os.fork()
            if self.process == 0:
                self.line.close()
                ending.after(Server(callers, is_confined).serve)

    def is_alive(self) -> bool:
        return os.waitid(os.P_PID, self.process, os.WEXITED | os.WNOHANG | os.WNOWAIT) is None

    def keep_to(self, line: socket.socket, far_end: socket.socket, ruleset: int | None) -> None:
        """Opens a run's line, and gives up the means to open another."""
        with self.line, far_end, contextlib.suppress(OSError):
            socket.send_fds(self.line, [b"."], [far_end.fileno(), *([] if ruleset is None else [ruleset])])
        self.line = line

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


class Server:
    def __init__(self, openers: socket.socket, is_confined: bool) -> None:
        self.openers, self.is_confined = openers, is_confined
        # By line: its ruleset, if its run is confined.
        self.rulesets: dict[socket.socket, list[int]] = {}
        self.forks: dict[int, socket.socket] = {}

    def serve(self) -> None:
        supervisor.close(0)
        for name in MODULES:
            importlib.import_module(name)
        gc.freeze()
        signal.signal(signal.SIGCHLD, lambda *_: [self.forks.pop(fork, None) for fork in supervisor.reap()])
        while True:
            for line in select.select([self.openers, *self.rulesets], [], [])[0]:
                message, descriptors, *_ = socket.recv_fds(line, 1, STREAMS)
                if line is not self.openers:
                    self.heed(line, message, descriptors)
                elif descriptors:
                    self.rulesets[socket.socket(fileno=descriptors[0])] = descriptors[1:]
                elif not message:
                    return

    def heed(self, line: socket.socket, message: bytes, streams: list[int]) -> None:
        """A confined run may send anything, and can harm only itself with that."""
        if len(streams) == STREAMS:
            self.fork(line, streams)
        elif not message:
            streams += self.rulesets.pop(line)
            line.close()
        elif message[0] in (signal.SIGSTOP, signal.SIGCONT):
            for fork in [fork for fork, its_line in self.forks.copy().items() if its_line is line]:
                with contextlib.suppress(OSError):
                    os.kill(fork, message[0])
        for stream in streams:
            os.close(stream)

    def fork(self, line: socket.socket, streams: list[int]) -> None:
        if fork := os.fork():
            self.forks[fork] = line
            return
        for other in (self.openers, *self.rulesets):
            other.close()
        own = self.rulesets.pop(line)
        for ruleset in (ruleset for others in self.rulesets.values() for ruleset in others):
            os.close(ruleset)
        # The kernel drops a descriptor for which there is no room, and the fork must then fail.
        if self.is_confined:
            confinement.enter(own[0])
        become_program(streams)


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
        sys.argv, tempfile.tempdir = [""], None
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
