"""A thing as the provider is told of it: the twin of `thing.rs`. Pure functions."""

from __future__ import annotations

import hashlib
import json
import os
import re
from typing import Any, Dict

Thing = Dict[str, Any]

# Its standing. Only what was requested holds a deletion.
REQUESTED, BY_PRODUCT, SUSPECTED, ALTERED = "requested", "by_product", "suspected", "altered"
# In place of a standing: the task took it away.
GONE = "gone"

# Of one change to a file. So many are enough to know it by.
LINES_LIMIT = 1000

UNSAFE = re.compile("[\\\\\x00-\x1f\x7f-\x9f\u2028\u2029\udc80-\udcff]")
ESCAPE = re.compile(rb"\\(\\|x[0-9a-f]{2})")
COMMENT_OR_HEADER = re.compile(rb"[#;]|//|\[[^\]]*\]$")


def thing(kind: str, name: str, standing: str, part: str = "", **sign: object) -> Thing:
    """`part` tells apart things of one name, and `sign` is what a look will know it by."""
    text = json.dumps(sign, separators=(",", ":")) if sign else ""
    return {"kind": kind, "name": written(name), "standing": standing, "part": written(part), "sign": text}


def written(name: str) -> str:
    """A name as one line of UTF-8, whatever bytes it has."""

    def escape(found: re.Match[str]) -> str:
        raw = found[0].encode(errors="surrogateescape")
        return "\\\\" if raw == b"\\" else "".join(f"\\x{byte:02x}" for byte in raw)

    return UNSAFE.sub(escape, os.fsencode(name).decode(errors="surrogateescape"))


def real(name: str) -> str:
    raw = ESCAPE.sub(lambda found: b"\\" if found[1] == b"\\" else bytes([int(found[1][1:], 16)]), name.encode())
    return os.fsdecode(raw)


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def lines_of(content: bytes) -> list[bytes]:
    """Without spaces, which modules change in others' lines too. Content that is no text counts as one line."""
    if b"\0" in content:
        return [content]
    return [line for line in content.translate(None, b" \t").splitlines() if line]


def is_meaningful(line: bytes) -> bool:
    return not COMMENT_OR_HEADER.match(line)
