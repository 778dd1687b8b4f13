"""Takes our lines out of a text, and puts back those that they replaced. Pure functions."""

from __future__ import annotations

import binascii
from typing import Any

from finale_probe import reversals


def revert(path: str, content: bytes, hunks: list[dict[str, Any]]) -> bytes | None:
    """None unless each hunk has its place."""
    header, lines = reversals.split(path, content)
    digests, is_terminated = list(map(reversals.digest, lines)), content[-1:] in (b"", b"\n")
    for hunk in reversed(hunks):
        removed = [digest for digest, _ in hunk["removed"]]
        if (at := place(digests, hunk["added"], hunk["after"])) is None:
            return None
        if not hunk["added"] and digests[at : at + len(removed)] == removed:
            continue
        end = at + len(hunk["added"])
        is_terminated &= not (hunk["was_unterminated"] and end == len(lines))
        lines[at:end], digests[at:end] = [binascii.a2b_base64(text) for _, text in hunk["removed"]], removed
    return header + b"\n".join(lines) + (b"\n" if lines and is_terminated else b"")


def place(digests: list[str], added: list[str], after: str) -> int | None:
    """Where the lines are. If the text has them more than once, the line before them tells."""
    starts = [at for at in range(len(digests) + 1) if not added or digests[at : at + 1] == added[:1]]
    found = [at for at in starts if digests[at : at + len(added)] == added]
    if len(found) == 1 and added:
        return found[0]
    following = [at for at in found if (digests[at - 1] if at else "") == after]
    # Among copies that follow each other, it does not matter which goes.
    is_repeated = bool(added) and added[-1] == after
    return following[-1] if len(following) == 1 or (following and is_repeated) else None
