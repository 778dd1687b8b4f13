"""Sees one run through, whether or not a provider is there, and writes all that it sends to the file `frames`."""

import codecs
import contextlib
import json
import os
import re
import select
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

from finale_ansible import supervisor
from finale_ansible.pod import frames

FRAMES = "frames"
# A file of this name in the run's folder ends it. Those of the supervisor's STOPS do so between tasks.
END = "end"
TICK = 0.1
PIECE = 64 * 1024
OOM_COUNTERS = ("/sys/fs/cgroup/memory.events", "/sys/fs/cgroup/memory/memory.oom_control")


def keep(launcher: str, folder: Path, lock: int, order: dict[str, Any]) -> None:
    """The supervisor holds `lock` too, so it is free only once no process of the run is left."""
    request, kills = order["request"], oom_kills()
    request["ansible_home"] = os.path.expanduser("~/.ansible")
    pipe, command = subprocess.PIPE, [sys.executable, launcher, "alone", "/tmp"]
    with (
        subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, pass_fds=[lock]) as run,
        (folder / FRAMES).open("ab", buffering=0) as spool,
    ):
        assert run.stdin and run.stdout and run.stderr
        with contextlib.suppress(OSError):
            run.stdin.write(f"{json.dumps(order['place'])}\n{json.dumps(request)}\n".encode())
        output, deadline, cause = Output(run.stdout, run.stderr, spool), time.monotonic() + order["seconds"], None
        while run.poll() is None:
            if not cause and (cause := cause_to_end(folder, deadline)):
                output.end()
            with contextlib.suppress(OSError, ValueError):
                if cause or (folder / END).exists():
                    run.stdin.close()
                stops = [byte for byte, name in supervisor.STOPS.items() if (folder / name).exists()]
                run.stdin.write(bytes([*stops, int(supervisor.SECONDS_OF_SILENCE)]))
                run.stdin.flush()
            output.copy(TICK)
        while output.copy(0):
            pass
        with contextlib.suppress(OSError):
            run.stdin.close()
        if run.returncode and oom_kills() > kills:
            cause = "its pod ran out of memory; raise the limit in the ProviderConfig's runner.podTemplate"
        if (listing := request["listing"]) and not listing["is_replayed"] and os.path.isfile(listing["path"]):
            with open(listing["path"]) as listed:
                spool.writelines(frames.of(frames.LISTED, text) for text in iter(lambda: listed.read(PIECE), ""))
        spool.write(frames.of_exit(run.returncode, cause))


def cause_to_end(folder: Path, deadline: float) -> str | None:
    if (folder.parent.parent / "ending").exists():
        return "its pod was evicted or deleted"
    return frames.TIMED_OUT if time.monotonic() > deadline else None


def oom_kills() -> int:
    counters = "".join(Path(path).read_text() for path in OOM_COUNTERS if os.access(path, os.R_OK))
    return sum(map(int, re.findall(r"^oom_kill (\d+)", counters, re.MULTILINE)))


class Output:
    def __init__(self, events: IO[bytes], printed: IO[bytes], spool: IO[bytes]) -> None:
        self.events, self.printed = events.fileno(), printed.fileno()
        self.write: Callable[[bytes], object] = spool.write
        self.open = [self.events, self.printed]
        self.unfinished = bytearray()
        self.decoder = codecs.getincrementaldecoder("utf-8")("replace")
        for stream in self.open:
            os.set_blocking(stream, False)

    def end(self) -> None:
        """What Ansible says of its own killing is no result of a task."""
        self.copy(0)
        self.write = lambda _: None

    def copy(self, patience: float) -> bool:
        """Tells whether there was anything. Events go first, since one may name a secret that was then printed."""
        select.select(self.open, [], [], patience if self.open else patience / 10)
        printed, events = self.read(self.printed), b""
        while piece := self.read(self.events):
            events = piece
            whole, line_break, rest = piece.rpartition(b"\n")
            if line_break:
                lines = bytes(self.unfinished + whole).split(b"\n")
                self.write(b"".join(frames.EVENT + line + b"\n" for line in lines))
                self.unfinished.clear()
            self.unfinished += rest
        if printed:
            self.write(frames.of(frames.PRINTED, self.decoder.decode(printed)))
        return bool(printed or events)

    def read(self, stream: int) -> bytes:
        try:
            piece = os.read(stream, PIECE)
        except BlockingIOError:
            return b""
        if not piece and stream in self.open:
            self.open.remove(stream)
        return piece
