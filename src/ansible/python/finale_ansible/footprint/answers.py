"""Takes the probe's answer out of a module's output. A host is not trusted, so only what has the right form passes."""

import base64
import json
import re
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from finale_probe import answer
from finale_probe.things import ALTERED, BY_PRODUCT, GONE, LINES_LIMIT, REQUESTED, SUSPECTED, Thing

# Of an answer, unpacked.
SIZE_LIMIT = 12 * 1024 * 1024
FIELD = re.compile(rf'"{answer.KEY}": ?"([^"]*)", ?')
NAME = re.compile("[^\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]{0,16384}")
DIGEST = re.compile("[0-9a-f]{16}")
# Not `call`: the look would run its module.
KINDS = ("file", "directory", "line", "package", "user", "group", "unit", "process")
SIGHTS = ("gone", "there", "remnant", "orphan")
MALFORMED = (AttributeError, LookupError, RecursionError, TypeError, ValueError, zlib.error)


@dataclass(frozen=True)
class Answer:
    things: list[Thing]
    # Whether the probe has missed nothing that it is able to see.
    is_whole: bool
    # Whether the module started a process or opened a connection.
    has_reached_out: bool
    # For each path of the arguments: the real one, and where that leads if it is a link.
    paths: dict[str, list[str]]


def take(ran: dict[str, Any], marker: str) -> str | None:
    """From what `_low_level_execute_command` has returned, which is then as it would have been without the probe."""
    output = ran.get("stdout", "")
    found = (re.search(f"{marker}(.*?){marker}", output) if marker else None) or FIELD.search(output)
    if found:
        ran["stdout"] = output[: found.start()] + output[found.end() :]
        ran["stdout_lines"] = ran["stdout"].splitlines()
    return found[1] if found else None


def unpack(packed: str) -> Any:
    return json.loads(zlib.decompressobj().decompress(base64.b64decode(packed), SIZE_LIMIT).decode("ascii"))


def of_a_task(packed: str) -> Answer | None:
    try:
        said = unpack(packed)
        paths = {str(given): [text(NAME, path) for path in real[:2]] for given, real in said["paths"].items()}
        return Answer(
            list(map(thing, said["things"])), said["is_whole"] is True, said["has_reached_out"] is not False, paths
        )
    except MALFORMED:
        return None


def of_a_look(packed: str, count: int) -> list[Any] | None:
    try:
        sights = [it if it in SIGHTS else {"unseen": text(NAME, it["unseen"])[:200]} for it in unpack(packed)]
    except MALFORMED:
        return None
    return sights if len(sights) == count else None


def thing(said: Mapping[str, Any]) -> Thing:
    if said["kind"] not in KINDS or said["standing"] not in (REQUESTED, BY_PRODUCT, SUSPECTED, ALTERED, GONE):
        raise ValueError
    found: Thing = {key: text(NAME, said[key]) for key in ("kind", "name", "standing", "part", "sign")}
    if "lines" in said:
        if max(len(said["lines"]), len(said["removed_lines"])) > LINES_LIMIT:
            raise ValueError
        found["lines"] = {text(DIGEST, line): abs(count) & 0xFFFFFF for line, count in said["lines"].items()}
        found["removed_lines"] = [text(DIGEST, line) for line in said["removed_lines"]]
    return found


def text(form: re.Pattern[str], said: str) -> str:
    if not form.fullmatch(said):
        raise ValueError
    return said
