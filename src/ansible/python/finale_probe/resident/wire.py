"""A message is one line of ASCII, since a terminal may lie on the way. Its mark tells it from what a login prints."""

from __future__ import annotations

import json
from typing import Any, Dict

Message = Dict[str, Any]

MARK = "finale-resident:"
# What stands for the payload's zip in a program that is sent.
ARCHIVE = "_finale_archive"


def encode(message: Message) -> bytes:
    return f"\n{MARK}{json.dumps(message)}\n".encode()


def decode(line: bytes) -> Message | None:
    """None for a line that is no message."""
    if not line.startswith(MARK.encode()):
        return None
    message: Message = json.loads(line[len(MARK) :])
    return message
