"""What a resident is sent for a module. Pure functions, without Ansible."""

import base64
import hashlib
import io
import os
import re
import struct
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass

from finale_ansible import litter
from finale_ansible.footprint import payload
from finale_probe.resident import wire

# At the start of a line, where no argument can be.
ARCHIVE = re.compile(rb"\n(?:zip_data=|    ZIPDATA = )(?=')")


@dataclass(frozen=True)
class Request:
    # Ansible's, around the module.
    wrapper: bytes
    interpreter: str
    environment: dict[str, str]
    # The resident makes a folder with these files, and puts its path wherever the wrapper has this one.
    folder: str
    files: dict[str, bytes]
    # None for a user who cannot enter the login's.
    remote_tmp: str | None
    system_tmpdirs: list[str]

    def message(self, known: list[str]) -> tuple[wire.Message, list[str]]:
        """For a resident that has the payloads and pieces with these digests. Also those that it has afterwards."""
        at = next(ARCHIVE.finditer(self.wrapper)).end()
        head, (archive, _, tail) = self.wrapper[:at], self.wrapper[at + 1 :].partition(b"'")
        program = payload.without_sources(f"{head.decode()}{wire.ARCHIVE}{tail.decode()}")
        name, has = digest(archive), set(known)
        new = [] if name in has else [(part, "" if part in has else text(it)) for part, it in pieces(archive)]
        message = {
            "program": litter.unpacking_in(repr(self.folder), program),
            "payload": name,
            "pieces": new,
            "imports": payload.imports_of(program),
            "interpreter": self.interpreter,
            "environment": {variable: text(os.fsencode(value)) for variable, value in self.environment.items()},
            "folder": self.folder,
            "files": {file: text(content) for file, content in self.files.items()},
            "remote_tmp": self.remote_tmp,
            "system_tmpdirs": self.system_tmpdirs,
        }
        return message, [*has.union([name], (part for part, _ in new if part))]


def has_archive(wrapper: bytes) -> bool:
    """Not so for a module that is not in Python, or not built on `module_utils`."""
    return ARCHIVE.search(wrapper) is not None


def pieces(archive: bytes) -> Iterator[tuple[str, bytes]]:
    """A zip, cut around the content of each file. Most of those are in every payload, so they come with a digest."""
    whole, at = base64.b64decode(archive), 0
    with zipfile.ZipFile(io.BytesIO(whole)) as opened:
        for entry in opened.infolist():
            # A file's header has 30 bytes, of which the last four give the sizes of two more fields.
            start = entry.header_offset + 30 + sum(struct.unpack_from("<HH", whole, entry.header_offset + 26))
            content = whole[start : start + entry.compress_size]
            yield from (("", whole[at:start]), (digest(content), content))
            at = start + len(content)
    yield "", whole[at:]


def digest(content: bytes) -> str:
    return text(hashlib.sha256(content).digest()[:12])


def text(content: bytes) -> str:
    return base64.b64encode(content).decode()
