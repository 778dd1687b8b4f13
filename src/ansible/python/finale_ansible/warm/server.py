"""The warm process. Neither it nor its supervisors ever read a job, so they have nothing of one run to pass on.

Its standard input is a socket, over which the provider sends the streams of each run. It hands them to a supervisor
that is free. Its working directory is its own, and goes with it.
"""

import contextlib
import os
import select
import shutil
import socket

from finale_ansible import supervisor
from finale_ansible.warm import memory, runs
from finale_probe.resident import ending

PROVIDER = 0


def serve(its_runs: runs.Runs, seconds_idle: float) -> None:
    folder, server = os.getcwd(), Server(its_runs)
    memory.make_cheap_to_fork()
    server.serve(seconds_idle)
    server.close()
    # Runs that are under way still need the payloads.
    with contextlib.suppress(ChildProcessError):
        while True:
            os.wait()
    shutil.rmtree(folder, ignore_errors=True)


class Server:
    def __init__(self, its_runs: runs.Runs) -> None:
        self.runs = its_runs
        self.provider = socket.socket(fileno=os.dup(PROVIDER))
        supervisor.close(PROVIDER)
        # Supervisors are used again, since a fork of this process costs a tenth of a short run.
        self.supervisors: dict[socket.socket, int] = {}
        self.free: set[socket.socket] = set()

    def serve(self, seconds_idle: float) -> None:
        """Returns when it has been idle for that long, is outdated, or the provider is gone."""
        while True:
            patience = seconds_idle if len(self.free) == len(self.supervisors) else None
            ready = select.select([self.provider, *self.supervisors], [], [], patience)[0]
            for line in self.supervisors.keys() & ready:
                self.hear_from(line)
            if not ready or (self.provider in ready and not self.hand_over()):
                return

    def hear_from(self, line: socket.socket) -> None:
        with contextlib.suppress(ConnectionError):
            if line.recv(1):
                self.free.add(line)
                return
        self.free.discard(line)
        os.waitpid(self.supervisors.pop(line), 0)
        line.close()

    def hand_over(self) -> bool:
        if self.runs.snapshot.is_outdated():
            return False
        line = self.free.pop() if self.free else self.fork_supervisor()
        if streams := socket.recv_fds(self.provider, 1, runs.STREAMS)[1]:
            with contextlib.suppress(ConnectionError):
                socket.send_fds(line, [b"."], streams)
        for stream in streams:
            os.close(stream)
        return bool(streams)

    def fork_supervisor(self) -> socket.socket:
        ours, theirs = socket.socketpair()
        with theirs:
            if (process := os.fork()) == 0:
                self.close()
                ours.close()
                ending.after(lambda: self.runs.supervise(theirs))
        self.supervisors[ours] = process
        return ours

    def close(self) -> None:
        """Ends the supervisors that are free. A run that was sent meanwhile sees its streams close, and goes cold."""
        for line in (self.provider, *self.supervisors):
            line.close()
