"""The residents of one host. There are few, since each takes one of the ten sessions that sshd allows a connection."""

import contextlib
import fcntl
import itertools
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from finale_ansible import connections, traits
from finale_ansible.residents.lines import Line, Tenant

ROOMS = 4
# What tells apart two hosts of one name.
OPTIONS = ("port", "ssh_executable", "ssh_args", "ssh_common_args", "ssh_extra_args")


class House:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    @staticmethod
    def of(connection: Any) -> "House":
        return House(street(connection) / traits.digest(*map(connection.get_option, OPTIONS)))

    @contextlib.contextmanager
    def line_for(self, key: str) -> Iterator[Line | None]:
        """That of the resident with this key, or else a free one. None if all are in use."""
        self.folder.mkdir(parents=True, exist_ok=True)
        with contextlib.ExitStack() as held:
            with self.idle_lines(ROOMS) as idle:
                line = min(idle, key=lambda it: preference(it.tenant, key), default=None)
                if line:
                    held.enter_context(idle[line].pop_all())
            if line and line.tenant and line.tenant.key != key:
                line.dismiss()
            yield line

    def dismiss(self, is_in_the_way: Callable[[Tenant], bool]) -> None:
        if any(line.tenant and is_in_the_way(line.tenant) for line in map(Line, self.rooms())):
            with self.idle_lines(0) as idle:
                for line in idle:
                    if line.tenant and is_in_the_way(line.tenant):
                        line.dismiss()

    @contextlib.contextmanager
    def idle_lines(self, most: int) -> Iterator[dict[Line, contextlib.ExitStack]]:
        """Each with its lock. Unless there are `most` already, one more is made."""
        with contextlib.ExitStack() as held:
            fcntl.flock(held.enter_context((self.folder / "lock").open("w")), fcntl.LOCK_EX)
            rooms = self.rooms()
            idle = {}
            for room in [*rooms, *[self.folder / str(len(rooms))] * (len(rooms) < most)]:
                room.mkdir(exist_ok=True)
                its_own = held.enter_context(contextlib.ExitStack())
                with contextlib.suppress(BlockingIOError):
                    fcntl.flock(its_own.enter_context((room / "lock").open("w")), fcntl.LOCK_EX | fcntl.LOCK_NB)
                    idle[line := Line(room)] = its_own
                    its_own.callback(line.close)
            yield idle

    def rooms(self) -> list[Path]:
        return list(itertools.takewhile(Path.exists, (self.folder / str(number) for number in range(ROOMS))))

    def has_refused(self, key: str) -> bool:
        return (self.folder / f"refused-{key}").exists()

    def note_refusal(self, key: str) -> None:
        (self.folder / f"refused-{key}").touch()


def preference(tenant: Tenant | None, key: str) -> tuple[int, float]:
    return (1, 0) if tenant is None else (0 if tenant.key == key else 2, tenant.last_used)


def street(connection: Any) -> Path:
    return connections.folder() / f"residents-{traits.digest(connection.get_option('host'))}"


def reset(connection: Any) -> None:
    """By the host's name alone, since `reset_connection` does not render all options."""
    for folder in street(connection).glob("*"):
        House(folder).dismiss(lambda _: True)
        for refusal in folder.glob("refused-*"):
            refusal.unlink(missing_ok=True)
