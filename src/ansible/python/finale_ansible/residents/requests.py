"""What a resident is sent for a module. Pure functions, without Ansible."""

import base64
import hashlib
import io
import os
import re
import struct
import zipfile
from collections.abc import Container, Iterator, Mapping
from typing import Any, NamedTuple

from finale_ansible import litter
from finale_ansible.footprint import payload
from finale_probe.resident import wire

# At the start of a line, where no argument can be.
ARCHIVE = re.compile(rb"\n(?:zip_data=|    ZIPDATA = )'")


class Program(NamedTuple):
    """Ansible's wrapper around a module, taken apart."""

    text: str
    archive: bytes
    digest: str


def program(wrapper: bytes, folder: str) -> Program | None:
    """None for a module that is not in Python, or not built on `module_utils`."""
    if not (found := ARCHIVE.search(wrapper)):
        return None
    archive, _, tail = wrapper[found.end() :].partition(b"'")
    text = payload.without_sources((wrapper[: found.end() - 1] + wire.ARCHIVE.encode() + tail).decode())
    return Program(litter.unpacking_in(repr(folder), text), archive, digest(archive))


def pieces(archive: bytes) -> Iterator[tuple[str, bytes]]:
    """A zip, cut around the content of each file. Most of those are in every payload, and have a name to go by."""
    whole, at = base64.b64decode(archive), 0
    with zipfile.ZipFile(io.BytesIO(whole)) as opened:
        for entry in opened.infolist():
            start = entry.header_offset + 30 + sum(struct.unpack_from("<HH", whole, entry.header_offset + 26))
            content = whole[start : start + entry.compress_size]
            yield from (("", whole[at:start]), (digest(content), content))
            at = start + len(content)
    yield "", whole[at:]


def packed(archive: bytes, known: Container[str]) -> list[tuple[str, str]]:
    """Without the pieces that a resident has."""
    return [(name, "" if name in known else base64.b64encode(it).decode()) for name, it in pieces(archive)]


def digest(content: bytes) -> str:
    return base64.b64encode(hashlib.sha256(content).digest()[:12]).decode()


def request(
    program: Program, environment: Mapping[str, str], folder: str, places: list[str], files: Mapping[str, bytes]
) -> dict[str, Any]:
    """The resident makes a folder in one of `places`, and puts its path wherever the program has `folder`."""
    return {
        "program": program.text,
        "payload": program.digest,
        "imports": payload.imports_of(program.text),
        "environment": {name: base64.b64encode(os.fsencode(value)).decode() for name, value in environment.items()},
        "folder": folder,
        "places": places,
        "files": {name: base64.b64encode(content).decode() for name, content in files.items()},
    }
