"""One connection of a provider. It sends a command a line: each names a method of `Visit`, with its arguments.

A run has a folder, which is made once: by `start`, or by a `follow` that finds none. So a `start` that arrives after
another provider has been told that the run never began is refused.
"""

import contextlib
import fcntl
import json
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from finale_ansible.pod import files, frames, keeper

SECONDS_BETWEEN_BEATS = 5
# A provider installs content between two runs, and may have gone without a word.
SECONDS_OF_SILENCE = 3600
SECONDS_TO_KEEP_RESULTS = 24 * 3600


class Visit:
    def __init__(self, folder: Path, pods_lock: int) -> None:
        self.folder, self.pods_lock, self.runs = folder, pods_lock, folder / "runs"
        self.writing, self.unpacked_at = threading.Lock(), 0.0

    def serve(self) -> None:
        self.runs.mkdir(exist_ok=True)
        latest, own = self.folder / "visitor", str(os.getpid())
        latest.write_text(own)
        threading.Thread(target=self.beat, daemon=True).start()
        self.note("ready")
        # What an earlier provider has sent may come late.
        while (line := sys.stdin.buffer.readline()).endswith(b"\n") and latest.read_text() == own:
            signal.alarm(SECONDS_OF_SILENCE)
            [(name, arguments)] = json.loads(line).items()
            getattr(self, name)(**arguments)
        os._exit(0)

    def unpack(self, size: int, folder: str, stale: list[str], more: str) -> None:
        """The file `more` names more stale paths. A check that nobody follows may still be at work in them."""
        for run in self.runs.iterdir():
            (run / keeper.END).touch()
            os.close(locked(run))
        with contextlib.suppress(OSError):
            stale += Path(folder, more).read_text(errors="replace").splitlines()
        files.receive(size, [Path(folder, name) for name in stale if name], self.folder)
        self.unpacked_at = time.monotonic()
        self.note("ready")

    def start(self, id: str, is_kept: bool, is_apply: bool, order: dict[str, Any]) -> None:
        run = self.runs / id
        order["seconds"] -= time.monotonic() - self.unpacked_at
        if order["seconds"] <= 0:
            sys.exit("the run has come after its time")
        with self.alone():
            run.mkdir()
            lock = locked(run)
        (run / keeper.FRAMES).touch()
        if is_apply:
            (run / "apply").touch()
        if is_kept:
            os.utime(self.folder / "until", (0, time.time() + order["seconds"] + SECONDS_TO_KEEP_RESULTS))
        command = [sys.executable, str(self.folder / "package/launch.py"), "keep", str(run), str(lock)]
        nowhere, locks = subprocess.DEVNULL, [lock, self.pods_lock]
        process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=nowhere, stderr=nowhere, pass_fds=locks, start_new_session=True
        )
        os.close(lock)
        assert process.stdin
        with process.stdin:
            process.stdin.write(json.dumps(order).encode())
        threading.Thread(target=self.relay, args=[run], daemon=True).start()

    def follow(self, id: str) -> None:
        run = self.runs / id
        with self.alone(), contextlib.suppress(FileExistsError):
            run.mkdir()
            (run / "banned").touch()
        has_begun = not (run / "banned").exists()
        self.note("begun" if has_begun else "unknown")
        if has_begun:
            threading.Thread(target=self.relay, args=[run], daemon=True).start()

    def leave(self) -> None:
        """Nobody will come for any results."""
        os.utime(self.folder / "until")
        at_work = [run for run in self.runs.iterdir() if not is_free(run)]
        self.note("applying" if any((run / "apply").exists() for run in at_work) else "idle")

    def ask(self, id: str, to: str) -> None:
        (self.runs / id / to).touch()

    def relay(self, run: Path) -> None:
        """Sends the frames of a run from the first. That of its exit comes once all its processes have gone."""
        with open(run / keeper.FRAMES, "a+b") as spool:
            spool.seek(0)
            line, is_over = b"", False
            while not (line.startswith(frames.EXIT) and line.endswith(b"\n")):
                if line.endswith(b"\n"):
                    self.send(line)
                    line = b""
                line += (more := spool.readline())
                if not more and is_over:
                    line = frames.of_exit(None, "the process that kept it was killed")
                elif not more:
                    signal.alarm(SECONDS_OF_SILENCE)
                    time.sleep(0.02)
                    is_over = is_free(run)
        os.close(locked(run))
        self.send(line)
        if (self.folder / "ending").exists():
            os._exit(0)

    @contextlib.contextmanager
    def alone(self) -> Iterator[None]:
        lock = locked(self.runs)
        try:
            yield
        finally:
            os.close(lock)

    def beat(self) -> None:
        while True:
            time.sleep(SECONDS_BETWEEN_BEATS)
            self.send(b"\n")

    def note(self, word: str) -> None:
        self.send(frames.of(frames.NOTE, word))

    def send(self, frame: bytes) -> None:
        with self.writing:
            try:
                sys.stdout.buffer.write(frame)
                sys.stdout.buffer.flush()
            except OSError:
                os._exit(1)


def locked(run: Path, mode: int = fcntl.LOCK_EX) -> int:
    lock = os.open(run, os.O_RDONLY)
    try:
        fcntl.flock(lock, mode)
    except OSError:
        os.close(lock)
        raise
    return lock


def is_free(run: Path) -> bool:
    try:
        os.close(locked(run, fcntl.LOCK_EX | fcntl.LOCK_NB))
    except BlockingIOError:
        return False
    return True
