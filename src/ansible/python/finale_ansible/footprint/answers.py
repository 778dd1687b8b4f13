"""Takes the probe's answer out of a module's output. A host is not trusted, so only what has the right form passes."""

import base64
import json
import re
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from finale_probe import answer, things
from finale_probe.things import ALTERED, BY_PRODUCT, GONE, LINES_LIMIT, REQUESTED, SUSPECTED, Thing

# Of an answer, unpacked.
SIZE_LIMIT = 12 * 1024 * 1024
FIELD = re.compile(rf'"{answer.KEY}": ?"([^"]*)", ?')
NAME = re.compile("[^\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]{0,16384}")
DIGEST = re.compile("[0-9a-f]{16}")
# Not `call`: the look would run its module.
KINDS = ("file", "directory", "line", "package", "user", "group", "unit", "process")
SIGHTS = ("gone", "there", "changed", "remnant", "orphan", "undone")
# These come with a cause.
EXPLAINED = ("unseen", "unpurged", "spared", "refused")
SEAL = re.compile("[0-9a-z]{0,16}")
COPY = re.compile("[ -~]*")
MALFORMED = (AttributeError, LookupError, RecursionError, TypeError, ValueError, zlib.error)


@dataclass(frozen=True)
class Answer:
    things: list[Thing]
    rewrites: list[dict[str, Any]]
    # Tells the machine from its clones.
    instance: str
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
        found, rewrites = list(map(thing, said["things"])), list(map(rewrite, said["rewrites"]))
        return Answer(
            found,
            rewrites,
            text(DIGEST, said["instance"]),
            said["is_whole"] is True,
            said["has_reached_out"] is not False,
            paths,
        )
    except MALFORMED:
        return None


@dataclass(frozen=True)
class Seen:
    """What a look or an undo says."""

    sights: list[Any]
    rewrites: list[dict[str, Any]]
    # Whether a daemon could not be stopped.
    is_halted: bool


def of_a_look(packed: str, count: int) -> Seen | None:
    try:
        said = unpack(packed)
        rewrites = list(map(rewrite, said.get("rewrites", ())))
        seen = Seen(list(map(sight, said["sights"])), rewrites, said.get("is_halted") is True)
    except MALFORMED:
        return None
    return seen if len(seen.sights) == count else None


def of_foresight(packed: str) -> list[str]:
    try:
        return [text(NAME, it) for it in unpack(packed)]
    except MALFORMED:
        return []


def sight(said: Any) -> Any:
    if said in SIGHTS:
        return said
    [(kind, cause)] = said.items()
    return {EXPLAINED[EXPLAINED.index(kind)]: text(NAME, things.written(cause[:1000]))}


def rewrite(said: Mapping[str, Any]) -> dict[str, Any]:
    was, now = (it and {key: text(SEAL, it[key]) for key in ("seal", "stamp")} for it in (said["was"], said["now"]))
    return {
        "name": text(NAME, said["name"]),
        "was": was or None,
        "now": {**now},
        "is_of_a_tree": "is_of_a_tree" in said,
    }


def reversal(said: Mapping[str, Any]) -> dict[str, Any]:
    def hunk(it: Mapping[str, Any]) -> dict[str, Any]:
        return {
            "added": [text(DIGEST, line) for line in it["added"]],
            "removed": [[text(DIGEST, line), text(COPY, content)] for line, content in it["removed"]],
            "after": text(SEAL, it["after"]),
            "was_unterminated": it["was_unterminated"] is True,
        }

    return {
        "seals": [text(SEAL, seal) for seal in said.get("seals", ())],
        "earlier": text(COPY, said.get("earlier", "")),
        "was": text(SEAL, said.get("was", "")),
        "was_at": said.get("was_at", 0) & (1 << 63) - 1,
        "hunks": list(map(hunk, said.get("hunks", ()))),
        "stamps": {text(DIGEST, path): text(SEAL, stamp) for path, stamp in said.get("stamps", {}).items()},
    }


def thing(said: Mapping[str, Any]) -> Thing:
    if said["kind"] not in KINDS or said["standing"] not in (REQUESTED, BY_PRODUCT, SUSPECTED, ALTERED, GONE):
        raise ValueError
    found: Thing = {key: text(NAME, said[key]) for key in ("kind", "name", "standing", "part", "sign")}
    if said.get("reversal") is not None:
        found["reversal"] = reversal(said["reversal"])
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
