"""A thing to undo, and what became of it."""

from __future__ import annotations

import contextlib
import json
from typing import Any, Iterator

from finale_probe import look, things

UNDONE = "undone"


class DeclinedError(Exception):
    """It stays, and holds the deletion."""

    outcome = "refused"


class SparedError(DeclinedError):
    """It stays for the sake of data, or of what needs it, and holds nothing."""

    outcome = "spared"


class Item:
    def __init__(self, thing: things.Thing) -> None:
        self.thing = thing
        self.kind: str = thing["kind"]
        self.name, self.part = things.real(thing["name"]), things.real(thing["part"])
        self.is_requested = thing["standing"] == things.REQUESTED
        # An apply took it away, so to undo it is to put it back.
        self.is_taken = thing["standing"] == things.GONE
        # Things with the same number were made by one task, and a higher number came later.
        self.maker: int = thing["maker"]
        self.sign: dict[str, Any] = json.loads(thing["sign"] or "{}")
        self.reversal: dict[str, Any] = thing["reversal"] or {}
        self.outcome: str | dict[str, str] | None = None
        # Of a package: why it was only removed.
        self.unpurged = ""

    @property
    def stays(self) -> bool:
        return isinstance(self.outcome, dict)


def is_there(item: Item) -> bool:
    return look.sight(item.thing) != look.GONE


@contextlib.contextmanager
def trying(*items: Item) -> Iterator[None]:
    """Gives those of the items that have no outcome yet that of the block."""
    outcome: str | dict[str, str] = UNDONE
    try:
        yield
    except DeclinedError as declined:
        outcome = {declined.outcome: str(declined)}
    except Exception as error:
        # Without the name, which may be a secret.
        outcome = {"unseen": getattr(error, "strerror", None) or type(error).__name__}
    for item in items:
        item.outcome = item.outcome or outcome


def spare(item: Item, why: str) -> None:
    item.outcome = {SparedError.outcome: why}
