"""What a pod sends: lines, each a letter and then JSON. An empty one says only that the pod is there."""

import json

EVENT = b"e"
PRINTED = b"p"
# A piece of what inventory scripts and plugins have listed.
LISTED = b"l"
NOTE = b"n"
# The last of a run.
EXIT = b"x"

TIMED_OUT = "timed out; make it faster, or raise the timeout"


def of(kind: bytes, value: object) -> bytes:
    return kind + json.dumps(value).encode() + b"\n"


def of_exit(code: int | None, cause: str | None) -> bytes:
    """`cause` says why the run was ended, unless that was its own doing or the provider's."""
    code = code and (128 - code if code < 0 else code)
    return of(EXIT, {"code": code, "cause": cause, "is_lost": cause not in (None, TIMED_OUT)})
