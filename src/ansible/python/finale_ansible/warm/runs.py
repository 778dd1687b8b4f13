"""A supervisor in a fork of the warm process, which forks again for each run that it is handed."""

import contextlib
import json
import socket
from dataclasses import dataclass

from finale_ansible import job, supervisor
from finale_ansible.place import Place
from finale_ansible.warm import frozen, payloads
from finale_probe.resident import ending

# Standard input, output and error, and a socket for the job and its exit code.
STREAMS = 4


@dataclass(frozen=True)
class Runs:
    # Where each gets a folder.
    parent: str
    snapshot: frozen.Snapshot
    is_confined: bool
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
        child, folder = supervisor.fork(self.parent)
        if child == 0:
            server.close()
            ending.after(lambda: self.run(provider, folder))
        return supervisor.watch(child, folder, self.is_confined)

    def run(self, provider: socket.socket, folder: str) -> None:
        """Enters the run's place, and answers with what keeps it from being warm. If nothing does, the job is sent."""
        with provider, provider.makefile("rb") as lines:
            place = Place(**json.loads(lines.readline()))
            ruleset = place.ruleset(folder)
            place.enter(folder, ruleset)
            if ruleset is not None:
                self.payloads.keep_apart(place.payloads)
            obstacle = self.snapshot.renew()
            provider.sendall(json.dumps({"obstacle": obstacle}).encode() + b"\n")
            asked = lines.readline()
        if asked:
            job.run(json.loads(asked))


def tell(listener: socket.socket, message: bytes) -> None:
    with contextlib.suppress(OSError):
        listener.send(message, socket.MSG_DONTWAIT)
