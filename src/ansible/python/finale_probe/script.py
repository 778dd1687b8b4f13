"""Records a command that is no module: the one that runs a script."""

from __future__ import annotations

import os
import subprocess
import sys


def run(command: list[str]) -> None:
    # Python may have set this as it started, and the script is to see the environment that it would have had.
    if sys.flags.utf8_mode and os.environ.get("LC_CTYPE") in ("C.UTF-8", "C.utf8", "UTF-8"):
        del os.environ["LC_CTYPE"]
    code = subprocess.call(command, close_fds=False)
    sys.exit(128 - code if code < 0 else code)
