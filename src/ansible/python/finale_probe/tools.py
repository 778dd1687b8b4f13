"""Runs a program of the host."""

from __future__ import annotations

import os
import subprocess

SECONDS_TO_ANSWER, SECONDS_TO_ACT = 30, 900


def run(command: tuple[str, ...], seconds: int, given: bytes = b"") -> subprocess.CompletedProcess[bytes]:
    path = "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin" + os.pathsep + os.environ.get("PATH", "")
    environment = {"PATH": path, "LC_ALL": "C", "DEBIAN_FRONTEND": "noninteractive"}
    return subprocess.run(
        command, input=given, capture_output=True, env=environment, cwd="/", timeout=seconds, check=False
    )


def ask(*command: str, check: bool = True) -> bytes:
    ran = run(command, SECONDS_TO_ANSWER)
    if check:
        ran.check_returncode()
    return ran.stdout


def act(*command: str, given: bytes = b"") -> None:
    if (ran := run(command, SECONDS_TO_ACT, given)).returncode:
        said = (ran.stderr or ran.stdout).decode(errors="replace").split()
        raise OSError(0, f"{command[0]} failed: {' '.join(said)[-300:]}")
