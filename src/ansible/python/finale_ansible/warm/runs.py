"""A supervisor in a fork of the warm process, which forks again for each run that it is handed."""

import contextlib
import json
import os
import socket

from finale_ansible import job, supervisor
from finale_ansible.warm import ending, frozen

# Standard input, output and error, and a socket for the job and its exit code.
STREAMS = 4


def supervise(server: socket.socket, snapshot: frozen.Snapshot) -> None:
    """Serves run after run, until one leaves a process behind: that is not the next run's to end."""
    is_free = True
    while is_free and (streams := socket.recv_fds(server, 1, STREAMS)[1]):
        with socket.socket(fileno=streams.pop()) as provider:
            supervisor.take_streams(streams)
            if (code := supervisor.fork_and_watch()) is None:
                server.close()
                ending.after(lambda: run(provider, snapshot))
            for number in range(len(streams)):
                supervisor.close(number)
            if is_free := not supervisor.has_children():
                tell(server, b".")
            tell(provider, f"{code}\n".encode())


def tell(listener: socket.socket, message: bytes) -> None:
    with contextlib.suppress(OSError):
        listener.sendall(message)


def run(provider: socket.socket, snapshot: frozen.Snapshot) -> None:
    """Reads the run's place, and answers with what keeps it from being warm. Only if nothing does is the job sent."""
    with provider, provider.makefile("rb") as lines:
        place = json.loads(lines.readline())
        os.chdir(place["directory"])
        os.environ.update(place["paths"])
        if not (obstacle := snapshot.obstacle()):
            frozen.renew()
        provider.sendall(json.dumps({"obstacle": obstacle}).encode() + b"\n")
        asked = lines.readline()
    if asked:
        job.run(json.loads(asked))
