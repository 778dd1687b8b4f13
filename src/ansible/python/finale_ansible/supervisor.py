"""Makes sure that a job which is cut short leaves no process, and that none works without the provider's Lease.

Ansible's workers start sessions of their own, so a signal to the process group misses them. As a subreaper, the
supervisor stays the ancestor of all that the job starts.

Its standard input is a heartbeat. Each byte says for how many more seconds the job may work, and past that the job is
suspended. The two highest ask it to stop between tasks instead. When the heartbeat ends or falls silent, so does the
job. The supervisor is never confined, so it follows nothing that the job has written.
"""

import contextlib
import ctypes
import json
import os
import select
import shutil
import signal
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

PR_SET_PDEATHSIG = 1
PR_SET_CHILD_SUBREAPER = 36
SECONDS_TO_STOP = 1.5
SECONDS_TO_DIE = 2.0
LIFELINE = 0
SECONDS_OF_SILENCE = 9.0
SECONDS_TO_FIRST_BYTE = 2.0
SOCKETS_VARIABLE = "ANSIBLE_SSH_CONTROL_PATH_DIR"
PERSISTENT_SOCKETS_VARIABLE = "ANSIBLE_PERSISTENT_CONTROL_PATH_DIR"
# The program that holds a connection such as httpapi open, by its new name and its old. Ansible ends only some.
PERSISTENT_CONNECTIONS = ("/ansible_connection_cli_stub.py\0", "/ansible-connection\0")
EVERYTHING = ("",)
# Helpers of Ansible and of Python that go by themselves, a little after their work.
LINGERING = ("async_wrapper", "multiprocessing")
# A file of this name among the sockets stands for one in /dev/shm, which is to go with the job.
SHARED_MEMORY = "shm-"
# A folder of such a name among them asks the job to start no further task: at once, or once no handler is due.
STOP, STOP_WHEN_SAFE = "stop", "stop-when-safe"
STOPS = {255: STOP, 254: STOP_WHEN_SAFE}

prctl = ctypes.CDLL(None).prctl


def fork(runs: str) -> tuple[int, str]:
    """Returns the child that does the job, or 0 in that child, and the run's own folder: in `runs`, or matching it."""
    if os.getsid(0) != os.getpid():
        os.setsid()
    prctl(PR_SET_CHILD_SUBREAPER, 1)
    # An open SSH connection is a credential, so no two runs share a folder of them.
    parent, prefix = os.path.split(runs[:-1]) if runs.endswith("*") else (runs, "finale-")
    os.makedirs(parent, mode=0o700, exist_ok=True)
    sockets = tempfile.mkdtemp(prefix=prefix, dir=parent)
    if (job := os.fork()) == 0:
        end_with_supervisor(sockets)
        close(LIFELINE)
    return job, sockets


def end_with_supervisor(sockets: str) -> None:
    signal.signal(signal.SIGRTMIN, lambda *_: stand_in(sockets))
    prctl(PR_SET_PDEATHSIG, signal.SIGRTMIN)


def watch(job: int, sockets: str, ends_all: bool) -> int:
    """Returns the job's exit code."""
    with signals_as_bytes() as signals:
        code, is_suspended = wait_for(job, sockets, signals)
        # After a normal exit, a `poll: 0` task may still be at work, and has to be left to it.
        naming = (sockets, *PERSISTENT_CONNECTIONS) if code >= 0 and not is_suspended else EVERYTHING
        end(naming, grace=0 if is_suspended else SECONDS_TO_STOP)
        # But no later run that is confined, or in another pod, could see that it is alive, or end it.
        if ends_all and code >= 0 and has_children():
            tell_of_leftovers()
            end(EVERYTHING, SECONDS_TO_STOP)
        clear(sockets)
    return code if code >= 0 else 128 - code


def tell_of_leftovers() -> None:
    # A zombie has no command line.
    left = {read(pid, "comm").strip() for pid in descendants() if read(pid, "cmdline") and not is_named(pid, LINGERING)}
    if names := sorted(left - {""}):
        with contextlib.suppress(OSError):
            os.write(1, json.dumps({"event": "ended_processes", "names": names[:20]}).encode() + b"\n")


def stand_in(sockets: str) -> None:
    """Ends a job from within once its supervisor was killed. There is no grace, as the provider takes it for ended."""
    prctl(PR_SET_CHILD_SUBREAPER, 1)
    end(naming=EVERYTHING, grace=0)
    clear(sockets)
    os._exit(1)


