"""Who wrote what. As root, fanotify(7) tells the process of each write, and perf_event_open(2) which are ours."""

from __future__ import annotations

import contextlib
import mmap
import os
import struct
from typing import Iterator

from finale_probe import mounts
from finale_probe.brief import lineage

# What a process of the task is.
TASK, PACKAGE, ACCOUNT, DAEMON = "task", "package", "account", "daemon"
PACKAGE_MANAGERS = {"dpkg", "apt", "apt-get", "aptitude", "rpm", "dnf", "dnf5", "dnf-3", "yum", "zypper"}
ACCOUNT_TOOLS = {"useradd", "usermod", "adduser"}

# Close on exec, do not block, and report the directory and the name.
FANOTIFY_FLAGS = 0x1 | 0x2 | 0x400 | 0x800
MARK_FILESYSTEM = 0x1 | 0x100
MODIFY, MOVED_TO, CREATE, DELETE, OVERFLOW, ON_DIRECTORY = 0x2, 0x80, 0x100, 0x200, 0x4000, 0x40000000
FILESYSTEMS_LIMIT = 32

PERF_EVENT_OPEN = {"x86_64": 298, "aarch64": 241, "riscv64": 241, "ppc64le": 319, "s390x": 331}
# A software event that counts nothing. It is inherited, leaves out the kernel, and reports names and forks.
PERF_ATTRIBUTES = struct.pack("IIQ24xQ80x", 1, 128, 9, 1 << 1 | 1 << 5 | 1 << 6 | 1 << 9 | 1 << 13)
PERF_CLOEXEC, RECORD_COMM, RECORD_FORK = 8, 3, 7
RING_SIZE, HEAD_AT = 256 << 10, 1024


class Writes:
    """All that happened to one path."""

    def __init__(self) -> None:
        self.mask = 0
        # Those of our processes that wrote it.
        self.roles: set[str] = set()
        # Whether another process wrote it too.
        self.is_contested = False

    @property
    def may_be_new(self) -> bool:
        return bool(self.mask & (CREATE | MOVED_TO))

    @property
    def is_surely_new(self) -> bool:
        return not self.mask & DELETE and bool(self.mask & (CREATE | ON_DIRECTORY))


class Trace:
    """An empty one knows nothing."""

    def __init__(self) -> None:
        self.writes: dict[str, Writes] = {}
        # The role of each descendant, leaving aside that it may still run.
        self.family: dict[int, str] = {}
        # The mount points of which no write was missed.
        self.watched: set[str] = set()

    def covers(self, path: str) -> bool:
        return next((above for above in lineage(path) if above in mounts.table()), "/") in self.watched


