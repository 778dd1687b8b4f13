"""Makes sure that a job which is cut short leaves no process.

Ansible's workers start sessions of their own, so a signal to the process group misses them. As a subreaper, the
supervisor stays the ancestor of all that the job starts.
"""

import contextlib
import ctypes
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
# A provider that is frozen cannot renew its Lease, and another takes that 15 s after the last renewal.
SECONDS_OF_SILENCE = 9.0
SOCKETS_VARIABLE = "ANSIBLE_SSH_CONTROL_PATH_DIR"
PERSISTENT_SOCKETS_VARIABLE = "ANSIBLE_PERSISTENT_CONTROL_PATH_DIR"
# The program that holds a connection such as httpapi open, by its new name and its old. Ansible ends only some.
PERSISTENT_CONNECTIONS = ("/ansible_connection_cli_stub.py\0", "/ansible-connection\0")
EVERYTHING = ("",)
# A file of this name among the sockets stands for one in /dev/shm, which is to go with the job.
SHARED_MEMORY = "shm-"
# A link of this name among them leads to a folder that is to go with the job.
LINK_PREFIX = "link-"

prctl = ctypes.CDLL(None).prctl


def fork_and_watch() -> int | None:
    """Returns None at once in a child, which does the job. In the parent, it returns the child's exit code."""
    if os.getsid(0) != os.getpid():
        os.setsid()
    prctl(PR_SET_CHILD_SUBREAPER, 1)
    # An open SSH connection is a credential, so no two runs share a folder of them. A socket's path must be short.
    sockets = tempfile.mkdtemp(prefix="finale-ssh-", dir="/tmp")
    job = os.fork()
    if job == 0:
        signal.signal(signal.SIGRTMIN, lambda *_: stand_in(sockets))
        prctl(PR_SET_PDEATHSIG, signal.SIGRTMIN)
        close(LIFELINE)
        os.environ[SOCKETS_VARIABLE] = os.environ[PERSISTENT_SOCKETS_VARIABLE] = sockets
        return None
    with signals_as_bytes() as signals:
        code = wait_for(job, signals)
        # After a normal exit, a `poll: 0` task may still be at work, and has to be left to it.
        end(naming=(sockets, *PERSISTENT_CONNECTIONS) if code >= 0 else EVERYTHING)
        clear(sockets)
    return code if code >= 0 else 128 - code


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
        Path("/dev/shm", note.name.removeprefix(SHARED_MEMORY)).unlink(missing_ok=True)
    for link in Path(folder).glob(f"{LINK_PREFIX}*"):
        shutil.rmtree(link.readlink(), ignore_errors=True)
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


def wait_for(job: int, signals: int) -> int:
    """The job's exit code, which is negative if a signal ended it or if it has to be ended."""
    heard = time.monotonic()
    while job not in (codes := reap()):
        readable, _, _ = select.select(
            [LIFELINE, signals], [], [], max(heard + SECONDS_OF_SILENCE - time.monotonic(), 0)
        )
        is_cut = LIFELINE in readable and not os.read(LIFELINE, 4096)
        is_signalled = signals in readable and set(os.read(signals, 4096)) - {signal.SIGCHLD}
        if is_cut or is_signalled or not readable:
            return -signal.SIGTERM
        if LIFELINE in readable:
            heard = time.monotonic()
    return codes[job]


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


def end(naming: tuple[str, ...], grace: float = SECONDS_TO_STOP) -> None:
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
