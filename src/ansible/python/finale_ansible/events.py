"""The stream to the provider: one JSON object a line, from Ansible's main process and from its workers."""

import fcntl
import io
import json
import math
import os
import sys
from collections.abc import Mapping

# Of the protocol: the requests that we take, and the events that we send.
VERSION = 4

_stream = -1


def take_stdout() -> None:
    """Keeps standard output for events. What Ansible prints goes to standard error."""
    global _stream
    _stream = os.dup(1)
    os.dup2(2, 1)
    # Someone may be following it, and Ansible leaves flushing to Python.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(line_buffering=True)
    emit("hello", version=VERSION)


def emit(event: str, **fields: object) -> None:
    line = memoryview(json.dumps(plain({"event": event, **fields})).encode() + b"\n")
    # A long line takes several writes, and workers write side by side.
    fcntl.lockf(_stream, fcntl.LOCK_EX)
    try:
        while line:
            line = line[os.write(_stream, line) :]
    finally:
        fcntl.lockf(_stream, fcntl.LOCK_UN)


def plain(value: object) -> object:
    """The value in JSON's own types, without Ansible's wrappers."""
    if type(value) is str and value.isascii():
        return value
    if isinstance(value, Mapping):
        return {str(plain(key)): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if value is None or isinstance(value, int) or (isinstance(value, float) and math.isfinite(value)):
        return value
    return str(value).encode(errors="replace").decode()
