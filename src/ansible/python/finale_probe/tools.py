"""Asks a program of the host."""

from __future__ import annotations

import os
import subprocess

SECONDS_TO_ANSWER = 30


def ask(*command: str, check: bool = True) -> bytes:
    environment = {"PATH": "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin", "LC_ALL": "C"}
    environment["PATH"] += os.pathsep + os.environ.get("PATH", "")
    return subprocess.run(
        command,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        env=environment,
        cwd="/",
        timeout=SECONDS_TO_ANSWER,
        check=check,
    ).stdout
