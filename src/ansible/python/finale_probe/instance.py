"""Tells apart machines that were cloned from one image, host keys and all."""

from __future__ import annotations

import contextlib
import os

from finale_probe import things

CARDS = "/sys/class/net"


def digest() -> str:
    """It is the same for every user, and after a reboot. A clone has another root filesystem or network card."""
    facts: list[object] = [os.statvfs("/").f_fsid, os.stat("/").st_ino]
    with contextlib.suppress(OSError):
        for card in sorted(name for name in os.listdir(CARDS) if os.path.exists(f"{CARDS}/{name}/device")):
            with open(f"{CARDS}/{card}/address") as address:
                facts.append(address.read())
    return things.digest(repr(facts if facts[2:] else [*facts, os.uname().nodename]).encode())
