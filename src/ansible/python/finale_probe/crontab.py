"""The crontab of a user other than root, who may read it only through the program."""

from __future__ import annotations

import os
import pwd

from finale_probe import files, tools
from finale_probe.brief import CRONTABS, Brief
from finale_probe.states import State
from finale_probe.things import REQUESTED, Thing


def path() -> str:
    folder = CRONTABS + ("crontabs" if os.path.isdir(CRONTABS + "crontabs") else "")
    return os.path.join(folder, pwd.getpwuid(os.geteuid()).pw_name)


def read() -> bytes | None:
    try:
        return tools.ask("crontab", "-l", check=False) if os.geteuid() != 0 else None
    except FileNotFoundError:
        return None


def changes(before: bytes | None, brief: Brief) -> list[Thing]:
    if before is None:
        return []
    return files.edited(brief, path(), State(False, content=before), State(False, content=read()), REQUESTED)
