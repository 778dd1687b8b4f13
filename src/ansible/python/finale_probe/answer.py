"""How an answer leaves the host: in the module's output, from which the controller takes it out again."""

from __future__ import annotations

import binascii
import json
import os
import sys
import zlib

# In the result of a background task, whose output is parsed on the host.
KEY = "finale_footprint"


def encode(answer: object) -> bytes:
    return binascii.b2a_base64(zlib.compress(json.dumps(answer).encode(), 1), newline=False)


def write(descriptor: int, data: bytes) -> None:
    with open(descriptor, "wb", closefd=False) as stream:
        stream.write(data)


class Trailer:
    """Follows the output, between two markers."""

    def __init__(self, marker: str) -> None:
        self.marker = marker.encode()

    def send(self, answer: object) -> None:
        sys.stdout.flush()
        if answer is not None:
            write(1, self.marker + encode(answer) + self.marker)


class Field:
    """Holds the output back, and adds a field to the result in it."""

    def __init__(self) -> None:
        import tempfile

        self.held, self.output = tempfile.TemporaryFile(), os.dup(1)  # noqa: SIM115
        os.dup2(self.held.fileno(), 1)

    def send(self, answer: object) -> None:
        sys.stdout.flush()
        with self.held:
            self.held.seek(0)
            before, start, rest = (b"\n" + self.held.read()).partition(b'\n{"')
        field = b'%s": "%s", "' % (KEY.encode(), encode(answer)) if start and answer is not None else b""
        write(self.output, (before + start + field + rest)[1:])