def clear(folder: str) -> None:
    """Removes the run's own folder, and what is noted in it."""
    with contextlib.suppress(OSError):
        return os.rmdir(folder)
    for note in Path(folder).glob(f"{SHARED_MEMORY}*"):
        with contextlib.suppress(OSError):
            Path("/dev/shm", note.name.removeprefix(SHARED_MEMORY)).unlink()
    shutil.rmtree(folder, ignore_errors=True)


def take_streams(streams: list[int]) -> None:
    """Makes these the standard input, output and error."""
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)


def close(stream: int) -> None:
    """Lets go of a standard stream, and keeps its number taken."""
    nothing = os.open(os.devnull, os.O_RDWR)
    os.dup2(nothing, stream)
    os.close(nothing)


@contextlib.contextmanager
def signals_as_bytes() -> Iterator[int]:
    signals, wakeup = os.pipe2(os.O_NONBLOCK)
    signal.set_wakeup_fd(wakeup, warn_on_full_buffer=False)
    numbers = (signal.SIGCHLD, signal.SIGTERM, signal.SIGINT, signal.SIGHUP)
    handlers = {number: signal.signal(number, lambda *_: None) for number in numbers}
    yield signals
    for number, handler in handlers.items():
        signal.signal(number, handler)
    signal.set_wakeup_fd(-1)
    os.close(signals)
    os.close(wakeup)


def wait_for(job: int, sockets: str, signals: int) -> tuple[int, bool]:
    """The job's exit code, negative if a signal ended it or it has to be ended; and whether it is suspended."""
    heard, allowed, is_suspended = time.monotonic(), SECONDS_TO_FIRST_BYTE, False
    while job not in (codes := reap()):
        due = heard + (SECONDS_OF_SILENCE if is_suspended else min(allowed, SECONDS_OF_SILENCE))
        readable, _, _ = select.select([LIFELINE, signals], [], [], max(due - time.monotonic(), 0))
        if LIFELINE in readable:
            if not (news := os.read(LIFELINE, 4096)):
                break
            for byte in STOPS.keys() & news:
                with contextlib.suppress(OSError):
                    os.mkdir(os.path.join(sockets, STOPS[byte]))
            heard, allowed = time.monotonic(), news[-1]
        is_signalled = signals in readable and set(os.read(signals, 4096)) - {signal.SIGCHLD}
        if is_signalled or (silence := time.monotonic() - heard) >= SECONDS_OF_SILENCE:
            break
        if is_suspended != (silence >= allowed):
            is_suspended = not is_suspended
            signal_all(signal.SIGSTOP if is_suspended else signal.SIGCONT)
    return codes.get(job, -signal.SIGTERM), is_suspended


def signal_all(number: int) -> None:
    """Until it is stopped, a process may start another."""
    signalled: set[int] = set()
    while new := [pid for pid in descendants() if pid not in signalled]:
        for pid in new:
            with contextlib.suppress(OSError):
                os.kill(pid, number)
        signalled.update(new)
        if number != signal.SIGSTOP:
            return


def reap() -> dict[int, int]:
    codes = {}
    with contextlib.suppress(ChildProcessError):
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            codes[ended[0]] = os.waitstatus_to_exitcode(ended[1])
    return codes


def has_children() -> bool:
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return False
    return True


def end(naming: tuple[str, ...], grace: float) -> None:
    """Ends the descendants whose command line holds any of `naming`. One that `become` gave away may survive."""
    for number, seconds in ((signal.SIGTERM, grace), (signal.SIGKILL, SECONDS_TO_DIE)):
        deadline = time.monotonic() + seconds
        signalled: set[int] = set()
        while has_children() and time.monotonic() < deadline:
            alive = {pid for pid in descendants() if pid in signalled or is_named(pid, naming)}
            if not alive:
                return
            for pid in alive - signalled:
                with contextlib.suppress(OSError):
                    os.kill(pid, number)
            signalled |= alive
            time.sleep(0.01)
            reap()


def is_named(pid: int, naming: tuple[str, ...]) -> bool:
    line = read(pid, "cmdline")
    return any(name in line for name in naming)


def descendants() -> list[int]:
    children: dict[int, list[int]] = {}
    for pid in (int(name) for name in os.listdir("/proc") if name.isdigit()):
        # The name in parentheses may hold anything; the state and the parent follow it.
        if fields := read(pid, "stat").rpartition(")")[2].split():
            children.setdefault(int(fields[1]), []).append(pid)
    found = [os.getpid()]
    for pid in found:
        found.extend(children.pop(pid, []))
    return found[1:]


def read(pid: int, name: str) -> str:
    try:
        return Path(f"/proc/{pid}/{name}").read_text(errors="replace")
    except OSError:
        return ""