class Tracer:
    """It raises an OSError where the kernel, or our rights, do not allow it."""

    def __init__(self) -> None:
        if os.geteuid() != 0 or os.uname().sysname != "Linux" or os.uname().machine not in PERF_EVENT_OPEN:
            raise OSError
        import ctypes

        self.libc = ctypes.CDLL(None)
        self.rings: list[mmap.mmap] = []
        # By the id of a filesystem, a descriptor within it.
        self.roots: dict[int, int] = {}
        self.watched: set[str] = set()
        with contextlib.ExitStack() as self.opened:
            self.events = self.hold(self.libc.fanotify_init(FANOTIFY_FLAGS, os.O_RDONLY))
            for cpu in range(os.cpu_count() or 1):
                event = self.libc.syscall(
                    PERF_EVENT_OPEN[os.uname().machine], PERF_ATTRIBUTES, 0, cpu, -1, PERF_CLOEXEC
                )
                try:
                    self.rings.append(self.opened.enter_context(mmap.mmap(event, mmap.PAGESIZE + RING_SIZE)))
                finally:
                    os.close(event)
            mask = ctypes.c_uint64(MODIFY | MOVED_TO | CREATE | DELETE | ON_DIRECTORY)
            for point in mounts.own()[:FILESYSTEMS_LIMIT]:
                if self.libc.fanotify_mark(self.events, MARK_FILESYSTEM, mask, -1, os.fsencode(point)) == 0:
                    self.watched.add(point)
            self.opened = self.opened.pop_all()

    def hold(self, descriptor: int) -> int:
        if descriptor < 0:
            raise OSError
        self.opened.callback(os.close, descriptor)
        return descriptor

    def finish(self, running: set[int]) -> Trace:
        with self.opened:
            trace, (parents, programs, is_whole) = Trace(), self.family()
            trace.watched = self.watched if is_whole else set()
            roles = {}
            for pid in (os.getpid(), *parents):
                line = [pid]
                while line[-1] in parents and parents[line[-1]] not in line:
                    line.append(parents[line[-1]])
                names = {name for member in line for name in programs.get(member, ())}
                trace.family[pid] = PACKAGE if names & PACKAGE_MANAGERS else ACCOUNT if names & ACCOUNT_TOOLS else TASK
                roles[pid] = DAEMON if running.intersection(line) - {os.getpid()} else trace.family[pid]
            for path, pid, mask in self.read():
                if mask & OVERFLOW:
                    trace.watched = set()
                elif pid in roles or is_whole:
                    writes = trace.writes.setdefault(path, Writes())
                    writes.mask |= mask
                    writes.roles.update([roles[pid]] if pid in roles else ())
                    writes.is_contested |= pid not in roles
            return trace

    def family(self) -> tuple[dict[int, int], dict[int, set[str]], bool]:
        """The parent of each descendant, the programs that it ran, and whether that is all of them."""
        parents: dict[int, int] = {}
        programs: dict[int, set[str]] = {}
        is_whole = True
        for ring in self.rings:
            at, end = mmap.PAGESIZE, mmap.PAGESIZE + struct.unpack_from("Q", ring, HEAD_AT)[0]
            # Nothing is read while the task runs, so a ring that is full takes no more.
            is_whole &= end < len(ring) - 64
            while at < min(end, len(ring) - 64):
                kind, _, size, pid, parent = struct.unpack_from("IHHII", ring, at)
                if kind == RECORD_FORK and parent != pid:
                    parents[pid] = parent
                elif kind == RECORD_COMM:
                    programs.setdefault(pid, set()).add(os.fsdecode(ring[at + 16 : at + size].partition(b"\0")[0]))
                at += size or 8
        return parents, programs, is_whole

    def read(self) -> Iterator[tuple[str, int, int]]:
        """The path, process and mask of each event so far."""
        # Opened only now, since a descriptor would keep the task from unmounting.
        for point in sorted(self.watched, key=len, reverse=True):
            with contextlib.suppress(OSError):
                self.roots[os.statvfs(point).f_fsid & 0xFFFFFFFF] = self.hold(os.open(point, os.O_RDONLY))
        batches: list[bytes] = []
        # The queue is bounded, but a busy host goes on filling it.
        with contextlib.suppress(BlockingIOError):
            while len(batches) < 4:
                batches.append(os.read(self.events, 1 << 20))
        events, at = b"".join(batches), 0
        directories: dict[bytes, str | None] = {}
        while at < len(events):
            size, _, _, start, mask, _, pid = struct.unpack_from("IBBHQii", events, at)
            info, at = events[at + start + 4 : at + size], at + size
            if mask & OVERFLOW:
                yield "", pid, mask
                continue
            # The filesystem's id, a file handle that begins with its length, and the name.
            cut = 16 + struct.unpack_from("I", info, 8)[0]
            if info[:cut] not in directories:
                directories[info[:cut]] = self.path_of(struct.unpack_from("I", info)[0], info[8:cut])
            if (directory := directories[info[:cut]]) is not None:
                yield os.path.normpath(os.path.join(directory, os.fsdecode(info[cut:].partition(b"\0")[0]))), pid, mask

    def path_of(self, filesystem: int, handle: bytes) -> str | None:
        if (descriptor := self.libc.open_by_handle_at(self.roots.get(filesystem, -1), handle, os.O_PATH)) < 0:
            return None
        try:
            path = os.readlink(f"/proc/self/fd/{descriptor}")
            # It may have been removed, or lie outside our root.
            return path if os.path.samestat(os.fstat(descriptor), os.stat(path)) else None
        except OSError:
            return None
        finally:
            os.close(descriptor)
