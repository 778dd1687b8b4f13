"""Each module has a folder for its payload and its files, which goes however the module ends."""

from __future__ import annotations

import binascii
import os
import re
import shutil
import time

# Its path is put into quoted text.
PLAIN = re.compile(r"/[\w/.@+-]*", re.ASCII)


def make(places: list[str], files: dict[str, str]) -> str:
    """In the first place that will do. None is made: it would stay, perhaps in a home that has to be empty."""
    usable = [it for it in (os.path.expanduser(os.path.expandvars(it)) for it in places) if is_usable(it)]
    place = min(usable, key=lambda it: bool(os.statvfs(it).f_flag & getattr(os, "ST_NOEXEC", 0)))
    folder = os.path.join(place, f"ansible-tmp-{time.time()}-{int.from_bytes(os.urandom(8), 'big')}")
    os.mkdir(folder, 0o700)
    try:
        for name, content in files.items():
            with open(os.path.join(folder, name), "xb") as file:
                file.write(binascii.a2b_base64(content))
    except BaseException:
        remove(folder)
        raise
    return folder


def is_usable(place: str) -> bool:
    return bool(PLAIN.fullmatch(place)) and os.path.isdir(place) and os.access(place, os.W_OK | os.X_OK)


def remove(folder: str) -> None:
    shutil.rmtree(folder, ignore_errors=True)
