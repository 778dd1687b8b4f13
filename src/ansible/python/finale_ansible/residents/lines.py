"""The line to one resident: an ssh that outlives the worker which has started it. Two FIFOs lead to it."""

import contextlib
import json
import os
import select
import signal
import subprocess
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from finale_ansible import connections
from finale_probe.resident import wire

SECONDS_TO_LEAVE = 5


@dataclass
class Resident:
    """What the run's workers know of a resident."""

    # A digest of all that it was started with.
    key: str
    login: str
    # Whom it runs as, if that is neither root nor the login.
    other_user: str
    ssh: int = 0
    last_used: float = 0
    # The digests of the payloads that it has, and of their pieces.
    known: list[str] = field(default_factory=list)


class Closed(Exception):
    """The ssh has ended."""


class Line:
    """Only who has the lock of its folder may use it."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.unread = folder, bytearray()
        self.streams: list[int] = []
        self.resident: Resident | None = None
        with contextlib.suppress(FileNotFoundError):
            self.resident = Resident(**json.loads((folder / "resident").read_bytes()))

    def start(self, resident: Resident, command: list[bytes]) -> None:
        with contextlib.ExitStack() as opened:
            ends = []
            for path in (self.folder / "requests", self.folder / "answers"):
                path.unlink(missing_ok=True)
                os.mkfifo(path)
                # For both reading and writing, so that ssh sees no end as workers come and go.
                ends.append(opened.enter_context(path.open("r+b", buffering=0)))
            errors = opened.enter_context((self.folder / "errors").open("wb"))
            ssh = subprocess.Popen(command, stdin=ends[0], stdout=ends[1], stderr=errors, start_new_session=True)
            resident.ssh, self.resident = ssh.pid, resident
            self.open()

    def open(self) -> bool:
        """False if the ssh has ended."""
        try:
            for name, mode in (("answers", os.O_RDONLY), ("requests", os.O_WRONLY))[len(self.streams) :]:
                self.streams.append(os.open(self.folder / name, mode | os.O_NONBLOCK))
        except OSError:
            return False
        os.set_blocking(self.streams[1], True)
        return True

    def close(self) -> None:
        while self.streams:
            os.close(self.streams.pop())
        self.unread.clear()

    def save(self) -> None:
        if self.resident:
            self.resident.last_used = time.monotonic()
            connections.share(self.folder / "resident", json.dumps(vars(self.resident)))

    def write(self, data: bytes) -> None:
        try:
            with open(self.streams[1], "wb", closefd=False) as requests:
                requests.write(data)
        except BrokenPipeError:
            raise Closed from None

    def parts(self, patience: float | None) -> Iterator[bytes]:
        """The end of what is unread, at once and whenever more has arrived."""
        listening = select.poll()
        listening.register(self.streams[0], select.POLLIN)
        while True:
            yield bytes(self.unread[-4096:])
            if not listening.poll(patience and patience * 1000):
                raise TimeoutError
            if not (part := os.read(self.streams[0], 1 << 16)):
                raise Closed
            self.unread += part

    def take_message(self, searched: int = 0) -> wire.Message | None:
        """The first that has arrived whole. What lies before it is dropped."""
        start = self.unread.find(wire.MARK.encode())
        if start < 0 or (end := self.unread.find(b"\n", max(start, searched))) < 0:
            return None
        line, self.unread = bytes(self.unread[start:end]), self.unread[end:]
        return wire.decode(line)

    def receive(self, patience: float | None) -> wire.Message:
        searched = 0
        for _ in self.parts(patience):
            if (message := self.take_message(searched)) is not None:
                return message
            searched = len(self.unread)
        raise Closed

    def complaint(self) -> str:
        return (self.folder / "errors").read_text(errors="replace")

    def hang_up(self) -> None:
        """The resident then ends what it runs."""
        self.close()
        # Once its FIFO has no reader, the id may be another process's.
        if self.resident and self.open():
            with contextlib.suppress(OSError):
                os.killpg(self.resident.ssh, signal.SIGTERM)
        self.close()
        self.resident = None
        (self.folder / "resident").unlink(missing_ok=True)


def dismiss(lines: list[Line]) -> None:
    """Waits until their residents have gone, all at once."""
    deadline = time.monotonic() + SECONDS_TO_LEAVE
    asked = [line for line in lines if line.resident and line.open()]
    for line in asked:
        with contextlib.suppress(Closed):
            line.write(wire.encode({"leave": True}))
    for line in asked:
        with contextlib.suppress(Closed, TimeoutError):
            for _ in line.parts(max(deadline - time.monotonic(), 0)):
                if time.monotonic() > deadline:
                    break
    for line in lines:
        line.hang_up()
