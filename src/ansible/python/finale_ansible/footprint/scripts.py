"""`script` runs no module, so the probe travels beside the script, and starts it."""

import shlex
from collections.abc import Mapping
from typing import Any

from finale_ansible.footprint import payload

FILE = "finale-probe.py"
SIZE_LIMIT = 256 * 1024
TEST = "import sys; sys.exit(sys.version_info < (3, 8))"
# Without the probe, which may have failed to load.
RUN = """
import os, sys
if "finale_probe.watch" in sys.modules:
    __import__("finale_probe.script", fromlist=["run"]).run(sys.argv[1:])
os.execvp(sys.argv[1], sys.argv[1:])
"""


def read(action: Any, args: Mapping[str, Any]) -> str:
    """Its beginning."""
    name = shlex.split(str(args.get("_raw_params") or args.get("cmd")))[0]
    with open(action._find_needle("files", name), errors="replace") as script:
        return script.read(SIZE_LIMIT)


def program(fields: dict[str, object]) -> str:
    return payload.stub("watch", fields) + RUN


def command(plain: str, python: str, path: str, shell: str) -> str:
    """A host without a Python for the probe runs the script as it would have."""
    watched = f"{python} -I {shlex.join([path, shell, '-c', plain])}"
    return f"if {python} -ISc {shlex.quote(TEST)} 2>/dev/null; then {watched}; else {plain}\nfi"
