"""Runs a program in a fork, with the streams, signals and session that a new Python would have had."""

from __future__ import annotations

import atexit
import contextlib
import fcntl
import gc
import os
import selectors
import signal
import sys
import tempfile
import termios
import time
from typing import Callable, Mapping, Sequence

from finale_probe.resident import ending

SECONDS_TO_STOP = 1.0
# Any beyond these is closed by the next program.
DESCRIPTORS = 256


class HungUp(Exception):
    """Nobody waits for the result any more."""


def run(work: Callable[[], object], has_terminal: bool, lifelines: Sequence[int] = ()) -> tuple[int, bytes, bytes]:
    """The exit code, the output and the errors. Given lifelines, it is a session that ends when one can be read."""
    ours, theirs = open_terminal() if has_terminal else open_pipes()
    # It is inherited by no other program, so it closes as the fork ends.
    sign_of_life, held = os.pipe()

    def in_fork() -> None:
        begin(theirs, held, is_session=bool(lifelines))
        work()

    if (fork := os.fork()) == 0:
        ending.after(in_fork)
    for stream in {*theirs, held}:
        os.close(stream)
    said = {stream: bytearray() for stream in ours}
    try:
        code = listen(fork, said, sign_of_life, lifelines)
    except BaseException:
        if lifelines:
            end_session(fork)
        raise
    finally:
        for stream in (*ours, sign_of_life):
            os.close(stream)
    return code, bytes(said[ours[0]]), b"" if has_terminal else bytes(said[ours[1]])


def open_terminal() -> tuple[list[int], list[int]]:
    ours, theirs = os.openpty()
    return [ours], [theirs] * 3


def open_pipes() -> tuple[list[int], list[int]]:
    (reads, writes), output, errors = os.pipe(), os.pipe(), os.pipe()
    os.close(writes)
    return [output[0], errors[0]], [reads, output[1], errors[1]]


def listen(fork: int, said: dict[int, bytearray], sign_of_life: int, lifelines: Sequence[int]) -> int:
    """Not until the streams close, since a daemon may keep them."""
    unfinished, code = [*said, sign_of_life], None
    while True:
        patience = 0 if code is not None else 0.1 if sign_of_life in unfinished else 0.001
        ready = readable([*unfinished, *lifelines], patience)
        if not set(ready).isdisjoint(lifelines):
            raise HungUp
        if code is not None and not ready:
            return code
        for stream in ready:
            if part := read(stream):
                said[stream] += part
            else:
                unfinished.remove(stream)
        if code is None and (ended := os.waitpid(fork, os.WNOHANG))[0]:
            code = os.WEXITSTATUS(ended[1]) if os.WIFEXITED(ended[1]) else 128 + os.WTERMSIG(ended[1])


def readable(streams: list[int], seconds: float) -> list[int]:
    # A worker of Ansible may have descriptors past the reach of select(2). On macOS nothing else takes a terminal.
    with (selectors.PollSelector if sys.platform == "linux" else selectors.SelectSelector)() as selector:
        for stream in streams:
            selector.register(stream, selectors.EVENT_READ)
        return [key.fd for key, _ in selector.select(seconds)]


def read(stream: int) -> bytes:
    try:
        return os.read(stream, 1 << 16)
    except OSError:
        # So a terminal ends.
        return b""


def end_session(leader: int) -> None:
    """As when ssh hangs up, but what ignores that ends too."""
    deadline = time.monotonic() + SECONDS_TO_STOP
    with contextlib.suppress(OSError):
        os.kill(leader, signal.SIGKILL)
        os.waitpid(leader, 0)
    with contextlib.suppress(OSError):
        os.killpg(leader, signal.SIGHUP)
        os.killpg(leader, signal.SIGTERM)
        while time.monotonic() < deadline:
            os.killpg(leader, 0)
            time.sleep(0.01)
        os.killpg(leader, signal.SIGKILL)


def begin(streams: list[int], kept: int, is_session: bool) -> None:
    """Lets go of all that is the parent's."""
    gc.freeze()
    gc.enable()
    atexit._clear()
    signal.set_wakeup_fd(-1)
    for number in signal.valid_signals():
        if callable(signal.getsignal(number)):
            signal.signal(number, signal.default_int_handler if number == signal.SIGINT else signal.SIG_DFL)
    if is_session:
        os.setsid()
    if os.isatty(streams[0]):
        fcntl.ioctl(streams[0], termios.TIOCSCTTY, 0)
    for place, stream in enumerate(streams):
        os.dup2(stream, place)
    os.closerange(3, kept)
    os.closerange(kept + 1, DESCRIPTORS)


def execute(program: str | bytes, directory: str, environment: Mapping[str, str], names: dict[str, object]) -> None:
    """As if it were piped to `python`."""
    with contextlib.suppress(OSError):
        os.chdir(directory)
    os.environ.update(environment)
    time.tzset()
    sys.argv, tempfile.tempdir = [""], None
    exec(compile(program, "<stdin>", "exec", dont_inherit=True), {"__name__": "__main__", **names})
