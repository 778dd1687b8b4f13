"""A supervisor in a fork of the warm process, which forks again for each run that it is handed."""

import contextlib
import json
import socket
from dataclasses import dataclass

from finale_ansible import job, supervisor
from finale_ansible.place import Place
from finale_ansible.warm import ending, frozen, payloads
from finale_ansible.warm.interpreter import Interpreter

# Standard input, output and error, and a socket for the job and its exit code.
STREAMS = 4


@dataclass(frozen=True)
class Runs:
    # Where each gets a folder.
    parent: str
    snapshot: frozen.Snapshot
    interpreter: Interpreter
    payloads: payloads.Cache

    def supervise(self, server: socket.socket) -> None:
        """Serves run after run, until one leaves a process behind: that is not the next run's to end."""
        is_free = True
        while is_free and (streams := socket.recv_fds(server, 1, STREAMS)[1]):
            with socket.socket(fileno=streams.pop()) as provider:
                supervisor.take_streams(streams)
                code = self.fork_and_watch(server, provider)
                for number in range(len(streams)):
                    supervisor.close(number)
                if is_free := not supervisor.has_children():
                    tell(server, b".")
                tell(provider, f"{code}\n".encode())

    def fork_and_watch(self, server: socket.socket, provider: socket.socket) -> int:
        line, far_end = socket.socketpair(type=socket.SOCK_SEQPACKET)
        child, folder = supervisor.fork(self.parent)
        if child == 0:
            server.close()
            ending.after(lambda: self.run(provider, folder, line, far_end))
        far_end.close()
        with line:
            return supervisor.watch(
                child, folder, self.interpreter.is_confined, lambda number: tell(line, bytes([number]))
            )

    def run(self, provider: socket.socket, folder: str, line: socket.socket, far_end: socket.socket) -> None:
        """Enters the run's place, and answers with what keeps it from being warm. If nothing does, the job is sent."""
        with provider, provider.makefile("rb") as lines:
            place = Place(**json.loads(lines.readline()))
            ruleset = place.ruleset(folder)
            self.interpreter.keep_to(line, far_end, ruleset)
            place.enter(folder, ruleset)
            if ruleset is not None:
                self.payloads.keep_apart(place.payloads)
            if not (obstacle := self.snapshot.obstacle()):
                self.snapshot.renew()
            provider.sendall(json.dumps({"obstacle": obstacle}).encode() + b"\n")
            asked = lines.readline()
        if asked:
            job.run(json.loads(asked))


def tell(listener: socket.socket, message: bytes) -> None:
    with contextlib.suppress(OSError):
        listener.send(message, socket.MSG_DONTWAIT)
