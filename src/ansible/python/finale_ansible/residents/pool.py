"""The residents of one host. There are few, since each takes one of the ten sessions that sshd allows a connection."""

import contextlib
import fcntl
import itertools
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from finale_ansible import connections, traits
from finale_ansible.residents.lines import Line, Resident, dismiss

SLOTS = 4
# Each takes two descriptors.
AT_ONCE = 200
# What tells apart two hosts of one name.
OF_A_HOST = ("port", "ssh_executable", "ssh_args", "ssh_common_args", "ssh_extra_args")


class Pool:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    @staticmethod
    def of(connection: Any) -> "Pool":
        return Pool(pools_of_name(connection) / traits.digest(*map(connection.get_option, OF_A_HOST)))

    @contextlib.contextmanager
    def line_for(self, key: str) -> Iterator[Line | None]:
        """That of the resident with this key, or else a free one. None if all are in use."""
        self.folder.mkdir(parents=True, exist_ok=True)
        with contextlib.ExitStack() as held:
            with self.idle_lines(with_a_new_one=True) as idle:
                line = min(idle, key=lambda it: preference(it.resident, key), default=None)
                if line:
                    held.enter_context(idle[line].pop_all())
            if line and line.resident and line.resident.key != key:
                dismiss([line])
            yield line

    def dismiss(self, is_in_the_way: Callable[[Resident], bool]) -> None:
        if any(line.resident and is_in_the_way(line.resident) for line in map(Line, self.slots())):
            with self.idle_lines(with_a_new_one=False) as idle:
                dismiss([line for line in idle if line.resident and is_in_the_way(line.resident)])

    @contextlib.contextmanager
    def idle_lines(self, with_a_new_one: bool) -> Iterator[dict[Line, contextlib.ExitStack]]:
        """Each with its lock."""
        with contextlib.ExitStack() as held:
            fcntl.flock(held.enter_context((self.folder / "lock").open("w")), fcntl.LOCK_EX)
            slots = self.slots()
            idle = {}
            for slot in [*slots, *[self.folder / str(len(slots))] * (with_a_new_one and len(slots) < SLOTS)]:
                slot.mkdir(exist_ok=True)
                its_own = held.enter_context(contextlib.ExitStack())
                with contextlib.suppress(BlockingIOError):
                    fcntl.flock(its_own.enter_context((slot / "lock").open("w")), fcntl.LOCK_EX | fcntl.LOCK_NB)
                    idle[line := Line(slot)] = its_own
                    its_own.callback(line.close)
            yield idle

    def slots(self) -> list[Path]:
        return list(itertools.takewhile(Path.exists, (self.folder / str(number) for number in range(SLOTS))))

    @contextlib.contextmanager
    def in_use(self, connection: Any) -> Iterator[None]:
        """A resident keeps ssh's shared connection open. Where ControlPersist would have closed that, so does this."""
        used, guard = self.folder / "used", getattr(connection, "finale_guard", None)
        seconds = guard.link.settings.get("controlpersist", "") if guard else ""
        if seconds.isdigit() and used.exists() and time.time() - used.stat().st_mtime > int(seconds):
            connection.reset()
        try:
            yield
        finally:
            if self.folder.exists():
                used.touch()

    def has_refused(self, key: str) -> bool:
        return (self.folder / f"refused-{key}").exists()

    def note_refusal(self, key: str) -> None:
        (self.folder / f"refused-{key}").touch()


def preference(resident: Resident | None, key: str) -> tuple[int, float]:
    return (1, 0) if resident is None else (0 if resident.key == key else 2, resident.last_used)


def pools_of_name(connection: Any) -> Path:
    return connections.folder() / f"residents-{traits.digest(connection.get_option('host'))}"


def reset(connection: Any) -> None:
    """By the host's name alone, since `reset_connection` does not render all options."""
    for folder in pools_of_name(connection).glob("*"):
        Pool(folder).dismiss(lambda _: True)
        for refusal in folder.glob("refused-*"):
            refusal.unlink(missing_ok=True)


def dismiss_all() -> None:
    """Once the workers are done. A host may hear late that an ssh has ended, or behind a proxy never."""
    lines = [Line(slot) for slot in connections.folder().glob("residents-*/*/[0-9]")]
    for at in range(0, len(lines), AT_ONCE):
        dismiss(lines[at : at + AT_ONCE])
